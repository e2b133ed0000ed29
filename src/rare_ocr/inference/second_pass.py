"""Test-time augmentation: further views of a low-confidence crop, for the beam search."""

from collections.abc import Sequence

import numpy as np

from rare_ocr.common.array_types import Pixels
from rare_ocr.common.grouping import group_indices_by_key
from rare_ocr.geometry.polygons import expand_region, is_valid_region, measure_region
from rare_ocr.geometry.transforms import denormalize_points
from rare_ocr.imaging.cropping import rectify_region
from rare_ocr.inference.greedy_pass import GreedyResult
from rare_ocr.model.architecture import Architecture
from rare_ocr.model.onnx_runtime import EncoderOutput, OnnxModelRunner

_RECTIFY_AGAIN_TOKEN_PROBABILITY = 0.6
"""A crop with a token less probable than this is rectified twice, unless the CTC head agrees."""

_RECTIFIED_VIEW_MARGIN = 0.12
"""Added around the predicted text region, as a fraction of its height."""
_RECTIFIED_VIEW_HEIGHT = 48
"""Pixels."""

_REGION_ASPECT_RATIO_FACTOR = 0.75
"""The predicted region is tighter than a typical crop, so its aspect ratio is scaled by this."""
_ASPECT_RATIO_PER_CHARACTER = 0.42
_MAX_WIDENING_FACTOR = 4
"""The estimated aspect ratio is at most this times the crop's, where the crop's counts as at least 2."""
_MIN_REGION_HEIGHT = 1e-3
"""Pixels. Avoids a division by zero where the fiducials collapse."""


def _select_second_pass_width(architecture: Architecture, result: GreedyResult) -> int:
    """The rectified width for the localized text, which exceeds that for the crop if the text is curved or dense."""
    length, height = measure_region(result.fiducials * result.pixels.shape[::-1])
    region_aspect_ratio = _REGION_ASPECT_RATIO_FACTOR * length / max(height, _MIN_REGION_HEIGHT)
    aspect_ratio = max(region_aspect_ratio, _ASPECT_RATIO_PER_CHARACTER * len(result.text))
    aspect_ratio = min(aspect_ratio, _MAX_WIDENING_FACTOR * max(result.aspect_ratio, 2))
    aspect_ratio += architecture.get_max_aspect_ratio(0)  # cancels `width_reduction`
    return max(result.rectified_width, architecture.select_rectified_width(aspect_ratio))


def create_rectified_views(result: GreedyResult) -> list[Pixels]:
    """For a very uncertain reading, the crop rectified along its predicted fiducials; otherwise no view."""
    if result.ctc_agrees or result.min_token_probability >= _RECTIFY_AGAIN_TOKEN_PROBABILITY:
        return []
    control_points = denormalize_points(result.fiducials.astype(float), result.pixels.shape[::-1])
    if not is_valid_region(control_points):
        return []
    control_points = expand_region(control_points, _RECTIFIED_VIEW_MARGIN)
    return [rectify_region(result.pixels, control_points, _RECTIFIED_VIEW_HEIGHT)]


def encode_second_pass_views(
    runner: OnnxModelRunner, results: Sequence[GreedyResult], extra_views: Sequence[list[Pixels]]
) -> list[list[EncoderOutput]]:
    """For each crop, its encoded views at one width, the unchanged crop first.

    `extra_views` holds further images of each crop, in the orientation of the input.
    """
    encoded_views: list[list[EncoderOutput]] = [[] for _ in results]
    widths = (_select_second_pass_width(runner.architecture, result) for result in results)
    for width, indices in group_indices_by_key(widths).items():
        images: list[Pixels] = []
        owner_indices: list[int] = []
        for index in indices:
            result = results[index]
            views = create_rectified_views(result)
            views += [np.rot90(view, -result.quarter_turns).copy() for view in extra_views[index]]
            if result.rectified_width == width:
                encoded_views[index].append(result.encoded_view)
            else:
                views.insert(0, result.pixels)
            images += views
            owner_indices += [index] * len(views)
        if images:
            for index, *arrays in zip(owner_indices, *runner.encode_crops(images, width), strict=True):
                encoded_views[index].append(EncoderOutput(*arrays))
    return encoded_views
