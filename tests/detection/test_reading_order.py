import numpy as np
import pytest

from rare_ocr.detection.reading_order import LinePosition, group_into_rows


@pytest.mark.parametrize("seed", range(20))
def test_group_into_rows_is_invariant_to_rotation_perspective_and_input_order(seed):
    rng = np.random.default_rng(seed)
    rotation = np.exp(1j * rng.uniform(-np.pi, np.pi))
    slope_per_row = rng.uniform(-0.005, 0.005)
    lines = []
    for row in range(20):
        for left, width in [(0, 220), (300, 40), (420, 70)]:
            xs = np.array([left, left + width / 2, left + width])
            ys = 26 * row + xs * slope_per_row * (row - 10) + rng.normal(0, 0.5, 3)
            lines.append(LinePosition(*((xs + 1j * ys) * rotation), height=22))
    order = rng.permutation(60)
    rows = group_into_rows([lines[index] for index in order])
    assert [order[row].tolist() for row in rows] == np.arange(60).reshape(20, 3).tolist()


def test_group_into_rows_keeps_small_lines_beside_a_large_one_apart():
    lines = [LinePosition(200 + y, 250 + y, 300 + y, 20) for y in (60j, 20j)]
    assert group_into_rows([*lines, LinePosition(40j, 80 + 40j, 160 + 40j, 80)]) == [[1], [2], [0]]
