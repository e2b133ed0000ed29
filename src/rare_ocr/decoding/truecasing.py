"""Truecasing of words whose glyphs leave the case ambiguous, as those of COX and cox do."""

import math
import re

from rare_ocr.common.array_types import FloatArray
from rare_ocr.model.charset import Charset, fold_case_and_accents

_IRREGULAR_CASE_ODDS = 0.1
"""The prior odds of a form such as McDonald or iPhone, against upper, lower or title case."""

_WORD = re.compile(r"[^\W\d_]+")


def apply_truecasing(text: str, case_probabilities: FloatArray, charset: Charset) -> tuple[str, float]:
    """The most probable case form of each word of `text`, and the joint probability of those forms.

    `case_probabilities` is (characters, classes): the probability of each class, given the character's group.
    """
    characters = list(text)
    probability = 1.0
    for match in _WORD.finditer(text):
        form, form_probability = _select_case_form(match[0], case_probabilities[match.start() :], charset)
        characters[match.start() : match.end()] = form
        probability *= form_probability
    return "".join(characters), probability


def list_regular_case_forms(text: str) -> list[str]:
    """`text` in upper, lower and title case, except where that changes its length."""
    return [form for form in (text.upper(), text.lower(), text.title()) if len(form) == len(text)]


def _select_case_form(word: str, case_probabilities: FloatArray, charset: Charset) -> tuple[str, float]:
    """The most probable of `word` and its regular forms, with its posterior probability."""
    regular_forms = dict.fromkeys(list_regular_case_forms(word))
    likelihoods = {
        form: math.prod(case_probabilities.item(index, charset.class_ids[letter]) for index, letter in enumerate(form))
        for form in dict.fromkeys((word, *regular_forms))
        if charset.class_ids.keys() >= set(form) and fold_case_and_accents(form) == fold_case_and_accents(word)
    }
    regular_likelihood = sum(likelihoods.get(form, 0.0) for form in regular_forms)
    total_weight = _IRREGULAR_CASE_ODDS + (1 - _IRREGULAR_CASE_ODDS) * regular_likelihood
    weights = {
        form: likelihood * (1 if form in regular_forms else _IRREGULAR_CASE_ODDS)
        for form, likelihood in likelihoods.items()
    }
    best_form = max(weights, key=weights.__getitem__)
    return best_form, weights[best_form] / total_weight
