"""Splitting a reading into words, each with a confidence and a polygon."""

import math
import re
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from rare_ocr.common.array_types import Points
from rare_ocr.geometry.polygons import Polygon
from rare_ocr.inference.trace import DecodingTrace
from rare_ocr.model.charset import UNKNOWN_CHARACTER

_WORD = re.compile(r"(\S+)\s*")
_PROBABILITY_RANGE = (1e-9, 1 - 1e-6)
_MAX_STRAIGHT_DEVIATION = 0.15
"""A word whose sides deviate from straight lines by less than this fraction of its height has 4 corners."""


class WordRecord(TypedDict):
    """One word of a reading."""

    text: str
    confidence: float
    polygon: list[list[float]]


@dataclass(frozen=True, slots=True)
class Word:
    """A run of characters between spaces."""

    text: str
    """The word, with its punctuation."""
    confidence: float
    """The word's factor of the reading's confidence: the product over all words is that confidence."""
    polygon: Polygon
    """In the input's pixels, clockwise from the word's own upper left: 4 corners, or more along a curve."""


def compute_word_confidences(trace: DecodingTrace, confidence: float) -> list[tuple[str, float]]:
    """Each word with its confidence. The line's log-confidence is divided as its characters' log-probabilities are."""
    probabilities = trace.token_probabilities[trace.get_step_indices()].astype(float)
    losses = -np.log(probabilities.clip(*_PROBABILITY_RANGE))
    matches = list(_WORD.finditer(trace.text))
    word_losses = [float(losses[match.start() : match.end()].sum()) for match in matches]
    if UNKNOWN_CHARACTER in trace.text:  # the line's confidence is zero, which says nothing about its other words
        confidence = trace.calibration(math.exp(-sum(word_losses)))
    return [
        (match[1], 0.0 if UNKNOWN_CHARACTER in match[1] else confidence ** (loss / sum(word_losses)))
        for match, loss in zip(matches, word_losses, strict=True)
    ]


def build_words(trace: DecodingTrace, confidence: float) -> tuple[Word, ...]:
    corners = trace.compute_polygons()
    confidences = compute_word_confidences(trace, confidence)
    return tuple(
        Word(text, word_confidence, _merge_character_polygons(corners[match.start(1) : match.end(1)]))
        for match, (text, word_confidence) in zip(_WORD.finditer(trace.text), confidences, strict=True)
    )


def build_word_record(word: Word) -> WordRecord:
    return {"text": word.text, "confidence": round(word.confidence, 4), "polygon": list(map(list, word.polygon))}


def _merge_character_polygons(corners: Points) -> Polygon:
    top = np.concatenate([corners[:, 0], corners[-1:, 1]])
    bottom = np.concatenate([corners[:, 3], corners[-1:, 2]])
    centerline = (top + bottom) @ np.array([1, 1j]) / 2
    direction = np.exp(1j * np.angle(centerline[-1] - centerline[0]))
    deviation = np.abs(((centerline - centerline[0]) / direction).imag).max()
    if deviation <= _MAX_STRAIGHT_DEVIATION * np.linalg.norm(top - bottom, axis=1).mean():
        top = top[[0, -1]]
        bottom = bottom[[0, -1]]
    return tuple(map(tuple, np.concatenate([top, bottom[::-1]]).round(1).tolist()))
