"""From a text mask to a sample: warp, crop, composite and degrade, with the geometry carried along."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import cv2
import numpy as np

from rare_ocr.common.array_types import Points
from rare_ocr.geometry.tps import compute_base_points
from rare_ocr.geometry.transforms import denormalize_points
from rare_ocr.synthesis.compositor import Compositor
from rare_ocr.synthesis.degradations import apply_degradations
from rare_ocr.synthesis.glyphs import CAP_HEIGHT
from rare_ocr.synthesis.sample import Sample
from rare_ocr.synthesis.sampling import sample_option
from rare_ocr.synthesis.text_mask import TextMask
from rare_ocr.synthesis.warp import Warp, WarpParameters


def _get_corners(boxes: Points) -> Points:
    return boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2)


def _sample_margins(text_mask: TextMask, rng: Random, *, allow_truncation: bool) -> list[float]:
    """Left, top, right and bottom, in pixels: mostly tight, at times loose, or with a wide blank on one side."""
    height = max(text_mask.bounds[3] - text_mask.bounds[1], CAP_HEIGHT)
    (max_margin,) = rng.choices((0.1, 0.25, 0.55, 0.55 if text_mask.has_neighbors else 1.1), (40, 32, 24, 4))
    margins = [height * rng.uniform(-0.05 if allow_truncation else 0.0, max_margin) for _ in range(4)]
    variant = sample_option({"none": 87, "blank_side": 2, "cut_end": 7, "cut_edge": 4}, rng)
    if variant == "blank_side" and not text_mask.has_neighbors:
        margins[rng.choice((0, 2, 2))] += rng.uniform(1, 4) * height
    elif variant == "cut_end" and allow_truncation:
        side = rng.choice((0, 2, 2))
        left, _, right, _ = text_mask.boxes[-1 if side else 0]
        margins[side] = -float(right - left) * rng.uniform(0.1, 0.35)
    elif variant == "cut_edge" and allow_truncation:
        margins[rng.choice((1, 3))] = -CAP_HEIGHT * rng.uniform(0.05, 0.2)
    return margins


def _compute_window(points: Points, margins: Sequence[float]) -> tuple[tuple[float, float], tuple[int, int]]:
    """The upper left corner and the size of a crop around `points`."""
    left, top = points.min(axis=0).tolist()
    right, bottom = points.max(axis=0).tolist()
    padding = max(0.0, 0.7 * CAP_HEIGHT - (bottom - top)) / 2
    min_margin = -0.1 * (right - left)
    left -= max(margins[0], min_margin)
    top -= margins[1] + padding
    width = round(right + max(margins[2], min_margin) - left)
    height = round(bottom + margins[3] + padding - top)
    return (left, top), (max(4, width), max(4, height))


class CropRenderer:
    def __init__(self, background_paths: Sequence[Path], fiducial_count: int) -> None:
        self.compositor = Compositor(background_paths)
        self._unit_fiducials = denormalize_points(compute_base_points(fiducial_count).astype(np.float32), np.float32(1))

    def _compute_fiducials(self, text_mask: TextMask) -> Points:
        left, top, right, bottom = text_mask.bounds
        size = np.array([right - left, bottom - top], np.float32)
        # The localizer's error grows with the length of the text, and so must the margin that absorbs it.
        margins = np.array([max(0.18 * size[1], 0.03 * size[0]), 0.1 * size[1]], np.float32)
        return self._unit_fiducials * (size + 2 * margins) + (np.array([left, top], np.float32) - margins)

    def render_sample(
        self,
        text: str,
        text_mask: TextMask,
        warp_parameters: WarpParameters,
        rng: Random,
        severity: float,
        *,
        allow_effects: bool = True,
        allow_truncation: bool = True,
    ) -> Sample:
        """`severity` scales the probability of each degradation.

        Without `allow_effects` the text has no outline, shadow or occlusion. Without `allow_truncation` the crop
        never cuts into a glyph, which could remove an accent.
        """
        warp = Warp(warp_parameters, text_mask.bounds)
        fiducials = warp.transform_points(self._compute_fiducials(text_mask))
        corners = warp.transform_points(_get_corners(text_mask.boxes))
        visible = (
            warp.transform_points(_get_corners(np.array([text_mask.visible_box], np.float32)))
            if text_mask.visible_box
            else corners
        )
        origin, size = _compute_window(visible, _sample_margins(text_mask, rng, allow_truncation=allow_truncation))
        points = np.concatenate([fiducials, corners]) - np.array(origin, np.float32)
        mask = warp.transform_image(text_mask.mask, origin, size, cv2.BORDER_CONSTANT)
        if allow_effects:
            scene, has_effects = self.compositor.composite_text(mask, rng)
        else:
            scene, has_effects = mask.astype(np.float32) * (1 / 255), False
            if rng.random() < severity:
                scene += self.compositor.sample_texture(rng, mask.shape) * rng.uniform(0.02, 0.12)
        if rng.random() < severity * (0.4 if abs(warp_parameters.arc) + abs(warp_parameters.rotation) > 0.3 else 0.1):
            self.compositor.draw_surroundings(scene, points[: len(fiducials)], rng)
        pixels = apply_degradations(
            scene, CAP_HEIGHT * min(1.0, warp_parameters.stretch), rng, severity * (0.6 if has_effects else 1.0)
        )
        points = points * (2 / np.array(size, np.float32)) - 1
        boxes = points[len(fiducials) :].reshape(-1, 4, 2)
        return Sample(pixels, text, points[: len(fiducials)], boxes if len(boxes) == len(text) else None)
