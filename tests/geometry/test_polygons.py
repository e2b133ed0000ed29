import numpy as np
import pytest

from rare_ocr import RegionError
from rare_ocr.geometry.polygons import expand_region, find_control_points, measure_region, parse_polygon
from rare_ocr.imaging.cropping import crop_region

RECTANGLE = np.array([(10, 20), (140, 20), (140, 40), (10, 40)], float)


def test_parse_polygon_expands_box_and_keeps_triangle():
    assert parse_polygon([10, 20, 140, 40]).tolist() == RECTANGLE.tolist()
    assert parse_polygon([0, 0, 90, 5, 40, 30]).tolist() == [[0, 0], [90, 5], [40, 30]]


@pytest.mark.parametrize(
    ("region", "message"),
    [
        ([20, 10, 380, 150, 0.9, 0], "YOLO"),
        ([20, 10, 380, 150, 0.9], "YOLO"),
        ([*RECTANGLE.ravel(), 0.8, 2], "YOLO"),
        ((0.02, 0.05, 0.98, 0.95), "normalized"),
        ([(0, 0), (1, 0.1), (1, 1), (0, 0.9)], "normalized"),
    ],
)
def test_crop_region_names_cause_of_invalid_region(region, message):
    with pytest.raises(RegionError, match=message):
        crop_region(np.zeros((160, 400), np.uint8), region)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [2, 1, 0, 3], [0, 1, 3, 2]])
def test_find_control_points_follows_long_sides(order):
    top, bottom = find_control_points(RECTANGLE[order]).reshape(2, -1, 2)
    assert np.allclose(top, np.linspace((10, 20), (140, 20), 14))
    assert np.allclose(bottom, np.linspace((10, 40), (140, 40), 14))


def test_expand_region_adds_margin_on_all_sides():
    control_points = find_control_points(RECTANGLE)
    assert measure_region(control_points) == pytest.approx((130, 20))
    assert measure_region(expand_region(control_points, 0.1)) == pytest.approx((134, 24))
