"""Finding a photo's text lines: the detector proposes outlines, and the recognizer's confidence selects among them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rare_ocr.common.array_types import FloatArray, Pixels, Points
from rare_ocr.detection.dbnet import DBNet
from rare_ocr.detection.joining import join_kernels
from rare_ocr.detection.kernels import STANDARD_THRESHOLDS, WEAK_THRESHOLDS, Kernel, extract_kernels
from rare_ocr.detection.resolution import Window, select_initial_windows, select_zoom_window
from rare_ocr.detection.selection import find_conflicts, select_candidates
from rare_ocr.inference.results import Reading
from rare_ocr.inference.words import compute_word_confidences

_MIN_LEGIBILITY = 0.4
"""A detected line below this is rejected. The F-score on street photos is flat from 0.3 to 0.5."""
_MAX_FRAGMENT_LENGTH = 2
"""A text this short must be confident, since many shapes resemble a letter or two."""
_CONFIDENT_LEGIBILITY = 0.8
"""For a line at least this legible, only outlines that extend it are tried."""
_MIN_EXTENSION = 0.5
"""In text heights."""
_MAX_THICKNESS_RATIO = 2.0
"""An outline this many times thicker than a confident line has merged it with something else."""
_SCORE_PER_WORD = -0.5
"""Makes a word score more than its fragments."""


class Candidate(NamedTuple):
    """An outline of a text line, with its unconstrained reading."""

    kernel: Kernel
    polygon: Points
    reading: Reading
    legibility: float


def compute_expected_length(reading: Reading, *, score_per_word: float = 0.0) -> float:
    """The expected number of letters and digits that lie in correctly read words."""
    if not reading.text or reading.trace is None:
        return 0.0
    words = compute_word_confidences(reading.trace, reading.confidence)
    return sum(confidence * max(0.0, sum(map(str.isalnum, text)) + score_per_word) for text, confidence in words)


def compute_legibility(reading: Reading) -> float:
    """The mean word confidence over letters and digits. Unlike `confidence`, it does not fall with a line's length."""
    return compute_expected_length(reading) / max(1, sum(map(str.isalnum, reading.text or "")))


def is_legible(reading: Reading) -> bool:
    is_fragment = len(reading.text or "") <= _MAX_FRAGMENT_LENGTH
    return compute_legibility(reading) >= (_CONFIDENT_LEGIBILITY if is_fragment else _MIN_LEGIBILITY)


def score_reading(reading: Reading) -> float:
    """A score that is additive over the parts of a line, so that a long outline competes fairly with its fragments."""
    return compute_expected_length(reading, score_per_word=_SCORE_PER_WORD)


class LineSearch:
    """The candidates of one photo."""

    def __init__(self, network: DBNet, photo: Pixels, read_polygons: Callable[[list[Points]], list[Reading]]) -> None:
        self._network = network
        self._photo = photo
        self._read_polygons = read_polygons
        self._candidates: list[Candidate] = []

    def find_candidates(self) -> list[Candidate]:
        """Detect in the whole photo, then again around the lines that were read poorly. Candidates may overlap."""
        windows = select_initial_windows(self._photo.shape[1], self._photo.shape[0])
        for window in windows:
            probabilities = self._compute_probabilities(window)
            kernels = extract_kernels(probabilities, window, STANDARD_THRESHOLDS)
            self._add_candidates(kernels)
            self._add_candidates(join_kernels(kernels) + extract_kernels(probabilities, window, WEAK_THRESHOLDS))
        scores = [score_reading(candidate.reading) for candidate in self._candidates]
        indices = select_candidates(scores, find_conflicts([candidate.polygon for candidate in self._candidates]))
        selected = [self._candidates[index] for index in indices]
        poor = [candidate for candidate in selected if candidate.legibility < _CONFIDENT_LEGIBILITY]
        text_heights = [candidate.kernel.text_height for candidate in poor]
        if zoom := select_zoom_window(windows[0], [candidate.polygon for candidate in poor], text_heights):
            kernels = extract_kernels(self._compute_probabilities(zoom), zoom, STANDARD_THRESHOLDS)
            self._add_candidates(kernels + join_kernels(kernels))
        return self._candidates

    def _compute_probabilities(self, window: Window) -> FloatArray:
        pixels = self._photo[window.top : window.top + window.height, window.left : window.left + window.width]
        return self._network.compute_probabilities(pixels, window.scale)

    def _add_candidates(self, kernels: Sequence[Kernel]) -> None:
        """Read the kernels that could improve on the confident candidates."""
        confident = [candidate for candidate in self._candidates if candidate.legibility >= _CONFIDENT_LEGIBILITY]
        polygons = [kernel.compute_polygon().round(1) for kernel in kernels]
        conflicts = find_conflicts([candidate.polygon for candidate in confident] + polygons)
        indices = [
            index
            for index, row in enumerate(conflicts[len(confident) :, : len(confident)])
            if all(_extends_kernel(kernels[index], confident[other].kernel) for other in np.flatnonzero(row))
        ]
        readings = self._read_polygons([polygons[index] for index in indices])
        for index, reading in zip(indices, readings, strict=True):
            self._candidates.append(Candidate(kernels[index], polygons[index], reading, compute_legibility(reading)))


def _extends_kernel(kernel: Kernel, other: Kernel) -> bool:
    is_longer = kernel.length > other.length + _MIN_EXTENSION * other.text_height
    return is_longer and kernel.thickness < _MAX_THICKNESS_RATIO * other.thickness
