"""From a polygon around text, in any vertex order, to TPS control points along the text's two long sides.

Control points have shape (count, 2): the top side, then the bottom side, both from the same end.
"""

import itertools
import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from rare_ocr.common.array_types import FloatArray, Points
from rare_ocr.common.errors import RegionError

Polygon = tuple[tuple[float, float], ...]

RegionLike = ArrayLike
"""A box as (left, top, right, bottom) or two corners; or a polygon as points, or as alternating x and y."""

MAX_POINTS = 10_000
MAX_COORDINATE = 1_000_000

_CONTROL_POINTS_PER_SIDE = 14
_MAX_CORNER_CANDIDATES = 8
_CORNER_RADIUS = 0.5
"""The arc length over which a vertex's turning angle is measured, in text heights."""
_MIN_CORNER_DISTANCE = 0.7
"""The arc length between two corner candidates, in corner radii."""

_CROSS_SECTION_COUNT = 6
"""The positions at which the distance between the sides is measured."""
_THICKNESS_DEVIATION_WEIGHT = 2.5
_AREA_ERROR_WEIGHT = 6

_MIN_REGION_LENGTH = 0.1
_MAX_REGION_LENGTH = 25_000
_MAX_THICKNESS_TO_LENGTH = 100
_MAX_LENGTH_TO_THICKNESS = 200


class RegionSize(NamedTuple):
    length: float
    """The length of the center line."""
    thickness: float
    """The mean distance between the sides."""


class _Contour(NamedTuple):
    """A polygon traversed twice, so that a side can pass the first vertex. Points are complex numbers."""

    vertices: NDArray[np.complex128]  # (2 * vertex count + 1,)
    arc_lengths: FloatArray  # (2 * vertex count + 1,)

    def interpolate_points(self, arc_lengths: FloatArray) -> NDArray[np.complex128]:
        return np.interp(arc_lengths, self.arc_lengths, self.vertices)


def parse_polygon(region: RegionLike) -> Points:
    """Validate a region, and return its vertices. Shape (count, 2), with a count of at least 3."""
    try:
        values = np.asarray(region, float)
    except (TypeError, ValueError, OverflowError) as error:
        raise RegionError(f"a region must be a box or a list of (x, y) points: {error}") from error
    if values.ndim == 1 and _is_detector_row(values):
        raise RegionError(
            f"the region's {values.size} numbers look like a detector's row with a score or class, as YOLO writes it; "
            "pass only (left, top, right, bottom), or a list of (x, y) points"
        )
    if values.size % 2 or (values.ndim > 1 and values.shape[-1] != 2):
        raise RegionError(f"a region must be a box or a list of (x, y) points, got shape {values.shape}")
    points = values.reshape(-1, 2)
    if not 2 <= len(points) <= MAX_POINTS:
        raise RegionError(f"a region must have 2 to {MAX_POINTS:,} points, got {len(points):,}")
    if not np.abs(points).max() <= MAX_COORDINATE:
        raise RegionError(f"a region's coordinates must be numbers within ±{MAX_COORDINATE:,}")
    if len(points) == 2:
        left, top, right, bottom = points.ravel().tolist()
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    return points


def _is_detector_row(values: FloatArray) -> bool:
    """Whether flat `values` are a box or a quadrilateral with extra columns, such as a score and a class."""
    match values.size:
        case 5 | 7 | 9:
            return True
        case 6:  # otherwise a triangle
            return any(0 < value <= 1 for value in values[4:].tolist())
        case 10:  # otherwise a pentagon
            extra_values = values[8:].tolist()
            return any(0 < value < 1 for value in extra_values) and any(value.is_integer() for value in extra_values)
    return False


@cache
def _enumerate_corner_choices(count: int) -> NDArray[np.intp]:
    """Each choice of top start, top end, bottom end and bottom start among `count` candidates. Shape (choices, 4)."""
    choices = np.array(list(itertools.combinations(range(count), 4)))
    rotated_choices = np.column_stack([choices[:, 1:], choices[:, 0] + count])
    return np.concatenate([choices, rotated_choices])


@cache
def _build_side_interpolation(count: int) -> FloatArray:
    """The matrix from four corners' arc lengths to `count` evenly spaced ones on the top side, then the bottom."""
    fractions = np.linspace(0, 1, count)
    zeros = np.zeros(count)
    return np.block([[1 - fractions, zeros], [fractions, zeros], [zeros, fractions], [zeros, 1 - fractions]])


def _normalize_polygon(points: Points) -> tuple[list[complex], float]:
    """The distinct vertices, clockwise from the leftmost one, and the area."""
    corners = points.astype(np.float32)
    if len(points) == 4 and not cv2.isContourConvex(corners):  # the corners were listed in row-major order
        corners = cv2.convexHull(corners)[:, 0]
    signed_area = cv2.contourArea(corners, oriented=True)
    if abs(signed_area) < 1:
        raise RegionError("the region has no area")
    vertices = list(dict.fromkeys(complex(x, y) for x, y in corners.tolist()))
    if len(vertices) < 4:
        return _normalize_polygon(cv2.boxPoints(cv2.minAreaRect(corners)))
    if signed_area < 0:
        vertices.reverse()
    start = min(range(len(vertices)), key=lambda index: (vertices[index].real, vertices[index].imag))
    return vertices[start:] + vertices[:start], abs(signed_area)


def _build_contour(vertices: list[complex]) -> _Contour:
    repeated_vertices = np.array([*vertices, *vertices, vertices[0]])
    edge_lengths = np.abs(repeated_vertices[1:] - repeated_vertices[:-1])
    return _Contour(repeated_vertices, np.concatenate([[0], edge_lengths.cumsum()]))


def _find_corner_candidates(contour: _Contour, thickness: float) -> list[int]:
    """The indices of the vertices with the largest turning angles, after non-maximum suppression."""
    vertex_count = len(contour.vertices) // 2
    if vertex_count <= _MAX_CORNER_CANDIDATES:
        return list(range(vertex_count))
    vertices = contour.vertices[:vertex_count]
    arc_lengths = contour.arc_lengths[:vertex_count]
    perimeter = contour.arc_lengths[vertex_count]
    radius = _CORNER_RADIUS * thickness
    incoming = vertices - contour.interpolate_points(arc_lengths + (perimeter - radius))
    outgoing = contour.interpolate_points(arc_lengths + radius) - vertices
    turning_angles = np.angle(outgoing * incoming.conj())
    min_distance = _MIN_CORNER_DISTANCE * radius
    selected_indices: list[int] = []
    for index in np.argsort(-turning_angles).tolist():
        distances = (abs(arc_lengths[index] - arc_lengths[other]) for other in selected_indices)
        if all(min_distance < distance < perimeter - min_distance for distance in distances):
            selected_indices.append(index)
            if len(selected_indices) == _MAX_CORNER_CANDIDATES:
                break
    if len(selected_indices) < 4:
        return list(range(0, vertex_count, vertex_count // 4))
    return sorted(selected_indices)


def _compute_corner_costs(contour: _Contour, corners: FloatArray, area: float, thickness: float) -> FloatArray:
    """For each row of `corners`: low if its sides are close, parallel, and enclose the polygon's whole `area`."""
    sides = contour.interpolate_points(corners.dot(_build_side_interpolation(_CROSS_SECTION_COUNT)))
    top = sides[:, :_CROSS_SECTION_COUNT]
    bottom = sides[:, _CROSS_SECTION_COUNT:]
    distances = np.abs(top - bottom)
    mean_distances = distances.sum(1) / _CROSS_SECTION_COUNT
    deviations = np.abs(distances - mean_distances[:, None]).sum(1)
    thickness_costs = (mean_distances + _THICKNESS_DEVIATION_WEIGHT / _CROSS_SECTION_COUNT * deviations) / thickness
    # A quadrilateral's area is half the cross product of its diagonals.
    enclosed_areas = np.vecdot(bottom[:, 1:] - top[:, :-1], bottom[:, :-1] - top[:, 1:]).imag / 2
    return thickness_costs + _AREA_ERROR_WEIGHT * np.abs(1 - enclosed_areas / area)


def find_control_points(points: Points) -> Points:
    """Split a polygon into two sides at the four corners of lowest cost. The reading direction is undetermined."""
    vertices, area = _normalize_polygon(points)
    contour = _build_contour(vertices)
    thickness = 2 * area / contour.arc_lengths[len(vertices)]
    candidates = _find_corner_candidates(contour, thickness)
    candidate_arc_lengths = contour.arc_lengths[candidates + [index + len(vertices) for index in candidates]]
    corners = candidate_arc_lengths[_enumerate_corner_choices(len(candidates))]  # (choices, 4)
    best_corners = corners[_compute_corner_costs(contour, corners, area, thickness).argmin()]
    control_points = contour.interpolate_points(best_corners.dot(_build_side_interpolation(_CONTROL_POINTS_PER_SIDE)))
    return control_points.view(np.float64).reshape(-1, 2)


def measure_region(control_points: Points) -> RegionSize:
    top = control_points[: len(control_points) // 2]
    bottom = control_points[len(control_points) // 2 :]
    length = sum(itertools.starmap(math.dist, itertools.pairwise((top + bottom).tolist()))) / 2
    thickness = sum(map(math.dist, top.tolist(), bottom.tolist(), strict=True)) / len(top)
    return RegionSize(length, thickness)


def is_valid_region(control_points: Points) -> bool:
    """False for degenerate points, which the localization network may predict for an image without text."""
    length, thickness = measure_region(control_points)
    min_length = max(thickness / _MAX_THICKNESS_TO_LENGTH, _MIN_REGION_LENGTH)
    max_length = min(_MAX_LENGTH_TO_THICKNESS * thickness, _MAX_REGION_LENGTH)
    return min_length < length < max_length


def expand_region(control_points: Points, margin: float) -> Points:
    """Add `margin` times the region's thickness on all four sides."""
    length, thickness = measure_region(control_points)
    sides = control_points.reshape(2, -1, 2)
    sides = sides + margin * (sides - sides[::-1])
    # Each point moves along its side in proportion to its distance from the center, so the spacing stays even.
    count = sides.shape[1]
    edges = sides[:, 1:] - sides[:, :-1]
    tangents = np.concatenate([edges[:, : count // 2], edges[:, count // 2 - 1 :]], axis=1)
    shifts = (np.arange(count) * 2 - (count - 1)) * (margin * thickness / max(length, thickness))
    return (sides + tangents * shifts[:, None]).reshape(-1, 2)
