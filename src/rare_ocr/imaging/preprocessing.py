"""From a crop's colors to the gray, fixed-size input of the network."""

import cv2
import numpy as np

from rare_ocr.common.array_types import Pixels

_GRAY_AXIS_REGULARIZER = np.full((3, 3), 1e-3, np.float32)
"""Added to the scatter matrix, so that an image without color differences is projected on the gray axis."""
_SAMPLED_ROW_COUNT = 12
_SAMPLED_COLUMNS_PER_HEIGHT = 32
_GRADIENT_OFFSET = 2


def convert_to_gray(pixels: Pixels) -> Pixels:
    """Project the colors on the principal component of their horizontal gradients.

    That preserves red text on green of equal brightness, and treats RGB and BGR alike.
    """
    if pixels.ndim == 2:
        return pixels
    height, width = pixels.shape[:2]
    row_stride = max(1, height // _SAMPLED_ROW_COUNT)
    column_stride = max(1, min(height, width) // _SAMPLED_COLUMNS_PER_HEIGHT)
    samples = pixels[::row_stride, ::column_stride]
    offset = _GRADIENT_OFFSET if samples.shape[1] > _GRADIENT_OFFSET else 0
    gradients = np.subtract(samples[:, offset:], samples[:, : samples.shape[1] - offset], dtype=np.float32)
    gradients = gradients.reshape(-1, 3)
    _, _, eigenvectors = cv2.eigen(gradients.T @ gradients + _GRAY_AXIS_REGULARIZER)
    axis = eigenvectors[0].tolist()
    sign = 1 if sum(axis) >= 0 else -1
    scale = sign / sum(map(abs, axis))
    weights = [scale * component for component in axis]
    bias = -255 * sum(weight for weight in weights if weight < 0)
    return cv2.transform(pixels, np.array([[*weights, bias]], np.float32))


def resize_image(gray: Pixels, size: tuple[int, int]) -> Pixels:
    """Resize to `size` (height, width), with a box filter against aliasing when downscaling."""
    height, width = size
    x_factor = gray.shape[1] // width
    y_factor = gray.shape[0] // height
    if x_factor > 1 or y_factor > 1:
        gray = cv2.blur(gray, (x_factor | 1, y_factor | 1))
    return cv2.resize(gray, (width, height), interpolation=cv2.INTER_LINEAR)
