"""Choosing among overlapping candidate outlines of the same text."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from rare_ocr.common.array_types import BoolArray, Points

_MAX_OVERLAP = 0.25
"""Two outlines conflict if more than this fraction of one's centerline lies inside the other."""
_CENTERLINE_POINT_COUNT = 16


def find_conflicts(polygons: Sequence[Points]) -> BoolArray:
    """A symmetric matrix of the pairs that cover the same text. Each polygon lists one long side, then the other."""
    minima = np.array([polygon.min(0) for polygon in polygons]).reshape(-1, 2)
    maxima = np.array([polygon.max(0) for polygon in polygons]).reshape(-1, 2)
    contours = [polygon.astype(np.float32) for polygon in polygons]
    conflicts = np.zeros((len(polygons), len(polygons)), bool)
    for index, polygon in enumerate(polygons):
        centerline = _sample_centerline(polygon)
        is_near = (minima <= centerline.max(0)).all(1) & (maxima >= centerline.min(0)).all(1)
        is_near[index] = False
        for other in np.flatnonzero(is_near):
            inside_count = sum(
                cv2.pointPolygonTest(contours[other], point, measureDist=False) > 0 for point in centerline.tolist()
            )
            conflicts[index, other] = inside_count > _MAX_OVERLAP * len(centerline)
    return conflicts | conflicts.T


def select_candidates(scores: Sequence[float], conflicts: BoolArray) -> list[int]:
    """The indices of conflict-free candidates with a high total score. Of equal scores, the earlier one wins.

    Greedy selection favors one long outline, so each selected one is then replaced by its parts if they score more.
    """
    ranking = sorted(range(len(scores)), key=lambda index: -scores[index])
    selected = _select_greedily(ranking, conflicts)
    for index in selected.copy():
        others = [other for other in selected if other != index]
        rivals = [rival for rival in np.flatnonzero(conflicts[index]).tolist() if not conflicts[rival, others].any()]
        parts = _select_greedily(sorted(rivals, key=lambda rival: -scores[rival]), conflicts)
        if sum(scores[part] for part in parts) > scores[index]:
            selected = others + parts
    return sorted(selected)


def _select_greedily(ranking: Iterable[int], conflicts: BoolArray) -> list[int]:
    selected = []
    is_blocked = np.zeros(len(conflicts), bool)
    for index in ranking:
        if not is_blocked[index]:
            selected.append(index)
            is_blocked |= conflicts[index]
    return selected


def _sample_centerline(polygon: Points) -> Points:
    side_length = len(polygon) // 2
    vertices = (polygon[:side_length] + polygon[: side_length - 1 : -1]) / 2
    positions = (np.arange(_CENTERLINE_POINT_COUNT) + 0.5) / _CENTERLINE_POINT_COUNT * (side_length - 1)
    return np.column_stack([np.interp(positions, np.arange(side_length), axis) for axis in vertices.T])
