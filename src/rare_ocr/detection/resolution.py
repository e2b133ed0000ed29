"""Choosing the scales at which the detector sees an image."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rare_ocr.common.array_types import Points

MAX_DETECTOR_PIXELS = 1920 * 1088
"""The largest input of the network, which bounds its time and memory."""

_OVERVIEW_PIXELS = 512 * 512
"""Enough for signs."""
_SMALL_PRINT_SCALE = 0.6
"""PP-OCRv6 finds a screen font of 12 pixels at this scale, and misses it at 0.36."""
_MAX_SCALE = 2.0
_MIN_SCALE_RATIO = 1.4
"""Two scales that differ by less than this factor find the same text."""

_ZOOM_TEXT_HEIGHT = 48
_ZOOM_PADDING = 2.0
"""In text heights."""
_MIN_ZOOM_PIXELS = 320 * 320
_ZOOM_PIXELS_PER_LINE = 128 * 128


class Window(NamedTuple):
    """A rectangle of the image, and the factor by which it is resized for the detector."""

    left: int
    top: int
    width: int
    height: int
    scale: float


def select_initial_windows(width: int, height: int) -> list[Window]:
    """The whole image at the scale for small print, followed by an overview for large text if that is much smaller."""
    overview_scale = min(_MAX_SCALE, math.sqrt(_OVERVIEW_PIXELS / (width * height)))
    detail_scale = min(_SMALL_PRINT_SCALE, math.sqrt(MAX_DETECTOR_PIXELS / (width * height)))
    scales = [max(overview_scale, detail_scale)]
    if detail_scale > _MIN_SCALE_RATIO * overview_scale:
        scales.append(overview_scale)
    return [Window(0, 0, width, height, scale) for scale in scales]


def select_zoom_window(whole: Window, polygons: Sequence[Points], text_heights: Sequence[float]) -> Window | None:
    """A window around lines that were read poorly in `whole`, at a scale for their size. None if it has that."""
    if not polygons:
        return None
    paddings = _ZOOM_PADDING * np.array(text_heights)[:, None]
    minima = np.array([polygon.min(0) for polygon in polygons]) - paddings
    maxima = np.array([polygon.max(0) for polygon in polygons]) + paddings
    left, top = np.maximum(minima.min(0), 0).astype(int).tolist()
    right, bottom = np.minimum(np.ceil(maxima.max(0)), (whole.width, whole.height)).astype(int).tolist()
    max_pixels = min(max(_MIN_ZOOM_PIXELS, _ZOOM_PIXELS_PER_LINE * len(polygons)), MAX_DETECTOR_PIXELS)
    preferred_scale = min(_ZOOM_TEXT_HEIGHT / float(np.median(text_heights)), _MAX_SCALE)
    scale = min(preferred_scale, math.sqrt(max_pixels / ((right - left) * (bottom - top))))
    is_enlarged = scale > _MIN_SCALE_RATIO * whole.scale
    is_reduced = preferred_scale < whole.scale / _MIN_SCALE_RATIO**2
    return Window(left, top, right - left, bottom - top, scale) if is_enlarged or is_reduced else None
