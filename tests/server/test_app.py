import mimetypes
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
from fastapi.testclient import TestClient

from rare_ocr.server.admission_control import MAX_CLIENT_REQUESTS_IN_FLIGHT
from rare_ocr.server.app import create_app
from tests.helpers.rendering import encode_image, render_text
from tests.helpers.serving import encode_multipart_body, post_form, start_server


def create_client(port):
    return httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)


def test_app_serves_health_and_openapi_schema(client):
    assert client.get("/health").json()["status"] == "ok"
    document = client.get("/openapi.json").json()
    reference = document["paths"]["/read"]["post"]["requestBody"]["content"]["multipart/form-data"]["schema"]["$ref"]
    form = document["components"]["schemas"][reference.rpartition("/")[2]]
    assert {"image", "lexicon", "pattern", "allow", "top"} <= form["properties"].keys()
    assert form["required"] == ["image"]


def test_app_overrides_system_media_types(reader):
    expected_types = {"/": "text/html", "/page/app.js": "text/javascript", "/page/style.css": "text/css"}
    for suffix in (".html", ".js", ".css"):
        mimetypes.add_type("text/plain", suffix)  # as a Windows registry can
    with TestClient(create_app(reader)) as client:
        for path, media_type in expected_types.items():
            assert client.get(path).headers["content-type"] == f"{media_type}; charset=utf-8"


def test_server_validates_host_and_logs_no_constraints(word_image):
    with (
        start_server("--allow-host", "ocr.test", "--max-megapixels", "1") as (process, port),
        create_client(port) as client,
    ):
        assert client.get("/health", headers={"Host": "foreign.test"}).status_code == 403
        assert client.get("/health", headers={"Host": "ocr.test"}).status_code == 200
        assert "1 megapixel" in post_form(client, [encode_image(render_text("A").resize((1001, 1000)))]).json()["error"]
        assert post_form(client, [word_image], lexicon="Harbour\nsecret秘密").json()["text"] == "Harbour"
        assert post_form(client, [word_image], allow="Harbour秘密").json()["text"] == "Harbour"
        files = {"image": word_image, "lexicon": ("secret.csv", b"name\nHarbour\n")}
        assert client.post("/read", files=files).json()["text"] == "Harbour"
        process.terminate()
        assert [line for line in process.stderr if not line.startswith("INFO:")] == []


def test_server_handles_load_stalled_uploads_and_shutdown(word_image):
    with start_server() as (process, port), create_client(port) as client, ExitStack() as stack:
        texts = [None if index % 10 == 0 else str(4100 + index) for index in range(60)]
        images = [encode_image(render_text(text)) if text else b"invalid" for text in texts]
        with ThreadPoolExecutor(16) as pool:
            responses = pool.map(lambda image: post_form(client, [image]), images)
            assert [response.json().get("text") for response in responses] == texts

        body = encode_multipart_body([word_image])
        headers = "POST /read HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; boundary=b\r\n"
        headers += f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
        connections = []
        for _ in range(MAX_CLIENT_REQUESTS_IN_FLIGHT):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=60))
            connection.sendall(headers.encode())
            assert b"100 Continue" in connection.recv(100)
            connections.append(connection)
        assert post_form(client, [word_image]).json()["text"] == "Harbour"

        process.send_signal(signal.SIGTERM)
        assert any("Waiting for connections to close" in line for line in process.stderr)
        for connection in connections:
            connection.sendall(body)
        for connection in connections:
            with connection.makefile("rb") as response:
                assert b'"text":"Harbour"' in response.read()
        process.wait(30)
