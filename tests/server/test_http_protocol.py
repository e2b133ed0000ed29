import asyncio

import pytest
import uvicorn
from starlette.responses import PlainTextResponse
from uvicorn.server import ServerState

from rare_ocr.server import http_protocol

HEADER_TIMEOUT_SECONDS = 0.05
REQUEST = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"


async def respond_after_header_timeout(scope, receive, send):
    await asyncio.sleep(2 * HEADER_TIMEOUT_SECONDS)
    await PlainTextResponse("done")(scope, receive, send)


async def read_until_closed(request_bytes):
    config = uvicorn.Config(respond_after_header_timeout, timeout_keep_alive=600, log_config=None, ws="none")
    config.load()
    server = await asyncio.get_running_loop().create_server(
        lambda: http_protocol.HeaderLimitProtocol(config, ServerState(), {}), "127.0.0.1", 0, start_serving=True
    )
    async with server:
        stream_reader, stream_writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        stream_writer.write(request_bytes)
        try:
            return await asyncio.wait_for(stream_reader.read(), 30)
        finally:
            stream_writer.close()


@pytest.mark.parametrize(
    ("request_bytes", "response_count"),
    [(b"", 0), (REQUEST[:20], 0), (REQUEST + REQUEST[:20], 1), (2 * REQUEST, 2)],
)
def test_protocol_times_out_headers_but_not_running_requests(monkeypatch, request_bytes, response_count):
    monkeypatch.setattr(http_protocol, "HEADER_TIMEOUT_SECONDS", HEADER_TIMEOUT_SECONDS)
    assert asyncio.run(read_until_closed(request_bytes)).count(b"done") == response_count


def test_protocol_rejects_oversized_headers(monkeypatch):
    monkeypatch.setattr(http_protocol, "MAX_HEADER_BYTES", 1024)
    response = asyncio.run(read_until_closed(b"GET / HTTP/1.1\r\nCookie: " + b"a" * 2000))
    assert response.startswith(b"HTTP/1.1 400")
    assert response.endswith(b"exceed the limit of 1 KiB")
