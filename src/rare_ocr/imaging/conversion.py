"""From an array or a PIL image of any depth and channel count to upright uint8 gray or RGB pixels.

Large images are converted in strips of rows, so that no intermediate result has the size of the image.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from rare_ocr.common.array_types import Pixels
from rare_ocr.common.errors import ImageError
from rare_ocr.imaging.limits import check_image_size

MAX_CHANNELS = 4

_STRIP_PIXELS = 1 << 20
_MIN_LEVEL_COUNT = 32
"""Data that would span fewer of the 256 output levels at its nominal scale is stretched to all of them."""
_REDUCED_PIXELS = 16_000_000
"""With `allow_reduction`, an image is downscaled by the largest integer factor that leaves this many pixels."""

_TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)
_X_FLIPPED_ORIENTATIONS = (2, 3, 6, 7)
_Y_FLIPPED_ORIENTATIONS = (3, 4, 7, 8)


class DecodedImage(NamedTuple):
    pixels: Pixels
    size: tuple[int, int]
    """The upright width and height of the input. `pixels` is smaller if it was reduced."""


class RawImage(NamedTuple):
    """A decoder's output, before conversion."""

    array: NDArray[Any]  # (height, width) or (height, width, 1 to 4)
    size: tuple[int, int]
    """The width and height before reduction and rotation."""
    orientation: int = 1
    """The EXIF orientation, from 1 to 8."""


def wrap_array(array: NDArray[Any], max_pixels: int) -> RawImage:
    """Validate a caller's array, and move its channels to the last axis."""
    if array.ndim == 3 and 0 < array.shape[0] <= MAX_CHANNELS < array.shape[2]:
        array = np.moveaxis(array, 0, -1)
    has_image_shape = array.ndim == 2 or (array.ndim == 3 and 0 < array.shape[2] <= MAX_CHANNELS)
    if array.dtype.kind not in "buif" or not has_image_shape:
        raise ImageError(
            "expected numbers shaped (height, width), (height, width, 1 to 4) or (1 to 4, height, width), "
            f"got {array.dtype} {array.shape}"
        )
    size = (array.shape[1], array.shape[0])
    check_image_size(*size, max_pixels)
    if array.ndim == 2 and array.dtype == np.uint8 and array[0, 0] <= 1 and array.max() == 1:
        array = array.view(bool)  # a binary mask
    return RawImage(array, size)


def get_orientation(image: Image.Image) -> int:
    """The EXIF or XMP orientation; 1 if the metadata is absent or corrupt."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except Exception:  # the parser raises many exception types on corrupt metadata
        return 1
    return int(orientation) if orientation in range(1, 9) else 1


def extract_pil_pixels(image: Image.Image, *, allow_reduction: bool) -> RawImage:
    """Copy a PIL image into an array. `allow_reduction` downscales a very large one while it is copied."""
    image.load()  # loading a TIFF applies its orientation and removes the tag
    mode = _select_array_mode(image)
    width, height = image.size
    if width * height <= _STRIP_PIXELS:
        array = np.asarray(image if image.mode == mode else image.convert(mode))
        return RawImage(array, image.size, get_orientation(image))
    factor = max(1, math.isqrt(width * height // _REDUCED_PIXELS)) if allow_reduction else 1
    reduced_width = math.ceil(width / factor)
    reduced_height = math.ceil(height / factor)
    pixel = np.asarray(Image.new(mode, (1, 1)))
    array = np.empty((reduced_height, reduced_width, *pixel.shape[2:]), pixel.dtype)
    for rows in _split_rows(reduced_height, width * factor):
        strip = image.crop((0, rows.start * factor, width, min(rows.stop * factor, height)))
        if strip.mode != mode:
            strip = strip.convert(mode)
        array[rows] = strip.reduce(factor) if factor > 1 else strip
    return RawImage(array, image.size, get_orientation(image))


def convert_raw_image(raw_image: RawImage) -> DecodedImage:
    """Scale to uint8, remove transparency and apply the orientation. The result may share the input's memory."""
    array, size, orientation = raw_image
    pixels = _convert_array(array)
    if orientation in _TRANSPOSED_ORIENTATIONS:
        pixels = cv2.transpose(pixels)
        size = (size[1], size[0])
    elif orientation != 1:
        pixels = pixels.copy()
    if orientation in _X_FLIPPED_ORIENTATIONS:
        cv2.flip(pixels, 1, dst=pixels)
    if orientation in _Y_FLIPPED_ORIENTATIONS:
        cv2.flip(pixels, 0, dst=pixels)
    return DecodedImage(pixels, size)


def _select_array_mode(image: Image.Image) -> str:
    if image.mode.startswith("I"):
        return "I"
    if image.mode == "F":
        return "F"
    if image.has_transparency_data:
        return "RGBA"
    return "L" if image.mode in ("1", "L") else "RGB"


def _split_rows(height: int, pixels_per_row: int) -> Iterator[slice]:
    row_count = max(1, _STRIP_PIXELS // pixels_per_row)
    return (slice(start, start + row_count) for start in range(0, height, row_count))


def _convert_array(array: NDArray[Any]) -> Pixels:
    if array.ndim == 3 and array.shape[2] in (2, 4):
        array = _composite_alpha(_convert_with_alpha_to_uint8(array))
    pixels = np.ascontiguousarray(_convert_to_uint8(array, allow_stretch=True))
    return pixels[..., 0] if pixels.ndim == 3 and pixels.shape[2] == 1 else pixels


def _get_nominal_range(dtype: np.dtype[Any], low: float, high: float) -> tuple[float, float]:
    """Black and white for data from `low` to `high`: 0 to 1 for floats near that range, else by the bits in use."""
    if dtype.kind in "bf" and low > -0.5 and high < 1.5:
        return min(low, 0), max(high, 1)
    if low >= 0 and high < 1 << 16:
        return 0, 2 ** max(8, int(high).bit_length()) - 1
    return low, high


def _convert_to_uint8(array: NDArray[Any], *, allow_stretch: bool) -> Pixels:
    if array.dtype == np.uint8:
        return array
    channel_lows = array.min(axis=0).min(axis=0).astype(float)
    channel_highs = array.max(axis=0).max(axis=0).astype(float)
    if not np.isfinite([channel_lows, channel_highs]).all():
        raise ImageError("the image holds NaN or infinite values")
    low, high = _get_nominal_range(array.dtype, float(channel_lows.min()), float(channel_highs.max()))
    offset = np.asarray(low)
    span = high - low
    contrast = float((channel_highs - channel_lows).max())
    if allow_stretch and 0 < contrast < span * _MIN_LEVEL_COUNT / 255:
        offset = channel_lows
        span = contrast
    pixels = np.empty(array.shape, np.uint8)
    for rows in _split_rows(*array.shape[:2]):
        pixels[rows] = np.subtract(array[rows], offset, dtype=float) / (span or 1) * 255 + 0.5
    return pixels


def _convert_with_alpha_to_uint8(array: NDArray[Any]) -> Pixels:
    """Color and alpha are scaled separately, since their ranges are unrelated."""
    if array.dtype == np.uint8:
        return array
    color = _convert_to_uint8(array[..., :-1], allow_stretch=True)
    alpha = _convert_to_uint8(array[..., -1:], allow_stretch=False)
    return np.concatenate([color, alpha], axis=2)


def _extract_color(pixels: Pixels) -> Pixels:
    """Drop the alpha channel. OpenCV splits uint8 channels ten times as fast as NumPy."""
    if pixels.shape[2] == MAX_CHANNELS:
        return cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
    return cv2.extractChannel(pixels, 0)


def _composite_alpha(pixels: Pixels) -> Pixels:
    """Composite over black or white, whichever is further from the mean visible color."""
    color_count = pixels.shape[2] - 1
    strips = list(_split_rows(*pixels.shape[:2]))
    color = _extract_color(pixels)
    max_alpha = int(pixels[..., -1].max())
    if max_alpha == 0 or pixels[..., -1].min() == 255:
        return color
    visible_count = 0
    visible_sum = 0.0
    for rows in strips:
        mask = (pixels[rows, :, -1] > max_alpha // 2).view(np.uint8)
        count = cv2.countNonZero(mask)
        visible_count += count
        visible_sum += count * sum(cv2.mean(color[rows], mask)) / color_count
    is_light = visible_sum > 127 * visible_count
    for rows in strips:
        alpha = cv2.merge([cv2.extractChannel(pixels[rows], color_count)] * color_count)
        if is_light:
            color[rows] = cv2.multiply(color[rows], alpha, scale=1 / 255)
        else:
            color[rows] = ~cv2.multiply(~color[rows], alpha, scale=1 / 255)
    return color
