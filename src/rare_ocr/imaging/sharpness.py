"""A no-reference measure of how sharp a crop's text is."""

import cv2
import numpy as np

from rare_ocr.common.array_types import Pixels

_HEIGHT = 32
"""Pixels. Edges are measured at about the encoder's resolution, so a low resolution counts as blur."""

_OUTLIER_FRACTION = 0.01


_FLAT_STEP_FRACTION = 0.01
"""A step between adjacent pixels of at most this fraction of the contrast is flat."""

_CLEAN_FLAT_FRACTIONS = (0.35, 0.45)
"""From a noisy or textured background to a clean one, as the fraction of steps that are flat."""

_CLEAN_BONUS = 0.3
"""Small print has soft edges, but is legible if it is free of noise."""


def measure_sharpness(gray: Pixels) -> float:
    """The steepest step between adjacent pixels over the contrast, plus a bonus for a clean background.

    Print of 16 pixels or more scores from 0.85 to 1.3, and heavily blurred text about 0.3.
    """
    height, width = gray.shape
    size = (max(2, round(width * _HEIGHT / height)), _HEIGHT)
    resized = cv2.resize(gray, size, interpolation=cv2.INTER_AREA if height > _HEIGHT else cv2.INTER_LINEAR)
    levels = np.sort(resized, axis=None, kind="stable")  # a radix sort, which is faster than `np.quantile`
    steps = np.sort(cv2.absdiff(resized[:, 1:], resized[:, :-1]), axis=None, kind="stable")
    outlier_count = int(_OUTLIER_FRACTION * len(steps))
    contrast = max(int(levels[-1 - outlier_count]) - int(levels[outlier_count]), 1)
    flat_fraction = np.count_nonzero(steps <= _FLAT_STEP_FRACTION * contrast) / len(steps)
    clean_bonus = float(np.interp(flat_fraction, _CLEAN_FLAT_FRACTIONS, (0, _CLEAN_BONUS)))
    return int(steps[-1 - outlier_count]) / contrast + clean_bonus
