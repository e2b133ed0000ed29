"""The thin-plate spline (TPS), which maps positions in the rectified image to positions in the input.

Both are in normalized coordinates. The spline is linear in the fiducial points, so for fixed positions it is one
constant matrix, the basis, times those points. C, C′, K, U and Δ are the symbols of the RARE paper.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rare_ocr.common.array_types import Points
from rare_ocr.geometry.transforms import normalize_points

DEFAULT_VERTICAL_SCALE = 0.125
"""The factor on vertical distances inside U. The paper's is 1, as if the text were square; the center line of a
half circle of text then deviates by a third of the text's height. At 1/8 it deviates by a thirtieth."""

_AFFINE_TERM_COUNT = 3
_MAX_POSITIONS_PER_PRODUCT = 400
"""BLAS runs a larger product on its own threads, which then busy-wait for a tenth of a second."""


def compute_base_points(count: int) -> Points:
    """C′: `count` / 2 evenly spaced points on the top edge, then as many on the bottom edge. Shape (count, 2)."""
    x = np.tile(np.linspace(-1.0, 1.0, count // 2), 2)
    y = np.repeat([-1.0, 1.0], count // 2)
    return np.stack([x, y], axis=1)


def _compute_kernel_features(positions: Points, base_points: Points, vertical_scale: float) -> Points:
    """[1, x′, y′, U(d₁), …, U(d_K)] for each position, with U(d) = d² ln d²."""
    x_offsets = positions[:, :1] - base_points[:, 0]
    y_offsets = (positions[:, 1:] - base_points[:, 1]) * vertical_scale
    squared_distances = np.square(x_offsets) + np.square(y_offsets)
    radial_terms = squared_distances * np.log(np.where(squared_distances > 0, squared_distances, 1.0))
    return np.concatenate([np.ones((len(positions), 1)), positions, radial_terms], axis=1)


@lru_cache(maxsize=32)
def _solve_system(count: int, vertical_scale: float) -> tuple[Points, Points]:
    """C′, and the first K columns of Δ⁻¹. The other three are only multiplied by zeros."""
    base_points = compute_base_points(count)
    delta = np.zeros((count + _AFFINE_TERM_COUNT, count + _AFFINE_TERM_COUNT))
    delta[:count] = _compute_kernel_features(base_points, base_points, vertical_scale)
    delta[count:, _AFFINE_TERM_COUNT:] = delta[:count, :_AFFINE_TERM_COUNT].T
    return base_points, np.linalg.inv(delta)[:, :count]


def compute_basis(positions: Points, count: int, vertical_scale: float = DEFAULT_VERTICAL_SCALE) -> Points:
    """The (positions, count) matrix whose product with the fiducial points C is the sampling grid."""
    base_points, inverse = _solve_system(count, vertical_scale)
    return _compute_kernel_features(positions, base_points, vertical_scale) @ inverse


def _build_lattice(x_values: Points, y_values: Points) -> Points:
    """Every (x, y) pair, in row-major order."""
    return np.stack(np.meshgrid(x_values, y_values), axis=-1).reshape(-1, 2)


def compute_pixel_centers(height: int, width: int) -> Points:
    """The normalized coordinates of an image's pixels, in row-major order. Shape (height * width, 2)."""
    centers = _build_lattice(np.arange(width) + 0.5, np.arange(height) + 0.5)
    return normalize_points(centers, (width, height))


@lru_cache(maxsize=64)
def compute_grid_basis(
    height: int, width: int, count: int, vertical_scale: float = DEFAULT_VERTICAL_SCALE
) -> NDArray[np.float32]:
    """The basis of every pixel of a rectified image. Shape (height, width, count)."""
    chunks = np.array_split(compute_pixel_centers(height, width), 1 + height * width // _MAX_POSITIONS_PER_PRODUCT)
    basis = np.concatenate([compute_basis(chunk, count, vertical_scale) for chunk in chunks], dtype=np.float32)
    return basis.reshape(height, width, count)


@lru_cache(maxsize=8)
def compute_lattice_basis(row_count: int, column_count: int, count: int) -> NDArray[np.float32]:
    """The basis of a lattice that spans the image from edge to edge. Shape (row_count * column_count, count)."""
    lattice = _build_lattice(np.linspace(-1, 1, column_count), np.linspace(-1, 1, row_count))
    return compute_basis(lattice, count).astype(np.float32)
