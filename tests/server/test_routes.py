import asyncio
import json
import threading

import pytest
from fastapi.testclient import TestClient
from PIL import Image
from pydantic import TypeAdapter

from rare_ocr import Lexicon
from rare_ocr.inference.batch_executor import BatchExecutor
from rare_ocr.server import batcher, schema
from rare_ocr.server.app import create_app
from tests.helpers.asgi import AsgiRequest, wait_until
from tests.helpers.rendering import encode_image, render_text
from tests.helpers.serving import encode_multipart_body, post_form


def test_read_returns_the_readers_record(client, reader, word_image):
    record = post_form(client, [word_image], top=2, pattern="[A-Za-z]+").json()
    assert record == {"path": "0.png"} | reader.read(word_image, top=2, pattern="[A-Za-z]+").to_dict()
    assert TypeAdapter(schema.Record).validate_python(record, extra="forbid")


@pytest.mark.parametrize(
    ("fields", "expected_text"),
    [
        ({"lexicon": "haven\r\nharbour\r\n"}, "harbour"),
        ({"lexicon": ["haven", "HARBOUR"]}, "HARBOUR"),
        ({"allow": "0123456789", "min_confidence": 0.5}, None),
        ({"lexicon": "", "pattern": "", "top": "", "regions": ""}, "Harbour"),
        ({"pattern": r"[a-z]{7}\z"}, "harbour"),
    ],
)
def test_read_applies_options(client, word_image, fields, expected_text):
    assert post_form(client, [word_image], **fields).json()["text"] == expected_text


@pytest.mark.parametrize(
    ("filename", "content", "expected_entries"),
    [
        ("list.txt", "\ufeffHARBOUR\nHAVEN", {"HARBOUR", "HAVEN"}),
        ("shops.csv", 'name,city\n"Smith; Jones",Leeds\nBakery,York\n', {"Smith; Jones", "Bakery"}),
        ("SHOPS.CSV", 'name\r"Smith, Jones"\rBakery\r', {"Smith, Jones", "Bakery"}),
        ("shops.tsv", "city\tname\nLeeds\tSmith\nYork\tBakery\n", {"Smith", "Bakery"}),
    ],
)
def test_read_parses_lexicon_upload_like_a_file(client, tmp_path, filename, content, expected_entries):
    (tmp_path / filename).write_bytes(content.encode())
    assert set(Lexicon.from_file(tmp_path / filename).entries) == expected_entries
    for entry in expected_entries:
        files = {"image": encode_image(render_text(entry)), "lexicon": (filename, content.encode())}
        assert client.post("/read", files=files).json()["text"] == entry


@pytest.mark.parametrize(
    ("field", "filename", "content", "status_code", "message"),
    [
        ("lexicon", "en.dic", b"2\nhaven/S\nharbour/S\n", 422, "Hunspell"),
        ("lexicon", "list.txt", b"", 422, "empty"),
        ("lexicon", "list.txt", b"caf\xe9", 422, "UTF-8"),
        ("pattern", "pattern.txt", b"caf\xe9", 422, "UTF-8"),
        ("pattern", "pattern.txt", b"", 422, "pattern"),
        pytest.param("lexicon", "list.txt", b"a" * (3 << 20), 413, "2 MiB", id="too-large"),
    ],
)
def test_read_rejects_invalid_text_upload(client, word_image, field, filename, content, status_code, message):
    response = client.post("/read", files={"image": word_image, field: (filename, content)})
    assert response.status_code == status_code
    assert message in response.json()["error"]


def test_read_many_keeps_order_around_a_failure(client, word_image):
    records = post_form(client, [word_image, b"", encode_image(render_text("42"))], "/read/many").json()
    assert [record.get("text") for record in records] == ["Harbour", None, "42"]
    assert records[1] == {"path": "1.png", "error": "the file is empty"}


def test_read_regions_keeps_order_around_a_failure(client, word_image):
    regions = json.dumps([[900, 9, 990, 50], [0, 0, 500, 90]])
    records = client.post("/read/regions", files={"image": word_image, "regions": regions.encode()}).json()
    assert [(record["region"], record.get("text")) for record in records] == [(0, None), (1, "Harbour")]


@pytest.mark.parametrize(
    "region",
    [
        "[]",
        "[NaN, 0, 9, 9]",
        "[1e999, 0, 9, 9]",
        f"[{'9' * 400}, 0, 9, 9]",
        '["\\ud800", 0, 9, 9]',
        "[{}, 0]",
        "[5, 5, 5, 5]",
    ],
)
def test_read_regions_reports_malformed_region(client, word_image, region):
    (record,) = post_form(client, [word_image], "/read/regions", regions=f"[{region}]").json()
    assert record.keys() == {"path", "region", "error"}


@pytest.mark.parametrize("fields", [{}, {"regions": "[[[0, 0], [165, 2], [165, 46], [0, 44]]]"}])
def test_explain_returns_attention_for_each_character(client, word_image, fields):
    explanation = post_form(client, [word_image], "/explain", **fields).json()
    assert TypeAdapter(schema.Explanation).validate_python(explanation, extra="forbid")
    assert len(explanation["attention"]) == len("Harbour")
    assert len(explanation["fiducials"]) == 20


def test_explain_returns_no_attention_without_text(client):
    explanation = post_form(client, [encode_image(Image.new("L", (90, 30), "white"))], "/explain").json()
    assert explanation["text"] == ""
    assert explanation["attention"] == []


@pytest.mark.parametrize(
    ("arguments", "status_code", "message"),
    [
        ({"images": [b"junk"]}, 422, "not an image"),
        ({"images": [b"junk"], "route": "/read/regions", "regions": "[]"}, 422, "not an image"),
        ({"images": [b"junk"], "route": "/explain"}, 422, "not an image"),
        ({"images": [], "image": "sign.png"}, 422, "opens no path"),
        ({"images": []}, 422, "field 'image'"),
        ({"images": [b"a", b"b"]}, 422, "/read/many"),
        ({"images": [b""] * 257, "route": "/read/many"}, 413, "256 images"),
        ({"regions": "[[0, 0, 9, 9]]"}, 422, "/read/regions"),
        ({"route": "/read/regions"}, 422, "field 'regions'"),
        ({"route": "/read/regions", "regions": "{"}, 422, "not JSON"),
        ({"route": "/read/regions", "regions": json.dumps([[0, 0, 9, 9]] * 1001)}, 413, "1000 regions"),
        ({"route": "/explain", "regions": "[]"}, 422, "one region, got 0"),
        ({"route": "/read?top=2"}, 422, "query parameters"),
        ({"pattern": "[ab]*a[ab]{25}"}, 422, "too large"),
        ({"pattern": "a" * 5000}, 422, "1000 characters"),
        ({"pattern": ["a", "b"]}, 422, "pattern must be sent once"),
        ({"lexicon": "\n".join(map(str, range(100_001)))}, 413, "100,000 entries"),
        ({"lexicon": "a" * (3 << 20)}, 400, "maximum size"),
        ({"lexicon": ["a" * (1 << 20)] * 3}, 413, "2 MiB"),
        ({"top": 1000}, 422, "top: Input should be less than or equal to 20"),
        ({"min_confidence": "nan"}, 422, "min_confidence"),
        ({"patern": "a"}, 422, "patern"),
    ],
)
def test_routes_reject_invalid_request(client, word_image, arguments, status_code, message):
    response = post_form(client, **{"images": [word_image]} | arguments)
    assert response.status_code == status_code
    assert message in response.json()["error"]


@pytest.mark.parametrize(("route", "fields"), [("/read", {}), ("/explain", {}), ("/read/regions", {"regions": "[]"})])
def test_routes_reject_image_above_pixel_limit(client, route, fields):
    response = post_form(client, [encode_image(Image.new("1", (8000, 6600)))], route, **fields)
    assert response.status_code == 422
    assert "52 megapixels" in response.json()["error"]


def test_routes_reject_request_above_work_budget(client, monkeypatch):
    monkeypatch.delattr(BatchExecutor, "run_batch")  # no crop may be read first
    line = encode_image(Image.new("L", (1600, 32)))
    responses = [
        post_form(client, [line] * 64, "/read/many", top=20, beam=64),
        post_form(client, [line], "/read/regions", regions=json.dumps([[0, 0, 1600, 32]] * 64), top=20, beam=64),
    ]
    for response in responses:
        assert response.status_code == 413
        assert "work units, above the limit of 50,000" in response.json()["error"]


def test_routes_report_unexpected_error_as_json(reader, word_image, monkeypatch):
    monkeypatch.delattr(BatchExecutor, "run_batch")
    with TestClient(create_app(reader), raise_server_exceptions=False) as client:
        response = post_form(client, [word_image])
    assert response.status_code == 500
    assert "AttributeError" in response.json()["error"]


def test_routes_cancel_work_on_disconnect(reader, word_image, monkeypatch):
    started_tasks = []
    resume = threading.Event()

    def run_blocked_batch(_, tasks):
        started_tasks.extend(tasks)
        resume.wait(60)
        return [reader.read(word_image) for _ in tasks]

    async def abandon_request():
        request = AsgiRequest(create_app(reader), "/read/many")
        await request.send_body(encode_multipart_body([word_image] * 5))
        await wait_until(lambda: started_tasks)
        await request.disconnect()
        resume.set()
        await request.task

    monkeypatch.setattr(batcher, "MAX_BATCH_WORK", 2)
    monkeypatch.setattr(BatchExecutor, "run_batch", run_blocked_batch)
    asyncio.run(abandon_request())
    assert len(started_tasks) == 1
