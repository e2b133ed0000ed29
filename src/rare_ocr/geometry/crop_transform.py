"""The mapping from a crop back to its input image."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rare_ocr.common.array_types import Points
from rare_ocr.geometry import tps
from rare_ocr.geometry.transforms import denormalize_points


class Box(NamedTuple):
    """An axis-aligned rectangle of whole pixels. `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        """The index that selects this box from an array of pixels."""
        return slice(self.top, self.bottom), slice(self.left, self.right)


@dataclass(frozen=True, slots=True)
class CropTransform:
    """The position in the input of the crop that the network receives."""

    size: tuple[int, int]
    """The width and height of the crop before rotation."""
    control_points: Points | None = None
    """For a region: the TPS control points, in the input's pixels, along which the crop was rectified."""
    quarter_turns: int = 0
    """The clockwise rotation that made the text upright, in multiples of 90°."""
    source_box: Box | None = None
    """The part of the input that the crop's `source` shows, at any resolution. None means the whole input."""

    def map_to_input(self, points: Points) -> Points:
        """Map normalized coordinates in the rotated crop to the input's pixels. Shape (count, 2)."""
        for _ in range(self.quarter_turns):
            points = np.stack([points[:, 1], -points[:, 0]], axis=1)
        if self.control_points is not None:
            return tps.compute_basis(points, len(self.control_points)) @ self.control_points
        return denormalize_points(points, self.size)
