import numpy as np
import pytest

from rare_ocr.detection.selection import find_conflicts, select_candidates


def create_box(left, top, width, height=20):
    return np.array([(0, 0), (width, 0), (width, height), (0, height)], float) + np.array([left, top])


@pytest.mark.parametrize(("scores", "expected"), [([9, 4, 4, 1], [0, 3]), ([7, 4, 4, 1], [1, 2, 3])])
def test_select_candidates_compares_a_line_with_the_sum_of_its_parts(scores, expected):
    boxes = [create_box(0, 0, 200), create_box(0, 0, 100), create_box(95, 0, 105), create_box(0, 15, 200)]
    assert select_candidates(scores, find_conflicts(boxes)) == expected


@pytest.mark.parametrize("seed", range(10))
def test_select_candidates_returns_a_maximal_set_without_conflicts(seed):
    rng = np.random.default_rng(seed)
    conflicts = find_conflicts([create_box(*rng.uniform(10, 120, 3)) for _ in range(25)])
    selected = select_candidates(rng.random(25).tolist(), conflicts)
    assert np.flatnonzero(~conflicts[selected].any(0)).tolist() == selected
