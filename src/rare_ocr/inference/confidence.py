"""Upper bounds on the confidence, for answers that a constraint or the word prior has changed."""

import math
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from rare_ocr.common.array_types import FloatArray
from rare_ocr.decoding.hypotheses import Hypothesis
from rare_ocr.decoding.ranking import Candidate
from rare_ocr.decoding.separators import find_separators
from rare_ocr.model.calibration import Calibration
from rare_ocr.model.charset import UNKNOWN_CHARACTER, Charset

LEGIBLE_CONFIDENCE = 0.9
"""Characters that are read with this confidence are legible: a constraint cannot make their replacement confident."""

MAX_MARK_EDIT_CONFIDENCE = 0.05
"""The bound for dropping a mark that changes a value, or for adding or swapping one on a sharp crop. Marks are small,
so the model rarely reads one with `LEGIBLE_CONFIDENCE`."""

MAX_PRIOR_CHANGED_CONFIDENCE = 0.49
"""The bound for an answer that only the word prior made the best."""


def _list_significant_tokens(hypothesis: Hypothesis, charset: Charset) -> tuple[list[int], list[int]]:
    """The steps of the tokens other than separators, EOS included, and their base groups."""
    separators = find_separators(charset.decode_ids(hypothesis.class_ids.tolist()))
    steps = [step for step in range(len(hypothesis.class_ids)) if step not in separators]
    return steps, charset.base_group_ids[charset.group_ids[hypothesis.class_ids[steps]]].tolist()


def compute_constrained_bound(
    answer: Candidate, unconstrained: Candidate, charset: Charset, calibration: Calibration, *, is_sharp: bool
) -> float:
    """A constraint chooses among readings. Where it edits legible characters, their confidence counts against it."""
    if UNKNOWN_CHARACTER in unconstrained.text:
        return 0.0
    steps, groups = _list_significant_tokens(unconstrained.hypothesis, charset)
    _, answer_groups = _list_significant_tokens(answer.hypothesis, charset)
    edits = Levenshtein.editops(groups, answer_groups)
    if not edits:
        return 1.0
    mark_groups = set(charset.group_ids[charset.punctuation_mask].tolist())
    for edit in edits:
        removes_mark = edit.tag != "insert" and groups[edit.src_pos] in mark_groups
        adds_mark = edit.tag != "delete" and answer_groups[edit.dest_pos] in mark_groups
        if (removes_mark and edit.tag == "delete") or (is_sharp and (removes_mark or adds_mark)):
            return MAX_MARK_EDIT_CONFIDENCE
    edited_steps = {steps[edit.src_pos] for edit in edits}  # an insertion contradicts the token that follows it
    edited_probability = math.prod(unconstrained.hypothesis.token_probabilities[list(edited_steps)].tolist())
    legibility = calibration(max(edited_probability, unconstrained.probability))
    return 1 - legibility if legibility >= LEGIBLE_CONFIDENCE else 1.0


def compute_word_prior_bound(candidates: Sequence[Candidate], greedy: Hypothesis, charset: Charset) -> float:
    """The bound for the first of `candidates`, the results of a search with the word prior."""
    best = candidates[0].hypothesis
    probability = best.model_probability
    if probability >= 0.5:  # no other text can be more probable
        return 1.0
    rival = max((candidate.hypothesis for candidate in candidates), key=lambda other: other.model_probability)
    is_greedy = np.array_equal(charset.group_ids[best.class_ids], charset.group_ids[greedy.class_ids])
    if rival is best and is_greedy:
        return 1.0
    unknown_id = charset.class_ids.get(UNKNOWN_CHARACTER, -1)
    replaces_unknown = unknown_id in rival.class_ids or unknown_id in greedy.class_ids
    return 0.0 if replaces_unknown else MAX_PRIOR_CHANGED_CONFIDENCE


def mask_unknown_tokens(probabilities: FloatArray, hypothesis: Hypothesis, charset: Charset) -> FloatArray:
    """`probabilities` with 0 for each token that is `UNKNOWN_CHARACTER`, or that replaces it."""
    unknown_id = charset.class_ids.get(UNKNOWN_CHARACTER)
    if unknown_id is None:
        return probabilities
    return probabilities * (
        (hypothesis.class_ids != unknown_id) & (hypothesis.class_probabilities.argmax(1) != unknown_id)
    )
