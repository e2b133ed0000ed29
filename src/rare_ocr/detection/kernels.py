"""Text kernels, the shrunk text lines that DBNet predicts, and the curved polygons around them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.polynomial import Polynomial

from rare_ocr.common.array_types import FloatArray, Points
from rare_ocr.common.errors import ImageError
from rare_ocr.detection.resolution import Window

UNCLIP_RATIO = 1.6
"""A kernel grows on each side by this times its area over its perimeter. RapidOCR's value."""

MAX_KERNELS = 3000

_MIN_COMPONENT_AREA = 9
"""In pixels of the probability map."""
_MAX_SAMPLE_COUNT = 1500
"""Pixels of a kernel that take part in fitting its centerline."""
_MIN_CURVED_ASPECT_RATIO = 3.0
_MAX_CURVED_RESIDUAL_RATIO = 0.9
"""A curve replaces the straight centerline if it lowers the deviation of the pixels to this fraction."""
_RADIANS_PER_SEGMENT = math.radians(15)
_MIN_SEGMENT_COUNT = 6
_UNIFORM_WIDTH_PER_DEVIATION = math.sqrt(12)
_MAX_CIRCLE_FRACTION = 0.99
_MAX_HEIGHT_PER_RADIUS = 1.5
"""At 2, the inner side of the outline would collapse into the circle's center."""
_MIN_ECCENTRICITY = 0.4
"""The anisotropy of the second moments from which a kernel has a direction: an aspect ratio of about 1.5."""


class Thresholds(NamedTuple):
    """The minimum probability of each pixel of a kernel, and of their mean."""

    pixel: float
    mean: float


STANDARD_THRESHOLDS = Thresholds(pixel=0.3, mean=0.5)
"""RapidOCR's values."""
WEAK_THRESHOLDS = Thresholds(pixel=0.05, mean=0.15)
"""Finds faint lines and faint ends of lines. The recognizer rejects the false ones."""


@dataclass(frozen=True, slots=True)
class _Axis:
    """A line or a circle. It defines coordinates along it and across it, in pixels. Points are complex numbers."""

    origin: complex
    direction: complex
    curvature: float = 0.0

    def project_points(self, points: Points) -> tuple[FloatArray, FloatArray]:
        local = (points @ np.array([1, 1j]) - self.origin) / self.direction
        if not self.curvature:
            return local.real, local.imag
        radial = 1 + 1j * self.curvature * local
        return np.angle(radial) / self.curvature, (1 - np.abs(radial)) / self.curvature

    def compute_points(self, along: FloatArray, across: FloatArray) -> Points:
        local = along + 1j * across
        if self.curvature:
            radial = (1 - self.curvature * across) * np.exp(1j * self.curvature * along)
            local = (radial - 1) / (1j * self.curvature)
        points = self.origin + self.direction * local
        return np.column_stack([points.real, points.imag])


@dataclass(frozen=True, slots=True)
class Kernel:
    """A centerline of constant thickness, fitted to the pixels of one text line. Lengths are in the image's pixels."""

    samples: Points
    """Centers of the probability map's pixels, at most `_MAX_SAMPLE_COUNT`."""
    pixel_size: float
    axis: _Axis
    offset: Polynomial
    """The centerline's distance from the axis, as a function of the coordinate along it."""
    start: float
    end: float
    thickness: float

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def margin(self) -> float:
        """The distance from the kernel's border to the text's."""
        return UNCLIP_RATIO * self.length * self.thickness / (2 * (self.length + self.thickness))

    @property
    def text_height(self) -> float:
        return self.thickness + 2 * self.margin

    def compute_endpoints(self) -> Points:
        along = np.array([self.start, self.end])
        return self.axis.compute_points(along, self.offset(along))

    def compute_polygon(self) -> Points:
        """The outline of the text: one long side and then the other, with 4 points in all if it is straight."""
        padding = self.margin
        if self.axis.curvature:  # the ends must not overlap
            padding = min(padding, (_MAX_CIRCLE_FRACTION * math.tau / abs(self.axis.curvature) - self.length) / 2)
        start = self.start - padding
        end = self.end + padding
        segment_count = 1
        if self.axis.curvature or self.offset.degree():
            arc_angle = (end - start) * abs(self.axis.curvature)
            segment_count = max(_MIN_SEGMENT_COUNT, math.ceil(arc_angle / _RADIANS_PER_SEGMENT))
        along = np.linspace(start, end, segment_count + 1)
        across = self.offset(along.clip(self.start, self.end))
        first_side = self.axis.compute_points(along, across - self.text_height / 2)
        second_side = self.axis.compute_points(along, across + self.text_height / 2)
        return np.concatenate([first_side, second_side[::-1]])


def fit_kernel(points: Points, pixel_size: float) -> Kernel:
    """Fit a straight centerline to pixel centers, or a curved one if it fits clearly better."""
    samples = points
    if len(points) > _MAX_SAMPLE_COUNT:
        samples = points[np.random.default_rng(0).choice(len(points), _MAX_SAMPLE_COUNT, replace=False)]
    line = _fit_line(samples)
    best = _fit_along_axis(samples, pixel_size, line, degree=0)
    circle = _fit_circle(samples)
    curves = [(line, 3)] if circle is None else [(circle, 0), (circle, 3)]
    for axis, degree in curves:
        if degree and best.length < 2 * _MIN_CURVED_ASPECT_RATIO * best.thickness:
            continue
        curved = _fit_along_axis(samples, pixel_size, axis, degree)
        is_elongated = curved.length > _MIN_CURVED_ASPECT_RATIO * curved.thickness
        is_unfolded = curved.text_height * abs(axis.curvature) < _MAX_HEIGHT_PER_RADIUS
        if is_elongated and is_unfolded and curved.thickness < _MAX_CURVED_RESIDUAL_RATIO * best.thickness:
            best = curved
    return best


def _fit_along_axis(samples: Points, pixel_size: float, axis: _Axis, degree: int) -> Kernel:
    along, across = axis.project_points(samples)
    offset = Polynomial.fit(along, across, degree) if degree else Polynomial([across.mean()])
    deviation = float(np.std(across - offset(along)))
    thickness = math.hypot(_UNIFORM_WIDTH_PER_DEVIATION * deviation, pixel_size)
    start = float(along.min()) - pixel_size / 2
    end = float(along.max()) + pixel_size / 2
    return Kernel(samples, pixel_size, axis, offset, start, end, thickness)


def _fit_line(samples: Points) -> _Axis:
    """The principal axis; for a nearly square kernel, which has none, the horizontal."""
    center = samples.mean(0)
    x, y = (samples - center).T
    second_moment = np.mean((x + 1j * y) ** 2)
    is_elongated = abs(second_moment) > _MIN_ECCENTRICITY * np.mean(x * x + y * y)
    direction = np.sqrt(second_moment / abs(second_moment)) if is_elongated else 1
    return _Axis(complex(*center), complex(direction))


def _fit_circle(samples: Points) -> _Axis | None:
    """Taubin's algebraic fit, with the origin opposite the largest gap. None if the samples are collinear."""
    mean = samples.mean(0)
    centered = samples - mean
    squares = np.square(centered).sum(1)
    scale = 2 * math.sqrt(squares.mean())
    design = np.column_stack([(squares - squares.mean()) / scale, centered])
    quadratic, *linear = np.linalg.eigh(design.T @ design).eigenvectors[:, 0]
    if abs(quadratic) < 1e-3:
        return None
    center = complex(*mean) - complex(*linear) * scale / (2 * quadratic)
    radial = samples @ np.array([1, 1j]) - center
    radius = float(np.abs(radial).mean())
    angles = np.sort(np.angle(radial))
    gaps = np.diff(angles, append=angles[0] + math.tau)
    outward = -np.exp(1j * (angles + gaps / 2)[gaps.argmax()])
    return _Axis(center + radius * outward, 1j * outward, 1 / radius)


def extract_kernels(probabilities: FloatArray, window: Window, thresholds: Thresholds) -> list[Kernel]:
    """Fit a kernel to each connected component of the probability map of `window`."""
    scale = np.array([window.width, window.height]) / probabilities.shape[::-1]
    _, labels, statistics, _ = cv2.connectedComponentsWithStats((probabilities > thresholds.pixel).view(np.uint8))
    areas = statistics[1:, cv2.CC_STAT_AREA]
    component_labels = 1 + np.flatnonzero(areas >= _MIN_COMPONENT_AREA)
    if len(component_labels) > MAX_KERNELS:
        raise ImageError(
            f"{len(component_labels):,} text regions are over the limit of {MAX_KERNELS:,}; split the image"
        )
    kernels = []
    for label in component_labels.tolist():
        left, top, width, height, _ = statistics[label].tolist()
        rows, columns = np.nonzero(labels[top : top + height, left : left + width] == label)
        if probabilities[rows + top, columns + left].mean() >= thresholds.mean:
            centers = np.column_stack([columns + left, rows + top]) + 0.5
            kernels.append(fit_kernel(centers * scale + (window.left, window.top), float(scale.mean())))
    return kernels
