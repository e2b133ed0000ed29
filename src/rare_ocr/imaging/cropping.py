"""Crops for the recognizer, from whole inputs or from regions of a photo."""

import math
import os
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from rare_ocr.common.array_types import Pixels, Points
from rare_ocr.common.errors import RegionError
from rare_ocr.geometry import tps
from rare_ocr.geometry.crop_transform import Box, CropTransform
from rare_ocr.geometry.polygons import (
    Polygon,
    RegionLike,
    expand_region,
    find_control_points,
    measure_region,
    parse_polygon,
)
from rare_ocr.imaging.limits import MAX_PIXELS, check_image_size
from rare_ocr.imaging.loading import EncodedImage, ImageInput, load_image
from rare_ocr.imaging.preprocessing import convert_to_gray

_MIN_DOWNSCALED_SIDE = 128
"""A crop is downscaled by an integer factor until its shorter side is under twice this."""

_RECTIFIED_HEIGHT = 64
_MAX_REMAP_SIDE = 32_000
"""`cv2.remap` uses 16-bit coordinates."""
_LATTICE_ROW_COUNT = 3
_LATTICE_COLUMN_COUNT = 48
"""The TPS is evaluated on this lattice. It is smooth enough to interpolate linearly in between."""

_POLYGON_MARGIN = 0.1
"""Added around a polygon, in text heights, since annotations often touch the letters."""
_MIN_BOX_FILL_FRACTION = 0.35
"""A polygon that fills more of its bounding box than this is also read from that box in the second pass."""
_MAX_NORMALIZED_COORDINATE = 1.5
"""Normalized coordinates range from 0 to 1, and a detector's can exceed that slightly."""

_MAX_SNAPSHOT_PIXELS = 100_000
"""Bounds what a `Reading` holds of its input to 300 KB."""
_SNAPSHOT_MARGIN = 0.25
"""The context around a region in its snapshot, as a fraction of its bounding box's shorter side."""


@dataclass(frozen=True, slots=True)
class Crop:
    gray: Pixels
    transform: CropTransform
    source: ImageInput | None = None
    """For visualization: the input's path, or a snapshot of `transform.source_box`."""
    region_index: int | None = None
    polygon: Polygon | None = None
    bounding_box_pixels: Pixels | None = None
    """For a polygon that fills much of its bounding box: that box's pixels, as a view for the second pass."""

    def get_box_views(self) -> list[Pixels]:
        return [] if self.bounding_box_pixels is None else [_copy_as_gray(self.bounding_box_pixels)]

    def detach_source(self) -> Self:
        """Drop every reference to the photo, so that a batch can hold the regions of many photos."""
        box_pixels = None if self.bounding_box_pixels is None else _copy_as_gray(self.bounding_box_pixels)
        return replace(self, source=None, bounding_box_pixels=box_pixels)


def load_crop(source: ImageInput | EncodedImage, *, keep_pixels: bool = False, max_pixels: int = MAX_PIXELS) -> Crop:
    """Load a whole image as one crop. For visualization it keeps a snapshot if `keep_pixels`, or else its path."""
    pixels, size = load_image(source, max_pixels=max_pixels, allow_reduction=True)
    gray = _copy_as_gray(pixels)
    if keep_pixels:
        return Crop(gray, CropTransform(size, source_box=Box(0, 0, *size)), _create_snapshot(pixels))
    if isinstance(source, EncodedImage):
        return Crop(gray, CropTransform(size), source.path)
    return Crop(gray, CropTransform(size), source if isinstance(source, str | os.PathLike) else None)


def crop_region(photo: Pixels, region: RegionLike, region_index: int = 0, *, keep_pixels: bool = False) -> Crop:
    """Slice an axis-aligned box, or rectify any other polygon. With `keep_pixels`, the crop has a snapshot."""
    points = parse_polygon(region)
    x_values, y_values = points.T.tolist()
    polygon = tuple(zip(x_values, y_values, strict=True))
    box = _find_bounding_box(photo, x_values, y_values)
    box_pixels = None
    quarter_turns = 0
    if len(set(x_values)) == len(set(y_values)) == 2 and len(set(polygon)) == 4:
        check_image_size(box.width, box.height)
        pixels = photo[box.slices]
        control_points = np.array([(x, y) for y in (box.top, box.bottom) for x in (box.left, box.right)], float)
    else:
        control_points = expand_region(find_control_points(points), _POLYGON_MARGIN)
        pixels = rectify_region(photo, control_points)
        quarter_turns = _compute_quarter_turns(control_points)
        if cv2.contourArea(points.astype(np.float32)) > _MIN_BOX_FILL_FRACTION * box.width * box.height:
            box_pixels = photo[box.slices]
    gray = _copy_as_gray(pixels)
    if quarter_turns:  # restore the orientation that the text has in the photo
        gray = np.rot90(gray, -quarter_turns).copy()
    source_box = _add_snapshot_margin(photo, box) if keep_pixels else None
    snapshot = None if source_box is None else _create_snapshot(photo[source_box.slices])
    transform = CropTransform((pixels.shape[1], pixels.shape[0]), control_points, quarter_turns, source_box)
    return Crop(gray, transform, snapshot, region_index, polygon, box_pixels)


def rectify_region(photo: Pixels, control_points: Points, max_height: int = _RECTIFIED_HEIGHT) -> Pixels:
    """Warp the part of the photo between two rows of control points to a rectangle of at most `max_height`."""
    length, thickness = measure_region(control_points)
    check_image_size(max(length, 1), max(thickness, 1))
    scale = min(1.0, max_height / max(thickness, 1))
    width = max(1, round(length * scale))
    height = max(1, round(thickness * scale))
    basis = tps.compute_lattice_basis(_LATTICE_ROW_COUNT, _LATTICE_COLUMN_COUNT, len(control_points))
    lattice: Points = basis @ control_points.astype(np.float32)  # (rows * columns, 2)

    # The window has a border of one pixel for bilinear interpolation.
    left, top, window_width, window_height = cv2.boundingRect(lattice)
    left = min(max(left - 1, 0), photo.shape[1] - 1)
    top = min(max(top - 1, 0), photo.shape[0] - 1)
    window = photo[top : top + window_height + 3, left : left + window_width + 3]
    factor = int(1 / scale)
    if 1 < factor <= min(window.shape[:2]):
        window = cv2.resize(window, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    else:
        factor = 1
    if max(*window.shape[:2], width, height) > _MAX_REMAP_SIDE:
        raise RegionError(f"the region is over the limit of {_MAX_REMAP_SIDE:,} pixels in length")

    lattice = (lattice - np.array([left, top], np.float32)) / factor - 0.5
    map_x, map_y = _upsample_lattice(lattice, width, height)
    return cv2.remap(window, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _upsample_lattice(lattice: Points, width: int, height: int) -> list[Points]:
    """Interpolate the lattice's x and y at each output pixel's center. Both have shape (height, width)."""
    x_step = (_LATTICE_COLUMN_COUNT - 1) / width
    y_step = (_LATTICE_ROW_COUNT - 1) / height
    matrix = np.array([[x_step, 0, x_step / 2], [0, y_step, y_step / 2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return [
        cv2.warpAffine(plane, matrix, (width, height), None, flags, cv2.BORDER_REPLICATE)
        for plane in lattice.T.reshape(2, _LATTICE_ROW_COUNT, _LATTICE_COLUMN_COUNT)
    ]


def _find_bounding_box(photo: Pixels, x_values: list[float], y_values: list[float]) -> Box:
    """A region's bounding box, clipped to the photo. Raises `RegionError` if it cannot contain text."""
    height, width = photo.shape[:2]
    if max(map(abs, x_values + y_values)) <= _MAX_NORMALIZED_COORDINATE:
        raise RegionError(
            "the region's coordinates look normalized, from 0 to 1; "
            f"pass pixels: multiply x by the width, {width}, and y by the height, {height}"
        )
    box = Box(
        left=max(0, math.floor(min(x_values))),
        top=max(0, math.floor(min(y_values))),
        right=min(width, math.ceil(max(x_values))),
        bottom=min(height, math.ceil(max(y_values))),
    )
    if box.width <= 0 or box.height <= 0:
        raise RegionError(f"the region has no area inside the image of {width} × {height} pixels")
    return box


def _compute_quarter_turns(control_points: Points) -> int:
    """The clockwise direction from a region's start to its end, in multiples of 90°."""
    bottom_start = len(control_points) // 2
    direction = control_points[bottom_start - 1] + control_points[-1] - control_points[0] - control_points[bottom_start]
    x, y = direction.tolist()
    return round(math.atan2(y, x) / (math.pi / 2)) % 4


def _copy_as_gray(pixels: Pixels) -> Pixels:
    """A gray copy of bounded size, which shares no memory with `pixels`."""
    height, width = pixels.shape[:2]
    factor = min(height, width) // _MIN_DOWNSCALED_SIDE
    if factor > 1:
        pixels = pixels[: height - height % factor, : width - width % factor]
        pixels = cv2.resize(pixels, (width // factor, height // factor), interpolation=cv2.INTER_AREA)
    return convert_to_gray(pixels) if pixels.ndim == 3 else pixels.copy()


def _add_snapshot_margin(photo: Pixels, box: Box) -> Box:
    margin = math.ceil(_SNAPSHOT_MARGIN * min(box.width, box.height))
    return Box(
        left=max(0, box.left - margin),
        top=max(0, box.top - margin),
        right=min(photo.shape[1], box.right + margin),
        bottom=min(photo.shape[0], box.bottom + margin),
    )


def _create_snapshot(pixels: Pixels) -> Pixels:
    """A color copy of at most `_MAX_SNAPSHOT_PIXELS`. It is only displayed, so it skips the cost of antialiasing."""
    height, width = pixels.shape[:2]
    scale = math.sqrt(_MAX_SNAPSHOT_PIXELS / (width * height))
    if scale >= 1:
        return pixels.copy()
    return cv2.resize(pixels, (max(1, int(width * scale)), max(1, int(height * scale))), interpolation=cv2.INTER_LINEAR)
