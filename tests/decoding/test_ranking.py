"""Ranking, on hypotheses with chosen probabilities."""

import math

import pytest

from rare_ocr.decoding.constraints.base import Unconstrained
from rare_ocr.decoding.constraints.regex import RegexConstraint
from rare_ocr.decoding.constraints.word_prior import WordPrior
from rare_ocr.decoding.ranking import rank_hypotheses
from rare_ocr.model.charset import EUROPEAN_CHARACTERS, UNREADABLE_LABEL, Charset
from tests.helpers.hypotheses import create_hypothesis

CHARSET = Charset(EUROPEAN_CHARACTERS)
DIGITS = RegexConstraint(CHARSET, r"\d+", None)


def rank_texts(hypotheses, constraint, **options):
    candidates = rank_hypotheses(hypotheses, constraint, CHARSET, **options)
    return [(candidate.text, pytest.approx(candidate.probability, rel=1e-4)) for candidate in candidates]


def test_ranking_sums_hypotheses_with_the_same_text():
    hypotheses = [create_hypothesis(CHARSET, *pair) for pair in [("a b", 0.4), ("ab", 0.3), ("a  b ", 0.1)]]
    assert rank_texts(hypotheses, Unconstrained(CHARSET)) == [("a b", 0.5), ("ab", 0.3)]


def test_ranking_drops_the_unreadable_label_but_counts_its_probability():
    hypotheses = [create_hypothesis(CHARSET, UNREADABLE_LABEL, 0.9), create_hypothesis(CHARSET, "x", 0.1)]
    assert rank_texts(hypotheses, Unconstrained(CHARSET)) == [("x", 0.1)]


def test_ranking_applies_prior_odds_only_after_a_search():
    hypotheses = [create_hypothesis(CHARSET, "10", 0.2)]
    weight = 0.2 * DIGITS.prior_odds
    assert rank_texts(hypotheses, DIGITS) == [("10", weight / (weight + 0.8))]
    assert rank_texts(hypotheses, DIGITS, searched=False) == [("10", 0.2)]


def test_ranking_excludes_word_bonuses_from_the_residual():
    word = create_hypothesis(CHARSET, "street", 0.5)._replace(score=math.log(0.5 * 4))
    assert rank_texts([word], WordPrior(CHARSET)) == [("street", 2 / (2 + 0.5))]
