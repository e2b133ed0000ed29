import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator

from rare_ocr.geometry import tps

cases = pytest.mark.parametrize(
    ("count", "squash"), [(4, 1.0), (20, 1.0), (20, tps.DEFAULT_VERTICAL_SCALE), (28, tps.DEFAULT_VERTICAL_SCALE)]
)


@cases
def test_tps_maps_base_points_onto_the_fiducials(count, squash):
    fiducials = np.random.default_rng(0).uniform(-1, 1, (count, 2))
    assert np.allclose(tps.compute_basis(tps.compute_base_points(count), count, squash) @ fiducials, fiducials)


@cases
def test_tps_reproduces_affine_maps(count, squash):
    rng = np.random.default_rng(1)
    for _ in range(20):
        matrix, shift, positions = rng.normal(size=(2, 2)), rng.normal(size=2), rng.uniform(-1.2, 1.2, (50, 2))
        mapped = tps.compute_basis(positions, count, squash) @ (tps.compute_base_points(count) @ matrix + shift)
        assert np.allclose(mapped, positions @ matrix + shift)


@cases
def test_tps_agrees_with_scipy(count, squash):
    fiducials, positions = np.random.default_rng(2).uniform(-1, 1, (count, 2)), tps.compute_pixel_centers(8, 24)
    spline = RBFInterpolator(tps.compute_base_points(count) * (1, squash), fiducials, kernel="thin_plate_spline")
    assert np.allclose(
        tps.compute_basis(positions, count, squash) @ fiducials, spline(positions * (1, squash)), atol=1e-6
    )


def test_tps_vertical_scale_follows_a_half_circle():
    def ring(points):  # text 1 high and 14 long
        radius, angle = 14 / np.pi - points[:, 1:] / 2, points[:, :1] * np.pi / 2
        return np.hstack([radius * np.sin(angle), -radius * np.cos(angle)])

    positions = tps.compute_pixel_centers(16, 48)
    flat, square = (
        np.linalg.norm(
            tps.compute_basis(positions, 20, squash) @ ring(tps.compute_base_points(20)) - ring(positions), axis=1
        ).mean()
        for squash in (tps.DEFAULT_VERTICAL_SCALE, 1.0)
    )
    assert flat < 0.04 < 0.25 < square
