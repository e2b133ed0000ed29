"""Grouping text lines into rows, from top to bottom and from left to right in the page's own orientation."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rare_ocr.common.array_types import FloatArray

_MAX_SLOPE_DEVIATION = math.radians(8)
"""Lines at a larger angle to the page's direction do not influence the slope of the rows near them."""
_SLOPE_WINDOW = 4.0
"""The standard deviation of the window in which slopes are averaged, in text heights."""
_MAX_ROW_OFFSET = 0.5
"""The vertical distance between the cells of a row, in heights of the smaller one."""


class LinePosition(NamedTuple):
    """Where a line lies. Points are complex numbers, x + iy, in pixels."""

    start: complex
    middle: complex
    end: complex
    height: float


def group_into_rows(lines: Sequence[LinePosition]) -> list[list[int]]:
    """The indices of `lines` by row, in reading order. The page may be rotated, and seen in mild perspective."""
    if not lines:
        return []
    chords = np.array([line.end - line.start for line in lines])
    heights = np.array([line.height for line in lines])
    page_direction = np.exp(1j * _estimate_page_angle(chords))
    middles = np.array([line.middle for line in lines]) / page_direction
    slopes = _estimate_row_slopes(chords / page_direction, middles.imag, heights)
    levels = middles.imag - slopes * (middles.real - middles.real.mean())
    half_lengths = np.abs((chords / page_direction).real) / 2

    def is_beside(index: int, other: int) -> bool:
        is_level = abs(levels[index] - levels[other]) < _MAX_ROW_OFFSET * min(heights[index], heights[other])
        distance = abs(middles[index].real - middles[other].real)
        return bool(is_level and distance > max(half_lengths[index], half_lengths[other]))

    rows: list[list[int]] = []
    for index in np.lexsort((middles.real, levels)).tolist():
        if rows and any(is_beside(index, other) for other in rows[-1]):
            rows[-1].append(index)
        else:
            rows.append([index])
    return [sorted(row, key=lambda index: middles[index].real) for row in rows]


def _estimate_page_angle(chords: NDArray[np.complex128]) -> float:
    """The median direction, weighted by length. Zero if the lines disagree, as those around a seal do."""
    lengths = np.abs(chords)
    if not lengths.any():
        return 0.0
    mean_angle = np.angle(chords.sum())
    deviations = np.angle(chords * np.exp(-1j * mean_angle))
    median_deviation = np.quantile(deviations, 0.5, weights=lengths, method="inverted_cdf")
    is_parallel = np.abs(deviations - median_deviation) < _MAX_SLOPE_DEVIATION
    return float(mean_angle + median_deviation) if lengths[is_parallel].sum() > 0.6 * lengths.sum() else 0.0


def _estimate_row_slopes(chords: NDArray[np.complex128], levels: FloatArray, heights: FloatArray) -> FloatArray:
    """For each line, the mean slope of the lines at nearly its level. A longer line has a more precise slope."""
    angles = np.angle(chords)
    precisions = np.abs(chords) ** 3 * (np.abs(angles) < _MAX_SLOPE_DEVIATION)
    distances = (levels[:, None] - levels) / (_SLOPE_WINDOW * heights[:, None])
    weights = precisions * np.exp(-0.5 * distances**2)
    # The prior for the page's own direction counts as much as a line of five text heights.
    return np.tan((weights * angles).sum(1) / (weights.sum(1) + (5 * heights) ** 3))
