import pytest
from fastapi.testclient import TestClient

from rare_ocr.server.app import create_app
from tests.helpers.rendering import encode_image, render_text


@pytest.fixture(scope="session")
def word_image():
    return encode_image(render_text("Harbour"))


@pytest.fixture(scope="module")
def client(reader):
    with TestClient(create_app(reader)) as client:
        yield client
