"""Orientation correction: decode rotated copies of a crop, and keep the best one."""

import math
from collections.abc import Sequence

import numpy as np

from rare_ocr.inference.greedy_pass import GreedyResult, run_greedy_pass
from rare_ocr.model.charset import UNREADABLE_LABEL, Charset
from rare_ocr.model.onnx_runtime import OnnxModelRunner

# Clockwise quarter turns, in the order in which they are tried. Stacked letters are readable after three.
_UPSIDE_DOWN = (2,)
_SIDEWAYS = (3, 1)

# Aspect ratios, width over height.
_MIN_CHARACTER_ASPECT_RATIO = 0.3
"""A narrower crop is rotated even if its reading is confident."""
_MIN_SQUARE_ASPECT_RATIO = 0.7
_MAX_SQUARE_ASPECT_RATIO = 1.2
_MAX_SIDEWAYS_ASPECT_RATIO = 1.6

_MIN_UPRIGHT_SCORE = math.log(0.03)
"""A square crop with a lower length-normalized score is rotated."""
_MAX_UNREADABLE_PROBABILITY = 0.08
"""Any crop with a higher probability of `UNREADABLE_LABEL` is rotated."""

_UPRIGHT_BONUS = 1.5
"""Nats by which a rotated reading must exceed the upright one."""
_MIN_ROTATED_SCORE = math.log(0.2)


def _list_candidate_rotations(result: GreedyResult, charset: Charset) -> tuple[int, ...]:
    unreadable_id = charset.class_ids.get(UNREADABLE_LABEL)
    is_unreadable = (
        unreadable_id is not None
        and result.hypothesis.class_probabilities[0, unreadable_id] > _MAX_UNREADABLE_PROBABILITY
    )
    aspect_ratio = result.aspect_ratio
    if aspect_ratio < _MIN_SQUARE_ASPECT_RATIO:
        if result.is_confident and aspect_ratio > _MIN_CHARACTER_ASPECT_RATIO:
            return ()
        return _SIDEWAYS + _UPSIDE_DOWN if is_unreadable else _SIDEWAYS
    if is_unreadable:
        return _UPSIDE_DOWN if aspect_ratio > _MAX_SIDEWAYS_ASPECT_RATIO else _UPSIDE_DOWN + _SIDEWAYS
    is_square = aspect_ratio <= _MAX_SQUARE_ASPECT_RATIO
    if is_square and not result.is_confident and result.length_normalized_score < _MIN_UPRIGHT_SCORE:
        return _UPSIDE_DOWN + _SIDEWAYS
    return ()


def _is_better_orientation(rotated: GreedyResult, best: GreedyResult) -> bool:
    # A single stroke reads as a character in any orientation. So a rotated reading needs two alphanumeric characters,
    # and an upright single character gets no bonus against a word.
    if sum(map(str.isalnum, rotated.text)) < 2:
        return False
    is_word_against_character = len(best.text) == 1 and len(rotated.text) > 2
    bonus = 0.0 if best.quarter_turns or is_word_against_character else _UPRIGHT_BONUS
    return rotated.length_normalized_score > max(best.length_normalized_score + bonus, _MIN_ROTATED_SCORE)


def correct_orientation(runner: OnnxModelRunner, results: Sequence[GreedyResult]) -> list[GreedyResult]:
    """Decode tall and low-confidence crops in other orientations, and return the best result for each crop."""
    trials = [
        (index, quarter_turns)
        for index, result in enumerate(results)
        for quarter_turns in _list_candidate_rotations(result, runner.charset)
    ]
    crops = [np.ascontiguousarray(np.rot90(results[index].pixels, -quarter_turns)) for index, quarter_turns in trials]
    best_results = list(results)
    for (index, quarter_turns), rotated in zip(trials, run_greedy_pass(runner, crops), strict=True):
        if _is_better_orientation(rotated, best_results[index]):
            best_results[index] = rotated._replace(quarter_turns=quarter_turns)
    return best_results
