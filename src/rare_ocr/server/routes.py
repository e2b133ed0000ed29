"""The recognition routes."""

import asyncio
from collections.abc import Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, File, Request, UploadFile
from fastapi.responses import JSONResponse, Response
from starlette.requests import ClientDisconnect

from rare_ocr.common.errors import RareError
from rare_ocr.inference.batch_executor import CropFailure
from rare_ocr.server import schema
from rare_ocr.server.forms import MultipleImagesForm, OptionsForm, SingleImageForm, check_form_parts
from rare_ocr.server.quota import get_client_address
from rare_ocr.server.recognition_service import RecognitionService, Record

_ERROR_STATUS_CODES = (400, 403, 408, 413, 422, 503)


def create_router(service: RecognitionService) -> APIRouter:
    router = APIRouter(
        dependencies=[Depends(check_form_parts)],
        responses={status_code: {"model": schema.Failure} for status_code in _ERROR_STATUS_CODES},
    )

    @router.post("/read", response_model=schema.Record, operation_id="read_read_post")
    async def read_image(request: Request, form: Annotated[SingleImageForm, File()]) -> Response:
        """Read one crop."""
        _reject_regions(form)
        client = get_client_address(request.scope)
        (record,) = await _run_until_disconnect(request, service.read_images(client, form, [form.image]))
        return _create_record_response(form.image, record)

    @router.post("/read/many", response_model=list[schema.Record | schema.Failure])
    async def read_many(request: Request, form: Annotated[MultipleImagesForm, File()]) -> Response:
        """Read several crops. A crop that fails gets an error record at its index."""
        _reject_regions(form)
        client = get_client_address(request.scope)
        records = await _run_until_disconnect(request, service.read_images(client, form, form.image))
        return JSONResponse([_add_path(image, record) for image, record in zip(form.image, records, strict=True)])

    @router.post("/read/regions", response_model=list[schema.Record | schema.Failure])
    async def read_regions(request: Request, form: Annotated[SingleImageForm, File()]) -> Response:
        """Read the regions of one photo. A region that fails gets an error record at its index."""
        client = get_client_address(request.scope)
        records = await _run_until_disconnect(request, service.read_regions(client, form))
        if isinstance(records, CropFailure):
            return _create_record_response(form.image, records)
        return JSONResponse([_add_path(form.image, record) for record in records])

    @router.post("/explain", response_model=schema.Explanation, operation_id="explain_one_explain_post")
    async def explain_crop(request: Request, form: Annotated[SingleImageForm, File()]) -> Response:
        """Read one crop, or one region of a photo, and return its rectification and attention."""
        client = get_client_address(request.scope)
        record = await _run_until_disconnect(request, service.explain_crop(client, form))
        return _create_record_response(form.image, record)

    return router


async def _run_until_disconnect[Result](request: Request, coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Await `coroutine`, and cancel it if the client disconnects. The request's body must be complete."""
    task = asyncio.create_task(coroutine)
    disconnect = asyncio.ensure_future(request.receive())
    disconnect.add_done_callback(lambda _: task.cancel())
    try:
        return await task
    except asyncio.CancelledError:
        if disconnect.done():
            raise ClientDisconnect from None
        raise
    finally:
        disconnect.cancel()


def _reject_regions(form: OptionsForm) -> None:
    if form.regions is not None:
        raise RareError("send regions to /read/regions")


def _add_path(image: UploadFile, record: Record) -> Record:
    """`path` is the client's file name, which the server only echoes."""
    return {"path": image.filename, **record}


def _create_record_response(image: UploadFile, result: Record | CropFailure) -> Response:
    record = {"error": result.message} if isinstance(result, CropFailure) else result
    return JSONResponse(_add_path(image, record), 422 if "error" in record else 200)
