import asyncio

import pytest
from fastapi import FastAPI, Request

from rare_ocr.server import admission_control
from rare_ocr.server.app import create_app
from rare_ocr.server.errors import add_error_handlers
from tests.helpers.asgi import AsgiRequest
from tests.helpers.serving import MULTIPART_HEADERS, encode_multipart_body, post_form


def create_blocking_app():
    """`/read` returns the body's size; `/block` does so only after a disconnect."""
    app = FastAPI()
    app.add_middleware(admission_control.AdmissionControlMiddleware)
    add_error_handlers(app)

    @app.post("/{action}")
    async def count_bytes(request: Request, action: str):
        body = await request.body()
        if action == "block":
            await request.receive()
        return len(body)

    return app


async def send_request(app, body=b"12345", **arguments):
    request = AsgiRequest(app, **arguments)
    await request.send_body(body)
    status_code, _ = await request.get_response()
    return status_code


def test_admission_rejects_oversized_body_with_or_without_length(client, word_image, monkeypatch):
    monkeypatch.setattr(admission_control, "MAX_BODY_BYTES", 1000)
    chunks = iter([encode_multipart_body([word_image])])
    for response in (post_form(client, [word_image]), client.post("/read", content=chunks, headers=MULTIPART_HEADERS)):
        assert response.status_code == 413
        assert "request body exceeds" in response.json()["error"]


@pytest.mark.parametrize(
    ("constant", "message"),
    [
        ("UPLOAD_TIMEOUT_SECONDS", "the upload took more than 0.01 seconds"),
        ("UPLOAD_IDLE_TIMEOUT_SECONDS", "the upload was idle for 0.01 seconds"),
    ],
)
def test_admission_times_out_stalled_upload(reader, monkeypatch, constant, message):
    async def stall_upload():
        request = AsgiRequest(create_app(reader))
        await request.send_body(b"--b\r\n", more_body=True)
        return await request.get_response()

    monkeypatch.setattr(admission_control, constant, 0.01)
    assert asyncio.run(stall_upload()) == (408, {"error": message})


@pytest.mark.parametrize("content_length", [None, admission_control.MAX_BODY_BYTES])
def test_admission_charges_stalled_uploads_only_their_bytes(monkeypatch, content_length):
    async def run_scenario():
        app = create_blocking_app()
        stalled_requests = [AsgiRequest(app, content_length=content_length) for _ in range(16)]
        for request in stalled_requests:
            await request.send_body(b"12345", more_body=True)
        assert await send_request(app) == 200

    monkeypatch.setattr(admission_control, "MAX_CLIENT_REQUESTS_IN_FLIGHT", 2)
    asyncio.run(run_scenario())


@pytest.mark.parametrize(
    "limits",
    [
        {"MAX_CLIENT_REQUESTS_IN_FLIGHT": 1, "MAX_REQUESTS_IN_FLIGHT": 2},
        {"MAX_CLIENT_BYTES_IN_FLIGHT": 9, "MAX_BYTES_IN_FLIGHT": 14},
    ],
)
def test_admission_limits_each_client_and_the_total(monkeypatch, limits):
    async def run_scenario():
        app = create_blocking_app()
        first_request = AsgiRequest(app, "/block", client="a")
        await first_request.send_body(b"12345")
        assert await send_request(app, client="a") == 503
        assert await send_request(app, client="b") == 200

        second_request = AsgiRequest(app, "/block", client="b")
        await second_request.send_body(b"12345")
        assert await send_request(app, client="c", content_length=5) == 503

        await first_request.disconnect()
        assert await first_request.get_response() == (200, 5)
        assert await send_request(app, client="a") == 200

    for name, value in limits.items():
        monkeypatch.setattr(admission_control, name, value)
    asyncio.run(run_scenario())
