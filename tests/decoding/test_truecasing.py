"""Truecasing of words whose letters leave the case ambiguous."""

import numpy as np
import pytest

from rare_ocr.decoding.truecasing import apply_truecasing
from rare_ocr.model.charset import Charset


def test_truecasing_changes_only_ambiguous_case():
    charset = Charset("aAcCoO")

    def create_case_probabilities(*upper_probabilities):
        return np.array([[0, *[1 - upper, upper] * 3] for upper in upper_probabilities])

    assert apply_truecasing("CoCA", create_case_probabilities(0.9, 0.4, 0.9, 1.0), charset)[0] == "COCA"
    assert apply_truecasing("aCo", create_case_probabilities(0.001, 0.999, 0.001), charset) == (
        "aCo",
        pytest.approx(1, abs=0.05),
    )
