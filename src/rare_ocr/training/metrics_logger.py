"""A run's metrics: scalars in `metrics.jsonl` and TensorBoard, and images of the fiducials in TensorBoard."""

import json
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from rare_ocr.common.array_types import Pixels
from rare_ocr.geometry.transforms import denormalize_points
from rare_ocr.training.data.batches import Batch
from rare_ocr.training.network import RareNetwork

METRICS_FILENAME = "metrics.jsonl"

_IMAGE_COUNT = 16
_TRUE_COLOR = (0, 200, 0)
_PREDICTED_COLOR = (255, 0, 0)


def _render_fiducials(image: Pixels, fiducials: Tensor, color: tuple[int, int, int]) -> None:
    height, width = image.shape[:2]
    pixel_coordinates = denormalize_points(fiducials.numpy(), (width, height))
    for x, y in pixel_coordinates.round().astype(int).tolist():
        cv2.circle(image, (x, y), 1, color, cv2.FILLED)


class MetricsLogger:
    def __init__(self, output_directory: Path, start_step: int) -> None:
        self._path = output_directory / METRICS_FILENAME
        self._writer = SummaryWriter(output_directory / "tensorboard", purge_step=start_step + 1)

    def log_scalars(self, step: int, kind: str, scalars: dict[str, float]) -> None:
        record = {"step": step, "kind": kind} | {name: round(value, 5) for name, value in scalars.items()}
        with self._path.open("a", encoding="utf-8") as file:
            print(json.dumps(record), file=file)
        for name, value in scalars.items():
            self._writer.add_scalar(f"{kind}/{name}", value, step)

    def log_fiducial_images(self, step: int, network: RareNetwork, batch: Batch) -> None:
        """Log crops with their predicted fiducials in red, and the true ones, where known, in green."""
        rows = list(range(0, len(batch), max(1, len(batch) // _IMAGE_COUNT)))
        basis = network.get_grid_basis(batch.width)
        network.eval()
        with torch.no_grad():
            predictions = network.encode_crops(batch.crops[rows].to(basis.device), basis).fiducials.cpu()
        network.train()
        images = []
        for row, predicted_fiducials in zip(rows, predictions, strict=True):
            image = cv2.cvtColor(batch.crops[row].numpy(), cv2.COLOR_GRAY2RGB)
            if batch.has_geometry[row]:
                _render_fiducials(image, batch.fiducials[row], _TRUE_COLOR)
            _render_fiducials(image, predicted_fiducials, _PREDICTED_COLOR)
            images.append(image)
        self._writer.add_images("points", np.array(images), step, dataformats="NHWC")

    def close(self) -> None:
        self._writer.close()
