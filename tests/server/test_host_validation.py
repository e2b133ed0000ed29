import pytest
from fastapi.testclient import TestClient

from rare_ocr.server.app import create_app
from rare_ocr.server.host_validation import select_allowed_hosts


@pytest.fixture(scope="module")
def client(reader):
    with TestClient(create_app(reader, allowed_hosts=["OCR.test"]), base_url="http://127.0.0.1:8000") as client:
        yield client


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Host": "LOCALHOST:8000"},
        {"Host": "[::1]:8000", "Origin": "http://[::1]:8000"},
        {"Origin": "http://127.0.0.1:8000"},
        {"Host": "ocr.test", "Origin": "https://ocr.test"},
        {"Origin": "https://ocr.test:8443"},
    ],
)
def test_host_validation_accepts_own_and_allowed_names(client, headers):
    assert client.get("/health", headers=headers).status_code == 200


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Host", "foreign.test:8000"),
        ("Host", "127.0.0.1.foreign.test"),
        ("Host", "[::1"),
        ("Origin", "https://foreign.test"),
        ("Origin", "http://127.0.0.1:3000"),
        ("Origin", "null"),
    ],
)
def test_host_validation_rejects_foreign_names(client, name, value):
    response = client.post("/read", headers={name: value})
    assert response.status_code == 403
    assert response.json()["error"].startswith(f"{name} {value!r} is not allowed")


@pytest.mark.parametrize(
    ("bind_host", "extra_hosts", "expected"),
    [
        ("127.0.0.1", [], []),
        ("::1", [], []),
        ("localhost", ["ocr.test"], ["ocr.test"]),
        ("127.1", [], ["127.1"]),
        ("0.0.0.0", [], None),
        ("0.0.0.0", ["ocr.test"], ["0.0.0.0", "ocr.test"]),
    ],
)
def test_select_allowed_hosts_validates_on_loopback_or_on_request(bind_host, extra_hosts, expected):
    assert select_allowed_hosts(bind_host, extra_hosts) == expected
