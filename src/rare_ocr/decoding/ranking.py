"""Ranking: from the hypotheses of a search to distinct texts with posterior probabilities."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rare_ocr.decoding.constraints.base import SEPARATOR_EDIT_PROBABILITY, Constraint
from rare_ocr.decoding.constraints.word_prior import WordPrior
from rare_ocr.decoding.hypotheses import PROBABILITY_FLOOR, Hypothesis
from rare_ocr.decoding.separators import find_separators
from rare_ocr.model.charset import UNREADABLE_LABEL, Charset

_SIGNIFICANT_SKIP_PROBABILITY = 1e-5
"""The factor for skipping a mark that is not a separator: about that of misreading a clear letter."""


class Candidate(NamedTuple):
    text: str
    probability: float
    """The posterior probability, before calibration."""
    hypothesis: Hypothesis
    """The most probable hypothesis that gives `text`."""


def _compute_likelihood(hypothesis: Hypothesis, constraint: Constraint, charset: Charset) -> float:
    likelihood = math.exp(hypothesis.score - hypothesis.skip_penalty)
    if not constraint.allows_skips or hypothesis.is_emitted[:-1].all():
        return likelihood
    text = charset.decode_ids(hypothesis.class_ids.tolist())
    skipped_indices = {index for index in range(len(text)) if not hypothesis.is_emitted[index]}
    if not skipped_indices <= find_separators(text):
        return likelihood * _SIGNIFICANT_SKIP_PROBABILITY
    skips_only_spaces = all(text[index] == " " for index in skipped_indices)
    return likelihood if skips_only_spaces else likelihood * SEPARATOR_EDIT_PROBABILITY


def _remove_duplicate_decodings(hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    """Of the hypotheses that differ only in which marks they skip, the first, so that its probability counts once."""
    distinct: dict[bytes, Hypothesis] = {}
    for hypothesis in hypotheses:
        distinct.setdefault(hypothesis.class_ids.tobytes(), hypothesis)
    return list(distinct.values())


def rank_hypotheses(
    hypotheses: Sequence[Hypothesis], constraint: Constraint, charset: Charset, *, searched: bool = True
) -> list[Candidate]:
    """Apply Bayes' rule over the hypotheses and one residual outcome: every text that is pruned or not allowed.

    So a constraint raises the probability of an ambiguous text, but not of one that the crop clearly does not show.
    Unless `searched`, the residual may hold allowed texts too, so the constraint's prior odds do not apply.
    """
    if constraint.allows_skips:
        hypotheses = _remove_duplicate_decodings(hypotheses)
    likelihoods = [_compute_likelihood(hypothesis, constraint, charset) for hypothesis in hypotheses]
    covered_probability = sum(likelihoods)
    if isinstance(constraint, WordPrior):  # its scores include bonuses, which are not probabilities
        covered_probability = sum(hypothesis.model_probability for hypothesis in hypotheses)
    total_weight = max(1 - covered_probability, 0.0)
    prior_odds = constraint.prior_odds if searched else 1.0

    text_weights: dict[str, float] = {}
    best_weights: dict[str, float] = {}
    best_hypotheses: dict[str, Hypothesis] = {}
    for hypothesis, likelihood in zip(hypotheses, likelihoods, strict=True):
        weight = likelihood * prior_odds
        total_weight += weight
        for text, case_probability in constraint.get_spellings(hypothesis):
            if text == UNREADABLE_LABEL:
                continue
            if not constraint.allows_skips:
                text = " ".join(text.split())
            text_weights[text] = text_weights.get(text, 0.0) + weight * case_probability
            if weight > best_weights.get(text, -1.0):
                best_weights[text] = weight
                best_hypotheses[text] = hypothesis

    total_weight = max(total_weight, PROBABILITY_FLOOR)
    # Unconstrained texts are ranked by their letters: ambiguous case lowers the probability, but not the rank.
    rank_weights = text_weights if constraint.allows_skips else best_weights
    texts = sorted(text_weights, key=lambda text: -rank_weights[text])
    return [Candidate(text, text_weights[text] / total_weight, best_hypotheses[text]) for text in texts]
