import numpy as np
import pytest

from rare_ocr.detection.resolution import Window, select_initial_windows, select_zoom_window


@pytest.mark.parametrize(
    ("size", "expected"),
    [((100, 40), [2]), ((512, 512), [1]), ((1920, 1080), [0.6, 0.356]), ((12000, 9000), [0.139, 0.049])],
)
def test_select_initial_windows_scales_by_image_size(size, expected):
    assert [window.scale for window in select_initial_windows(*size)] == pytest.approx(expected, abs=1e-3)


def test_select_zoom_window_enlarges_only_small_text():
    whole = Window(0, 0, 1000, 1000, 0.5)
    polygon = np.array([(10, 100), (110, 100), (110, 110), (10, 110)])
    assert select_zoom_window(whole, [polygon], [10]) == Window(0, 80, 130, 50, 2)
    assert select_zoom_window(whole, [polygon * 8], [80]) is None
