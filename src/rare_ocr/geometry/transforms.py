"""The conversions between normalized and pixel coordinates.

Both are (x, y) and measured between an image's outer edges: normalized ones from -1 to 1, pixel ones from 0 to the
width or height. The center of the first pixel is (0.5, 0.5).
"""

import numpy as np
from numpy.typing import ArrayLike

from rare_ocr.common.array_types import Points


def denormalize_points(points: Points, size: ArrayLike) -> Points:
    """Convert normalized coordinates to pixel coordinates in an image of `size` (width, height)."""
    return (points + 1) * (np.asarray(size) / 2)


def normalize_points(points: Points, size: ArrayLike) -> Points:
    """Convert pixel coordinates in an image of `size` (width, height) to normalized coordinates."""
    return 2 * points / np.asarray(size) - 1
