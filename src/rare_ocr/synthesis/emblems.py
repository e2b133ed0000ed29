"""Coats of arms, seals, flags and logos: shapes that stand among characters and are not text."""

from random import Random

import cv2
import numpy as np

from rare_ocr.common.array_types import Pixels
from rare_ocr.synthesis.sampling import sample_option

_SHIELD = np.array([(0, 0), (1, 0), (1, 0.55), (0.8, 0.85), (0.5, 1), (0.2, 0.85), (0, 0.55)])
_RECTANGLE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def _sample_outline(rng: Random) -> Pixels:
    """A polygon in the unit square."""
    shape = sample_option({"shield": 35, "rectangle": 15, "disk": 25, "irregular": 25}, rng)
    if shape in ("shield", "rectangle"):
        return _SHIELD if shape == "shield" else _RECTANGLE
    radii = np.array([0.5] * 14 if shape == "disk" else [rng.uniform(0.2, 0.55) for _ in range(rng.randint(6, 14))])
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    return 0.5 + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1)


def _sample_fill(height: int, width: int, rng: Random) -> Pixels:
    fill = np.full((height, width), rng.randint(70, 240), np.uint8)
    pattern = sample_option({"cross": 25, "stripes": 20, "noise": 40, "solid": 15}, rng)
    if pattern == "cross":
        gray = rng.randint(0, 60)
        cv2.line(fill, (width // 2, 2), (width // 2, height - 4), gray, rng.randint(1, 2))
        for y in rng.sample(range(2, max(4, height * 2 // 3)), rng.randint(1, 2)):
            cv2.line(fill, (2, y), (width - 3, y), gray, rng.randint(1, 2))
    elif pattern == "stripes":
        for stripe in np.array_split(fill, 3, axis=rng.choice((0, 0, 1))):
            stripe[:] = rng.randint(0, 230)
    elif pattern == "noise":
        cell_count = rng.randint(3, 8)
        noise = np.frombuffer(rng.randbytes(cell_count**2), np.uint8).reshape(cell_count, cell_count)
        weight = rng.uniform(0.3, 0.9)
        fill = cv2.addWeighted(fill, 1 - weight, cv2.resize(noise, (width, height)), weight, 0)
    return fill


def draw_emblem(canvas: Pixels, center: tuple[float, float], size: tuple[float, float], rng: Random) -> None:
    """Add an emblem of `size` (width, height), unless it would leave the canvas."""
    width, height = (max(4, round(side)) for side in size)
    shape = np.zeros((height, width), np.uint8)
    cv2.fillPoly(shape, [(_sample_outline(rng) * (width - 1, height - 1)).round().astype(np.int32)], 255)
    x = round(center[0] - width / 2)
    y = round(center[1] - height / 2)
    target = canvas[y : y + height, x : x + width]
    if target.shape == shape.shape:
        np.maximum(target, np.minimum(shape, _sample_fill(height, width, rng)), out=target)
