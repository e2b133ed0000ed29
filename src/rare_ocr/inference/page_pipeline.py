"""From a whole photo to a `Page`."""

import os
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from rare_ocr.common.array_types import Pixels, Points
from rare_ocr.common.errors import RareError
from rare_ocr.decoding.options import DecodingOptions
from rare_ocr.detection.dbnet import DBNet, find_default_detector
from rare_ocr.detection.reading_order import LinePosition, group_into_rows
from rare_ocr.detection.selection import find_conflicts, select_candidates
from rare_ocr.geometry.polygons import RegionLike
from rare_ocr.inference.batch_executor import BatchExecutor, create_region_tasks
from rare_ocr.inference.line_search import LineSearch, is_legible, score_reading
from rare_ocr.inference.page import Page
from rare_ocr.inference.results import Reading
from rare_ocr.inference.trace import DecodingTrace
from rare_ocr.model.onnx_runtime import Device

Detector = str | os.PathLike[str] | Callable[[Pixels], Iterable[RegionLike] | None] | None
"""A DBNet file in ONNX format, a function from RGB pixels to regions, or None for the default detector."""

_UNCONSTRAINED_SCORE_WEIGHT = 0.01
"""Under a constraint, the unconstrained score only decides among outlines that do not match."""
_POSITION_PROBES = np.array([(-1.0, 0.0), (0.0, 0.0), (1.0, 0.0), (0.0, -1.0), (0.0, 1.0)])


class PagePipeline:
    """Detects and reads text lines. Each detector file is loaded on first use. Safe to share between threads."""

    def __init__(self, executor: BatchExecutor, device: Device) -> None:
        self._executor = executor
        self._device = device
        self._networks: dict[Path | None, DBNet] = {}
        self._lock = threading.Lock()

    def load_network(self, path: str | os.PathLike[str] | None) -> DBNet:
        """Return the DBNet in `path`, or the default one. Raises `ModelError` if it is missing or invalid."""
        key = None if path is None else Path(path).absolute()
        with self._lock:
            if key not in self._networks:
                self._networks[key] = DBNet(key or find_default_detector(), self._device, self._executor.thread_count)
            return self._networks[key]

    def read_page(self, photo: Pixels, options: DecodingOptions, detector: Detector = None) -> Page:
        if callable(detector):
            regions = detector(np.dstack([photo] * 3) if photo.ndim == 2 else photo.copy())
            readings = self._read_regions(photo, options, [] if regions is None else regions)
            accepted = [reading for reading in readings if reading.text != ""]
            rejected = [reading for reading in readings if reading.text == ""]
        elif isinstance(detector, str | os.PathLike | None):
            accepted, rejected = self._find_lines(photo, options, self.load_network(detector))
        else:
            raise RareError(f"detector must be a path, a callable or None, got {type(detector).__name__}")
        return Page(_arrange_rows(accepted), tuple(replace(reading, region=None) for reading in rejected), photo)

    def _read_regions(self, photo: Pixels, options: DecodingOptions, regions: Iterable[RegionLike]) -> list[Reading]:
        return list(self._executor.run_tasks(create_region_tasks(photo, regions, options)))

    def _find_lines(
        self, photo: Pixels, options: DecodingOptions, network: DBNet
    ) -> tuple[list[Reading], list[Reading]]:
        """The accepted and the rejected lines."""
        candidates = LineSearch(network, photo, partial(self._read_regions, photo, DecodingOptions())).find_candidates()
        polygons: list[Points] = [candidate.polygon for candidate in candidates]
        readings = [candidate.reading for candidate in candidates]
        scores = [score_reading(reading) for reading in readings]
        if options != DecodingOptions():
            readings = self._read_regions(photo, options, polygons)
        if options.constraint is not None:
            scores = [
                score_reading(reading) + _UNCONSTRAINED_SCORE_WEIGHT * score
                for reading, score in zip(readings, scores, strict=True)
            ]
        accepted = []
        rejected = []
        for index in select_candidates(scores, find_conflicts(polygons)):
            if is_legible(candidates[index].reading) or is_legible(readings[index]):
                accepted.append(readings[index])
            else:
                rejected.append(readings[index])
        return accepted, rejected


def _locate_line(trace: DecodingTrace) -> LinePosition:
    """In the direction in which the text was read, so that a sideways or upside-down page keeps its order."""
    start, middle, end, top, bottom = (trace.transform.map_to_input(_POSITION_PROBES) @ np.array([1, 1j])).tolist()
    return LinePosition(start, middle, end, abs(bottom - top))


def _arrange_rows(readings: list[Reading]) -> tuple[tuple[Reading, ...], ...]:
    """Group and number the readings. Failures have no position, and come last."""
    located = [reading for reading in readings if reading.trace]
    positions = [_locate_line(reading.trace) for reading in readings if reading.trace]
    rows = [[located[index] for index in row] for row in group_into_rows(positions)]
    rows += [[reading] for reading in readings if not reading.trace]
    indices = iter(range(len(readings)))
    return tuple(tuple(replace(reading, region=next(indices)) for reading in row) for row in rows)
