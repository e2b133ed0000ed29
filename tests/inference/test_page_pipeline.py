import json

import numpy as np
import pytest
from PIL import Image, ImageOps

from rare_ocr import RareError
from tests.helpers.commands import REPOSITORY_ROOT
from tests.helpers.photos import RECEIPT_TEXT, render_receipt, requires_detector
from tests.helpers.rendering import render_arc, render_text


@requires_detector
@pytest.mark.parametrize("degrees", [0, 12, 180])
def test_detect_and_read_keeps_the_rows_of_a_rotated_receipt(reader, degrees):
    page = reader.detect_and_read(render_receipt(degrees))
    assert page.text == RECEIPT_TEXT
    assert [reading.region for reading in page.readings] == list(range(6))


@requires_detector
def test_detect_and_read_reads_an_arc(reader):
    page = reader.detect_and_read(ImageOps.expand(render_arc("RIVERSIDE HOTEL", 100)[0], 80, "white"))
    assert page.text == "RIVERSIDE HOTEL"
    assert len(page.readings[0].words[0].polygon) > 4


@requires_detector
def test_detect_and_read_finds_the_plate_in_the_example(reader):
    path = REPOSITORY_ROOT / "docs/images/street.jpg"
    page = reader.detect_and_read(path, pattern=r"[A-Z]{3}-\d{4}", min_confidence=0.5)
    assert page.text == "KXT-4821"
    assert "RIVERSIDE" in [reading.unconstrained for reading in page.readings]


@requires_detector
@pytest.mark.parametrize("shape", [(1, 1), (8, 1900), (120, 160, 3)])
def test_detect_and_read_finds_nothing_in_a_blank_image(reader, shape):
    page = reader.detect_and_read(np.full(shape, 200, np.uint8))
    assert (page.text, page.readings) == ("", ())


def test_detect_and_read_orders_the_regions_of_a_callable(reader):
    def detect_boxes(pixels):
        assert pixels.shape == (150, 360, 3)
        return [(270, 98, 350, 128), (900, 900, 950, 950), (150, 20, 250, 45), (12, 98, 85, 128), (12, 18, 100, 48)]

    page = reader.detect_and_read(render_receipt().convert("L"), detector=detect_boxes)
    record = json.loads(json.dumps(page.to_dict()))
    assert (record["text"], record["width"], record["rejected_count"]) == ("Coffee\nTotal 17.25", 360, 1)
    assert [line["row"] for line in record["readings"]] == [0, 1, 1, 2]
    assert record["readings"][2]["words"][0]["text"] == "17.25"
    assert "no area" in page.readings[-1].error


def test_detect_and_read_rejects_an_invalid_detector(reader):
    with pytest.raises(RareError, match="detector must be a path, a callable or None, got int"):
        reader.detect_and_read(render_text("EXIT"), detector=3)


def test_page_draw_outlines_a_copy_of_the_photo(reader):
    pixels = np.array(render_receipt())
    page = reader.detect_and_read(pixels, detector=lambda _: [(12, 98, 85, 128)])
    pixels[:] = 0
    image = page.draw()
    assert isinstance(image, Image.Image)
    assert (image.getpixel((40, 128)), image.getpixel((200, 140))) == ((0, 140, 70), (255, 255, 255))
    assert page._repr_png_().startswith(b"\x89PNG")
