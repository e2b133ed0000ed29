"""Making a real crop look like another photo of the same text."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import cv2
import numpy as np

from rare_ocr.common.array_types import Pixels
from rare_ocr.imaging.preprocessing import resize_image
from rare_ocr.synthesis.degradations import apply_degradations
from rare_ocr.synthesis.glyphs import CAP_HEIGHT
from rare_ocr.synthesis.sample import Sample
from rare_ocr.synthesis.warp import Warp, apply_elastic_distortion, sample_warp_parameters

_WORKING_HEIGHT = 48
_JOINED_HEIGHT = 40
_LETTER_FRACTION = 0.55
"""About how much of a crop's height its capitals take."""
_EDGES = np.array([(x / 6, y) for y in (0.06, 0.94) for x in range(7)], np.float32)


def augment_crop(pixels: Pixels, rng: Random) -> Pixels:
    height, width = pixels.shape
    if height > _WORKING_HEIGHT and width > 1.5 * height:
        pixels = resize_image(pixels, (_WORKING_HEIGHT, round(width * _WORKING_HEIGHT / height)))
    elif height < _WORKING_HEIGHT // 2:  # so that resampling does not blur what little there is
        pixels = cv2.resize(pixels, None, fx=2, fy=2)
    letter_height = _LETTER_FRACTION * min(pixels.shape)
    if rng.random() < 0.25:
        pixels = apply_elastic_distortion(pixels, rng, max(letter_height, CAP_HEIGHT / 2))
    if rng.random() < 0.7:
        pixels = _apply_random_warp(pixels, rng)
    if rng.random() < 0.25:
        return cv2.bitwise_not(pixels) if rng.random() < 0.5 else pixels
    return apply_degradations(pixels.astype(np.float32) / 255, letter_height, rng, 0.6 if height >= 30 else 0.15)


def _apply_random_warp(pixels: Pixels, rng: Random) -> Pixels:
    height, width = pixels.shape
    parameters = sample_warp_parameters(rng, width / height, 0.6)
    warp = Warp(replace(parameters, arc=parameters.arc * 0.6, stretch=1.0), (1, 1, width + 1, height + 1))
    edges = warp.transform_points(_EDGES * np.array([width, height], np.float32) + 1)
    max_margin = min(height, width) * (0.12 if rng.random() < 0.7 else 0.35)
    left, top = (side - max_margin * rng.uniform(-0.15, 1) for side in edges.min(axis=0).tolist())
    right, bottom = (side + max_margin * rng.uniform(-0.15, 1) for side in edges.max(axis=0).tolist())
    # A border of the background's gray keeps letters that touch the edge from being replicated into streaks.
    background = float(np.sort(np.concatenate([pixels[0], pixels[-1]]))[width])
    padded = cv2.copyMakeBorder(pixels, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=background)
    size = (max(4, round(right - left)), max(4, round(bottom - top)))
    return warp.transform_image(padded, (left, top), size, cv2.BORDER_REPLICATE)


def join_crops(samples: Sequence[Sample], rng: Random) -> Sample:
    """Word crops side by side as one line, with one background level and one polarity."""
    parts = []
    for sample in samples:
        height, width = sample.pixels.shape
        size = (_JOINED_HEIGHT, max(4, round(width * _JOINED_HEIGHT / height)))
        part = resize_image(sample.pixels, size).astype(np.float32)
        part -= np.median(np.concatenate([part[0], part[-1], part[:, 0], part[:, -1]]))
        part *= np.sign(part.mean() + 1e-6) / (part.std() + 2)
        parts += [part, np.zeros((_JOINED_HEIGHT, rng.randint(8, 22)), np.float32)]
    pixels = cv2.normalize(np.hstack(parts[:-1]), np.empty(0), 20, 235, cv2.NORM_MINMAX, cv2.CV_8U)
    return Sample(pixels, " ".join(sample.text for sample in samples))
