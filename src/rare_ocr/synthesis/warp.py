"""Curving, rotating and tilting a text mask, as one mapping for both its pixels and its points."""

import math
from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from rare_ocr.common.array_types import Pixels, Points


@dataclass(frozen=True)
class WarpParameters:
    """How a text lies in the image. Angles are in radians."""

    arc: float = 0.0
    """The angle that the text spans on its circle: positive along the top of a seal, negative along the bottom."""
    rotation: float = 0.0
    shear: float = 0.0
    stretch: float = 1.0
    perspective: tuple[float, float] = (0.0, 0.0)
    """How much the scale changes from the center to the end, and to the top."""


def _sample_rotation(rng: Random, strength: float, *, is_curved: bool) -> float:
    quantile = rng.random() / strength
    if quantile < (0.4 if is_curved else 0.08):
        rotation = rng.uniform(-0.8, 0.8)
    else:
        rotation = rng.gauss(0, 0.13 if quantile < 0.35 else 0.02)
    if quantile < (0.06 if is_curved else 0.015):  # nearly sideways, as along the flank of a seal
        return math.copysign(rng.uniform(0.7, 1.15), rotation)
    return rotation


def sample_warp_parameters(rng: Random, aspect: float, strength: float = 1.0) -> WarpParameters:
    """For text of the given width over height. `strength` scales the probability of each strong distortion."""
    arc = 0.0
    if aspect > 1.5 and rng.random() < 0.17 * strength:
        arc = min(0.2 + 3.1 * rng.random() ** 1.7, 0.62 * aspect) * rng.choice((1, 1, 1, -1, -1))
    rotation = _sample_rotation(rng, strength, is_curved=bool(arc))
    shear = rng.gauss(0, 0.22 if rng.random() < 0.3 * strength else 0.03)
    if not arc and abs(rotation) < 0.8 and rng.random() < 0.5:
        shear += math.tan(rotation) * 0.9  # seen from the side, the baseline slopes but the stems stay upright
    if aspect > 9 and not arc:
        rotation *= 4 / aspect
    perspective = (rng.uniform(-0.3, 0.3), rng.uniform(-0.08, 0.08)) if rng.random() < 0.3 * strength else (0.0, 0.0)
    stretch = rng.uniform(0.5, 0.75) if rng.random() < 0.05 * strength else math.exp(rng.gauss(-0.05, 0.2))
    return WarpParameters(arc, rotation, shear, stretch, perspective)


class Warp:
    """The warp of the text within `bounds` of an image. Coordinates are in pixels from the image's outer corner."""

    def __init__(self, parameters: WarpParameters, bounds: tuple[float, float, float, float]) -> None:
        left, top, right, bottom = bounds
        width = right - left
        height = bottom - top
        self._center = np.array([(left + right) / 2, (top + bottom) / 2], np.float32)
        self._radius = width / parameters.arc if parameters.arc else 0.0
        cos = math.cos(parameters.rotation)
        sin = math.sin(parameters.rotation)
        perspective_x, perspective_y = parameters.perspective
        self._homography = np.array(
            [
                [cos * parameters.stretch, cos * parameters.shear - sin, 0],
                [sin * parameters.stretch, sin * parameters.shear + cos, 0],
                [2 * perspective_x / max(width, 2 * height), 2 * perspective_y / max(height, width / 3), 1],
            ]
        )

    def transform_points(self, points: Points) -> Points:
        """`points` has the shape (count, 2)."""
        centered = points - self._center
        if self._radius:
            angle = centered[:, 0] / self._radius
            distance = self._radius - centered[:, 1]
            centered = np.stack([distance * np.sin(angle), self._radius - distance * np.cos(angle)], axis=1)
        return cv2.perspectiveTransform(centered[None], self._homography)[0]

    def transform_image(
        self, image: Pixels, origin: tuple[float, float], size: tuple[int, int], border_mode: int
    ) -> Pixels:
        """The warped image in a window of `size` (width, height) whose upper left is at `origin`."""
        to_window = np.array([[1, 0, origin[0] + 0.5], [0, 1, origin[1] + 0.5], [0, 0, 1]])
        inverse = cv2.invert(self._homography)[1] @ to_window
        center_x, center_y = (self._center - 0.5).tolist()
        if not self._radius:
            inverse = np.array([[1, 0, center_x], [0, 1, center_y], [0, 0, 1]]) @ inverse
            return cv2.warpPerspective(image, inverse, size, None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, border_mode)
        columns = np.arange(size[0], dtype=np.float32)
        rows = np.arange(size[1], dtype=np.float32)[:, None]
        x, y, depth = (a * columns + (b * rows + c) for a, b, c in inverse.tolist())
        sign = math.copysign(1, self._radius)
        # Measured from the far side of the circle, the text lies around an angle of π, away from the jump at 0.
        distance, angle = cv2.cartToPolar(sign * (y / depth - self._radius), -sign * x / depth)
        map_x = (angle - math.pi) * self._radius + center_x
        map_y = (self._radius + center_y) - sign * distance
        return cv2.remap(image, map_x, map_y, cv2.INTER_LINEAR, borderMode=border_mode)


def apply_elastic_distortion(image: Pixels, rng: Random, letter_height: float) -> Pixels:
    """Displace the strokes a little, which makes many faces of one."""
    height, width = image.shape
    cell_size = letter_height * rng.uniform(0.4, 1.0)
    shape = (2, 2 + int(height / cell_size), 2 + int(width / cell_size))
    displacements = np.random.default_rng(rng.getrandbits(32)).standard_normal(shape, np.float32) * (cell_size * 0.065)
    map_x, map_y = (cv2.resize(component, (width, height)) for component in displacements)
    map_x += np.arange(width, dtype=np.float32)
    map_y += np.arange(height, dtype=np.float32)[:, None]
    return cv2.remap(image, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
