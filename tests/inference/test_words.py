import math

import numpy as np
import pytest

from rare_ocr import RareError, Reading
from tests.helpers.rendering import compute_character_boxes, render_arc, render_text


def test_words_have_positions_and_factor_the_confidence(reader):
    reading = reader.read(render_text("Main Street 12"))
    boxes = compute_character_boxes("Main Street 12")
    assert [word.text for word in reading.words] == ["Main", "Street", "12"]
    assert math.prod(word.confidence for word in reading.words) == pytest.approx(reading.confidence)
    for word, (first, last) in zip(reading.words, [(0, 3), (5, 10), (12, 13)], strict=True):
        xs = np.array(word.polygon)[:, 0]
        assert (xs.min(), xs.max()) == pytest.approx((boxes[first][0], boxes[last][2]), abs=14)


def test_words_follow_a_curve(reader):
    image, outline = render_arc("RIVERSIDE", 120)
    (word,) = reader.read_regions(image, [outline])[0].words
    assert len(word.polygon) == 2 * (len("RIVERSIDE") + 1)


def test_get_rectified_image_straightens_an_arc(reader):
    image, outline = render_arc("RIVERSIDE", 120)
    rectified = reader.read_regions(image, [outline])[0].get_rectified_image()
    assert rectified.width > 3.5 * rectified.height
    assert reader.read(rectified).text == "RIVERSIDE"


def test_get_rectified_image_rejects_a_failed_reading():
    with pytest.raises(RareError, match="no pixels"):
        Reading(None, error="corrupt").get_rectified_image()
