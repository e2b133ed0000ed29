"""Error responses. Each has the JSON body `{"error": message}`."""

from collections.abc import Mapping

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response

from rare_ocr.common.errors import RareError


def create_error_response(status_code: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse({"error": message}, status_code, headers)


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def handle_http_error(_: Request, error: HTTPException) -> Response:
        return create_error_response(error.status_code, error.detail, error.headers)

    @app.exception_handler(RareError)
    @app.exception_handler(ClientDisconnect)
    async def handle_input_error(_: Request, error: Exception) -> Response:
        return create_error_response(422, str(error))

    @app.exception_handler(RequestValidationError)
    async def handle_validation_error(_: Request, error: RequestValidationError) -> Response:
        # A location is ("body", field, ...).
        messages = [f"{''.join(detail['loc'][1:2])}: {detail['msg']}" for detail in error.errors()]
        return create_error_response(422, "; ".join(messages))

    @app.exception_handler(Exception)
    async def handle_unexpected_error(_: Request, error: Exception) -> Response:
        return create_error_response(500, f"internal error ({type(error).__name__}); see the server's log")
