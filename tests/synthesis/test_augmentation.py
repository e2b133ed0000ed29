from random import Random

import numpy as np

from rare_ocr import Reader
from rare_ocr.synthesis.augmentation import augment_crop, join_crops
from rare_ocr.synthesis.sample import Sample
from tests.helpers.rendering import render_text


def render_gray(text):
    return np.asarray(render_text(text).convert("L"))


def test_augment_crop_varies_the_pixels_and_keeps_the_text_legible():
    original = render_gray("Harbor")
    crops = [augment_crop(original, Random(seed)) for seed in range(60)]
    assert all(crop.dtype == np.uint8 for crop in crops)
    assert len({crop.tobytes() for crop in crops}) > 50
    assert len({crop.shape for crop in crops}) > 25
    assert sum(reading.text == "Harbor" for reading in Reader().read_many(crops)) >= 55


def test_join_crops_gives_one_line_of_one_polarity():
    words = [Sample(render_gray("OPEN"), "OPEN"), Sample(255 - render_gray("daily"), "daily")]
    line = join_crops(words, Random(0))
    assert line.text == "OPEN daily"
    assert np.ptp(line.pixels[0]) < 5
    assert Reader().read(line.pixels).text == "OPEN daily"
