"""The application and its server."""

import logging
import mimetypes
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, closing
from pathlib import Path

import python_multipart  # noqa: F401 (so that its absence is reported as a missing extra)
import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles

from rare_ocr import __version__
from rare_ocr.inference.reader import Reader
from rare_ocr.server import DEFAULT_MAX_MEGAPIXELS
from rare_ocr.server.admission_control import AdmissionControlMiddleware
from rare_ocr.server.errors import add_error_handlers
from rare_ocr.server.forms import MAX_FIELD_BYTES, MAX_IMAGES
from rare_ocr.server.host_validation import HostValidationMiddleware, select_allowed_hosts
from rare_ocr.server.http_protocol import HeaderLimitProtocol
from rare_ocr.server.recognition_service import RecognitionService
from rare_ocr.server.routes import create_router

_PAGE_DIRECTORY = Path(__file__).with_name("page")
_PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'"}
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".jpg": "image/jpeg",
    ".js": "text/javascript",
    ".json": "application/json",
}
"""Python takes these from the Windows registry, where `.js` may be `text/plain`, which browsers refuse to execute."""


def create_app(
    reader: Reader, *, max_megapixels: int = DEFAULT_MAX_MEGAPIXELS, allowed_hosts: Collection[str] | None = None
) -> FastAPI:
    """`allowed_hosts` are accepted in `Host` and `Origin` beside loopback. With None, these headers are not checked."""
    service = RecognitionService(reader, max_pixels=max_megapixels * 10**6)

    @asynccontextmanager
    async def manage_lifespan(_: FastAPI) -> AsyncIterator[None]:
        with closing(service):
            yield

    app = FastAPI(
        title="rare-ocr",
        version=__version__,
        lifespan=manage_lifespan,
        form_limits={"max_files": MAX_IMAGES + 2, "max_part_size": MAX_FIELD_BYTES},
        docs_url=None,  # both documentation pages load scripts from the internet
        redoc_url=None,
    )
    app.add_middleware(AdmissionControlMiddleware)
    if allowed_hosts is not None:
        app.add_middleware(HostValidationMiddleware, allowed_hosts)
    add_error_handlers(app)
    app.include_router(create_router(service))

    @app.get("/health", operation_id="health_health_get")
    async def get_health() -> dict[str, str]:
        return {"status": "ok", "version": __version__}

    @app.get("/", include_in_schema=False)
    async def get_page() -> Response:
        return FileResponse(_PAGE_DIRECTORY / "index.html", headers=_PAGE_HEADERS)

    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/page", StaticFiles(directory=_PAGE_DIRECTORY))
    return app


def run_server(reader: Reader, *, host: str, port: int, max_megapixels: int, allowed_hosts: Collection[str]) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests in flight."""
    # The constraints' warnings quote lexicon entries and allowlists, which here are clients' data.
    logging.getLogger("rare_ocr.decoding").setLevel(logging.ERROR)
    app = create_app(reader, max_megapixels=max_megapixels, allowed_hosts=select_allowed_hosts(host, allowed_hosts))
    uvicorn.run(app, host=host, port=port, http=HeaderLimitProtocol, ws="none", access_log=False)
