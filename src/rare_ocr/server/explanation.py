"""The response of `/explain`."""

import base64
from typing import Any

from rare_ocr.geometry import tps
from rare_ocr.imaging.loading import load_pixels
from rare_ocr.inference import visualization
from rare_ocr.inference.results import Reading


def build_explanation(reading: Reading) -> dict[str, Any]:
    """The reading's record, with its fiducial points, grid, rectified crop and attention unless it failed."""
    record = dict(reading.to_dict())
    trace = reading.trace
    if trace is None or trace.source is None:
        return record
    rectified_image = visualization.render_rectified_image(trace, load_pixels(trace.source))
    column_centers = tps.compute_pixel_centers(1, trace.attention_weights.shape[1])
    attention_weights = trace.attention_weights[trace.get_step_indices() if reading.text else []]
    return record | {
        "fiducials": visualization.compute_fiducial_points(trace).round(1).tolist(),
        "grid": [line.round(1).tolist() for line in visualization.compute_grid_lines(trace)],
        "rectified": "data:image/png;base64," + base64.b64encode(visualization.encode_png(rectified_image)).decode(),
        "columns": trace.map_to_input(column_centers).round(1).tolist(),
        "attention": attention_weights.astype(float).round(3).tolist(),
    }
