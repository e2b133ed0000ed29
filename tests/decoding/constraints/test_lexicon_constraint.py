"""Letters that Unicode does not decompose, with charsets that have and lack them."""

import numpy as np
import pytest

from rare_ocr import Lexicon
from rare_ocr.decoding.constraints.lexicon import get_lexicon_constraint
from rare_ocr.model.charset import DEFAULT_CHARACTERS, EOS_ID, EUROPEAN_CHARACTERS, Charset
from rare_ocr.model.onnx_runtime import DecoderOutput
from tests.helpers.hypotheses import create_hypothesis

ENTRIES = ["Wrocław", "Tromsø", "Diyarbakır", "Đakovo", "LODZ", "KIZ", "İzmir", "m2"]


@pytest.mark.parametrize(
    ("characters", "decoded_text", "expected"),
    [
        *[
            (DEFAULT_CHARACTERS, *pair)
            for pair in zip(["Wroclaw", "TROMSO", "Diyarbakir", "Dakovo"], ENTRIES, strict=False)
        ],
        (EUROPEAN_CHARACTERS, "Wrocław", "Wrocław"),
        (EUROPEAN_CHARACTERS, "WROCLAW", "Wrocław"),
        (EUROPEAN_CHARACTERS, "DİYARBAKIR", "Diyarbakır"),
        (EUROPEAN_CHARACTERS, "Łódź", "LODZ"),
        (EUROPEAN_CHARACTERS, "kız", "KIZ"),
        (EUROPEAN_CHARACTERS, "izmir", "İzmir"),
    ],
    ids=lambda value: value[-12:],
)
def test_lexicon_constraint_matches_letter_variants(characters, decoded_text, expected):
    charset = Charset(characters)
    constraint = get_lexicon_constraint(Lexicon(ENTRIES), charset)
    output = DecoderOutput(None, np.ones((1, charset.group_count)), None, None)
    states = np.zeros(1, int)
    for group_id in [*map(charset.get_group_id, decoded_text), EOS_ID]:
        transitions = constraint.score_transitions(states, output, force_termination=False)
        assert transitions.log_probabilities[0, group_id] == 0
        states = transitions.next_states[:, group_id]
    hypothesis = create_hypothesis(charset, decoded_text, 1.0, constraint_state=states[0])
    assert constraint.match_hypothesis(hypothesis) == states[0]
    assert constraint.get_spellings(hypothesis) == [(expected, 1.0)]


def test_lexicon_constraint_distinguishes_superscripts_from_digits():
    charset = Charset(EUROPEAN_CHARACTERS)
    constraint = get_lexicon_constraint(Lexicon(ENTRIES), charset)
    assert constraint.match_hypothesis(create_hypothesis(charset, "m²", 1.0)) is None
