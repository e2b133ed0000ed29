import math

import numpy as np
import pytest

from rare_ocr import ImageError
from rare_ocr.detection.joining import join_kernels
from rare_ocr.detection.kernels import STANDARD_THRESHOLDS, WEAK_THRESHOLDS, extract_kernels, fit_kernel
from rare_ocr.detection.resolution import Window
from tests.helpers.photos import sample_arc_pixels


def test_extract_kernels_unclips_and_maps_to_the_image():
    probabilities = np.zeros((64, 128), np.float32)
    probabilities[20:30, 10:100] = 0.9
    (kernel,) = extract_kernels(probabilities, Window(1000, 500, 256, 128, 0.5), STANDARD_THRESHOLDS)
    polygon = kernel.compute_polygon()
    margin = 1.6 * 180 * 20 / 400
    assert len(polygon) == 4
    assert polygon.min(0) == pytest.approx([1020 - margin, 540 - margin])
    assert polygon.max(0) == pytest.approx([1200 + margin, 560 + margin])


def test_extract_kernels_finds_a_faint_line_only_at_weak_thresholds():
    probabilities = np.zeros((32, 64), np.float32)
    probabilities[10:16, 10:50] = 0.35
    window = Window(0, 0, 64, 32, 1)
    assert extract_kernels(probabilities, window, STANDARD_THRESHOLDS) == []
    assert [kernel.length for kernel in extract_kernels(probabilities, window, WEAK_THRESHOLDS)] == [40]


def test_extract_kernels_rejects_too_many_regions():
    probabilities = np.tile(np.pad(np.ones((3, 3), np.float32), (0, 1)), (60, 60))
    with pytest.raises(ImageError, match="3,600 text regions are over the limit of 3,000"):
        extract_kernels(probabilities, Window(0, 0, 240, 240, 1), STANDARD_THRESHOLDS)


@pytest.mark.parametrize("seed", range(12))
def test_fit_kernel_follows_any_arc(seed):
    radius, start_angle, arc_angle = np.random.default_rng(seed).uniform((60, 0, 1), (180, math.tau, 6))
    kernel = fit_kernel(sample_arc_pixels(radius, start_angle, start_angle + arc_angle), 1)
    inner_radii, outer_radii = np.sort(np.linalg.norm(kernel.compute_polygon() - 200, axis=1)).reshape(2, -1)
    assert kernel.length == pytest.approx(radius * arc_angle, abs=3)
    assert inner_radii == pytest.approx(radius - kernel.text_height / 2, abs=2)
    assert outer_radii == pytest.approx(radius + kernel.text_height / 2, abs=2)


def test_join_kernels_joins_an_arc_but_not_its_parallel_neighbor():
    arcs = [(150, 0, 0.6), (150, 0.7, 1.3), (150, 1.4, 2), (125, 0.7, 1.3), (150, 4, 5)]
    (joined,) = join_kernels([fit_kernel(sample_arc_pixels(*arc), 1) for arc in arcs])
    assert joined.length == pytest.approx(300, abs=3)
    assert joined.thickness == pytest.approx(8, abs=0.5)
