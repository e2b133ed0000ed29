"""Estimates of a request's work and memory, from image headers and form fields, before any pixel is decoded.

A work unit is about one unconstrained word crop. The coefficients are rough fits to measured CPU time and peak memory.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from rare_ocr.common.errors import RegionError
from rare_ocr.geometry.polygons import RegionLike, parse_polygon
from rare_ocr.server.forms import MAX_REGIONS, OptionsForm

_WORD_ASPECT_RATIO = 4.0
_MAX_ASPECT_RATIO = 80.0
"""A longer crop is resized to the network's maximum width."""
_QUADRATIC_LENGTH = 4.0
"""In word lengths. Each decoder step attends to all columns; from this length on, that term dominates."""
_HYPOTHESES_PER_UNIT = 3.0
_DEFAULT_CONSTRAINED_BEAM_SIZE = 8
_PIXELS_PER_UNIT = 400_000
_TEXT_CHARACTERS_PER_UNIT = 16_000
_UPLOAD_BYTES_PER_UNIT = 1 << 20
_HEADER_WORK = 0.05
_PATTERN_WORK = 50.0
"""That of a large pattern, since the size of an automaton is unknown until it is built."""

BYTES_PER_PIXEL = 16
"""The peak while decoding the most expensive formats."""
_BYTES_PER_TEXT_CHARACTER = 32
"""A lexicon's entries and trie, or the parsed JSON of regions."""
_PATTERN_BYTES = 4 << 20
_RECORD_BYTES = 64 << 10
"""The result for a long line, with a polygon for each character."""


class ImageSize(NamedTuple):
    width: float
    height: float

    @property
    def pixel_count(self) -> float:
        return self.width * self.height

    @property
    def elongation(self) -> float:
        """The aspect ratio in either orientation, since a tall crop may be rotated."""
        return max(self) / max(min(self), 1)


def estimate_header_work(upload_sizes: Sequence[int]) -> float:
    """The work to parse the image headers."""
    return _HEADER_WORK * len(upload_sizes) + sum(upload_sizes) / _UPLOAD_BYTES_PER_UNIT


def estimate_photo_work(form: OptionsForm, size: ImageSize) -> float:
    """The work to decode a photo and parse its regions."""
    return _estimate_pixel_work(size) + len(form.regions or "") / _TEXT_CHARACTERS_PER_UNIT


def estimate_constraint_work(form: OptionsForm) -> float:
    """The work to build the lexicon's trie and the pattern's automaton."""
    return 1 + _get_lexicon_length(form) / _TEXT_CHARACTERS_PER_UNIT + (_PATTERN_WORK if form.pattern else 0)


def estimate_crop_work(form: OptionsForm, size: ImageSize) -> float:
    return _estimate_pixel_work(size) + _estimate_recognition_work(form, size.elongation)


def estimate_region_work(form: OptionsForm, region: RegionLike, image_size: ImageSize) -> float:
    try:
        points = parse_polygon(region).astype(np.float32)
    except RegionError:
        return 1.0
    box_size = ImageSize(*np.ptp(points.clip(0, image_size), axis=0).tolist())
    # For a rectangle with aspect ratio a, perimeter² / (4 · area) = a + 2 + 1/a. That holds for a curved band too.
    perimeter = cv2.arcLength(points, closed=True)
    elongation = perimeter**2 / (4 * max(cv2.contourArea(points), 1)) - 2
    return _estimate_pixel_work(box_size) + _estimate_recognition_work(form, max(elongation, box_size.elongation))


def estimate_memory(form: OptionsForm, sizes: Sequence[ImageSize]) -> int:
    """The bytes that a request needs while it runs. It decodes one image at a time."""
    image_bytes = BYTES_PER_PIXEL * max((size.pixel_count for size in sizes), default=0)
    text_bytes = _BYTES_PER_TEXT_CHARACTER * (_get_lexicon_length(form) + len(form.regions or ""))
    max_record_count = min(form.regions.count("["), MAX_REGIONS) if form.regions else len(sizes)
    pattern_bytes = _PATTERN_BYTES if form.pattern else 0
    return math.ceil(image_bytes + text_bytes + pattern_bytes + _RECORD_BYTES * max_record_count)


def _estimate_pixel_work(size: ImageSize) -> float:
    """The work to decode or resample an image."""
    return size.pixel_count / _PIXELS_PER_UNIT


def _estimate_recognition_work(form: OptionsForm, aspect_ratio: float) -> float:
    length = max(1.0, min(aspect_ratio, _MAX_ASPECT_RATIO) / _WORD_ASPECT_RATIO)
    return length * (1 + length / _QUADRATIC_LENGTH) * (1 + _count_hypotheses(form) / _HYPOTHESES_PER_UNIT)


def _count_hypotheses(form: OptionsForm) -> int:
    """The beam sizes of the searches that the options add to the default ones."""
    beam_size = form.beam or (_DEFAULT_CONSTRAINED_BEAM_SIZE if form.is_constrained else 0)
    if form.top is None or form.top == 1:
        return beam_size
    return beam_size + max(beam_size, 2 * form.top + 2)


def _get_lexicon_length(form: OptionsForm) -> int:
    return sum(len(source.text) for source in form.lexicon_sources)
