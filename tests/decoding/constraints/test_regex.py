"""Regular expression constraints, against Python's `re`."""

import itertools
import re
import time
from random import Random

import pytest

from rare_ocr import ConstraintError, Lexicon
from rare_ocr.decoding.constraints.regex import build_transition_table
from rare_ocr.decoding.constraints.regex_automaton import DEAD_STATE, MAX_STATES, build_dfa
from tests.helpers.rendering import render_text

ATOMS = ["a", "B", "1", r"\d", "[a-c]", "[^a1]", ".", r"\.", r"\w", r"\W", "-", "[]é-]", " ", r"\x41"]
QUANTIFIERS = ["", "", "", "?", "*", "+", "{2}", "{1,2}", "{,2}", "+?"]
CHARACTERS = "aAB1.-é ]"


def sample_pattern(rng, depth=0):
    parts = []
    for _ in range(rng.randint(1, 3)):
        if depth < 2 and rng.random() < 0.25:
            group = f"(?:{sample_pattern(rng, depth + 1)}|{sample_pattern(rng, depth + 1)})"
            parts.append(group + rng.choice(QUANTIFIERS[:4]))
        else:
            parts.append(rng.choice(ATOMS) + rng.choice(QUANTIFIERS))
    return "".join(parts)


def assert_dfa_matches_re(pattern):
    dfa = build_transition_table(pattern, CHARACTERS)
    for length in range(4):
        for text in map("".join, itertools.product(CHARACTERS, repeat=length)):
            state = 0
            for character in text:
                if state != DEAD_STATE:
                    state = dfa.transitions[state, CHARACTERS.index(character)]
            assert (state != DEAD_STATE and dfa.is_accepting[state]) == bool(re.fullmatch(pattern, text)), pattern


def test_dfa_accepts_what_re_accepts_for_random_patterns():
    rng = Random(0)
    for _ in range(120):
        assert_dfa_matches_re(rng.choice(["{}", "{}", "^{}$", "(?i){}", "(?P<name>{})"]).format(sample_pattern(rng)))


@pytest.mark.parametrize(
    "pattern",
    [
        *(r"\d{2}\z", r"\A\d\Z", "^a$|^B1$", "(^a|1)B", "a$B", "(a|$)(B|$)", "$^", "(a*)*B", "(a?|B1)+", "(|a){2,}"),
        *("(?i:a)B", "(?i)a(?-i:a)", r"(?a)\w+", r"(?a:\w)\w", "(?x) a B  # comment", r"\101(?#comment)", "a{,}"),
    ],
)
def test_dfa_accepts_what_re_accepts_for_anchors_flags_and_empty_loops(pattern):
    assert_dfa_matches_re(pattern)


def test_dfa_limit_counts_states_not_time(monkeypatch):
    monkeypatch.setattr(time, "thread_time", itertools.count(step=1000).__next__)
    assert len(build_dfa(rf"\d{{{MAX_STATES - 1}}}", CHARACTERS).transitions) == MAX_STATES
    with pytest.raises(ConstraintError, match="more than 2,000 states"):
        build_dfa(rf"\d{{{MAX_STATES}}}", CHARACTERS)


@pytest.mark.parametrize("pattern", ["(a?){1500}", "((){9999}){9999}"])
def test_dfa_limit_counts_operations(pattern):
    with pytest.raises(ConstraintError, match="operations"):
        build_dfa(pattern, CHARACTERS)


@pytest.mark.parametrize(
    "pattern", [r"ab\d{4}\z", re.compile(r"ab\d{4}"), re.compile(r"AB \d{4}  # a code", re.IGNORECASE | re.VERBOSE)]
)
@pytest.mark.parametrize("lexicon", [None, Lexicon(["ab4821", "ab482"])])
def test_read_accepts_compiled_patterns_and_the_end_anchor(reader, pattern, lexicon):
    assert reader.read(render_text("ab4821"), pattern=pattern, lexicon=lexicon).text == "ab4821"


def test_read_answers_always_satisfy_their_constraints(reader):
    rng = Random(1)
    entries = ["Joe's", "A-1", "state", "STATE", "a1", "1.5", "café au lait", "b"]
    images = [render_text(text) for text in ("state", "JOE'S", "1S3", "A-1.", "no parking here")]
    for _ in range(40):
        pattern = rng.choice([None, "a?" + sample_pattern(rng)])
        allow = rng.choice([None, "aAB1.-é ]bcst"])
        lexicon = Lexicon(entries) if pattern is None else None
        for reading in reader.read_many(
            images, lexicon=lexicon, pattern=pattern, allow=allow, top=3, beam=rng.choice([1, None])
        ):
            texts = [alternative.text for alternative in reading.alternatives]
            confidences = [alternative.confidence for alternative in reading.alternatives]
            assert texts[0] == reading.text
            assert len(set(texts)) == len(texts)
            assert confidences == sorted(confidences, reverse=True)
            assert "".join(character.text for character in reading.characters) == reading.text
            for text in texts:
                assert text
                assert re.fullmatch(pattern, text) if pattern else text in entries
                assert set(text) <= set(allow or text)
