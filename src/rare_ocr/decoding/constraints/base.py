"""The interface of a constraint, and the constraint that allows every text."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from rare_ocr.common.array_types import FloatArray, IndexArray
from rare_ocr.decoding.beam_search import TransitionScorer, TransitionScores
from rare_ocr.decoding.hypotheses import PROBABILITY_FLOOR, Hypothesis
from rare_ocr.decoding.truecasing import apply_truecasing
from rare_ocr.model.charset import EOS_ID, Charset
from rare_ocr.model.onnx_runtime import DecoderOutput

SEPARATOR_EDIT_PROBABILITY = 0.3
"""The factor, once for each text, for dropping or adding separators other than spaces."""

CONFIDENT_CASE_PROBABILITY = 0.9
"""Below this joint probability of its case and accents, a text's case counts as ambiguous."""


class Spelling(NamedTuple):
    """An output text of a hypothesis."""

    text: str
    case_probability: float = 1.0
    """The probability of this case and these accents, given the hypothesis."""


class Constraint(TransitionScorer, Protocol):
    prior_odds: float
    """The prior odds of an allowed text against one that is not allowed."""
    default_beam_size: float
    text_count: float
    """The number of allowed texts; infinite if they are not enumerated."""

    def get_spellings(self, hypothesis: Hypothesis) -> list[Spelling]:
        """The output texts of a finished hypothesis."""

    def match_hypothesis(self, hypothesis: Hypothesis) -> int | None:
        """The final state of an unconstrained hypothesis, or None if the constraint does not accept it."""


def compute_safe_log(probabilities: FloatArray) -> FloatArray:
    return np.log(probabilities + PROBABILITY_FLOOR)


def compute_case_probability(hypothesis: Hypothesis, class_ids: IndexArray) -> float:
    """The probability that the emitted characters have exactly `class_ids`, given their groups."""
    steps = np.flatnonzero(hypothesis.is_emitted)
    class_probabilities = hypothesis.class_probabilities[steps, class_ids] + PROBABILITY_FLOOR
    return math.prod((class_probabilities / hypothesis.token_probabilities[steps]).tolist())


class Unconstrained:
    uses_groups = True
    allows_skips = False
    states_identify_prefixes = False
    prior_odds = 1.0
    default_beam_size = 4.0
    text_count = math.inf

    def __init__(self, charset: Charset, *, use_truecasing: bool = False) -> None:
        self._charset = charset
        self._use_truecasing = use_truecasing

    def score_transitions(
        self, states: IndexArray, output: DecoderOutput, *, force_termination: bool
    ) -> TransitionScores:
        log_probabilities = compute_safe_log(output.group_probabilities)
        if force_termination:
            log_probabilities[:, EOS_ID + 1 :] = -np.inf
        return TransitionScores(log_probabilities, np.zeros(log_probabilities.shape, np.int8))

    def get_spellings(self, hypothesis: Hypothesis) -> list[Spelling]:
        class_ids = hypothesis.class_ids[:-1]
        text = self._charset.decode_ids(class_ids.tolist())
        case_probability = compute_case_probability(hypothesis, class_ids)
        if self._use_truecasing and case_probability < CONFIDENT_CASE_PROBABILITY:
            case_probabilities = hypothesis.class_probabilities / hypothesis.token_probabilities[:, None]
            text, case_probability = apply_truecasing(text, case_probabilities, self._charset)
        return [Spelling(text, case_probability)]

    def match_hypothesis(self, hypothesis: Hypothesis) -> int | None:
        return 0
