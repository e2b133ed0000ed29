"""The word prior's bonuses."""

import numpy as np
import pytest
from wordfreq import zipf_frequency

from rare_ocr.decoding.constraints.word_prior import WordPrior
from rare_ocr.model.charset import DEFAULT_CHARACTERS, EOS_ID, Charset
from rare_ocr.model.onnx_runtime import DecoderOutput

CHARSET = Charset(DEFAULT_CHARACTERS)


def compute_bonus(text, charset=CHARSET):
    """The score of `text` when every token has probability 1."""
    prior = WordPrior(charset)
    output = DecoderOutput(None, np.ones((1, charset.group_count)), None, None)
    states = np.zeros(1, int)
    bonus = 0.0
    for group_id in [*map(charset.get_group_id, text), EOS_ID]:
        transitions = prior.score_transitions(states, output, force_termination=False)
        states = transitions.next_states[:, group_id]
        bonus += transitions.log_probabilities[0, group_id]
    return bonus


def test_word_prior_scores_whole_words_by_frequency():
    words = ["street", "bakery", "cobbler"]
    expected = [min(5, 1.5 + 1.5 * (zipf_frequency(word, "en") - 2.2)) for word in words]
    assert list(map(compute_bonus, words)) == pytest.approx(expected, abs=0.03)
    assert compute_bonus("(Bakery) STREET, x7") == pytest.approx(sum(expected[:2]), abs=0.06)


def test_word_prior_subtracts_the_lookahead_bonus_from_other_texts():
    for code in ("restauranq", "street4", "4street", "xqzvb", "a", ""):
        assert compute_bonus(code) == pytest.approx(0, abs=1e-5)
    assert compute_bonus("12345", Charset("0123456789")) == 0
