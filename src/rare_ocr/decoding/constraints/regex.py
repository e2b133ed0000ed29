"""Decoding constrained by a regular expression and an allowlist: the constraint's states are those of a DFA."""

import logging
import math
import re
import unicodedata
from collections import defaultdict
from functools import lru_cache
from random import Random

import numpy as np

from rare_ocr.common.array_types import FloatArray, IndexArray
from rare_ocr.common.errors import ConstraintError
from rare_ocr.decoding.beam_search import TransitionScores
from rare_ocr.decoding.constraints.base import (
    CONFIDENT_CASE_PROBABILITY,
    Spelling,
    compute_case_probability,
    compute_safe_log,
)
from rare_ocr.decoding.constraints.regex_automaton import DEAD_STATE, Dfa, build_dfa
from rare_ocr.decoding.hypotheses import Hypothesis
from rare_ocr.model.charset import EOS_ID, UNREADABLE_LABEL, Charset
from rare_ocr.model.onnx_runtime import DecoderOutput

PatternLike = str | re.Pattern[str]

MAX_PATTERN_LENGTH = 1000
MAX_ALLOWLIST_LENGTH = 50_000

_INLINE_FLAGS = {re.ASCII: "a", re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x"}

_OTHER_CASE_WEIGHT = 0.02
"""The fraction of a letter's probability that its other cases and accents get, so that `abc` under `[A-Z]+` is ABC."""

_EARLY_EOS_LOG_PROBABILITY = -3
"""EOS is penalized twice for the nats below this, so that truncation is no way around a disallowed character."""

_MAX_SAMPLE_LENGTH = 30
"""From this many characters, a sampled text takes the shortest path to an accepting state."""
_SAMPLE_STOP_PROBABILITY = 0.3
_SAMPLE_WEIGHT_EXPONENT = 0.3
"""A transition is weighted by its character count to this power, so that an optional hyphen is still sampled."""


def get_pattern_source(pattern: PatternLike) -> str:
    """`pattern` as a string. The flags of a compiled pattern become inline flags."""
    if isinstance(pattern, str):
        return pattern
    if not isinstance(pattern, re.Pattern) or not isinstance(pattern.pattern, str):
        raise ConstraintError(f"the pattern must be a string or a re.Pattern[str], not {type(pattern).__name__}")
    flags = "".join(letter for flag, letter in _INLINE_FLAGS.items() if pattern.flags & flag)
    return f"(?{flags}){pattern.pattern}" if flags else pattern.pattern


def check_pattern(pattern: str) -> re.Pattern[str]:
    if not isinstance(pattern, str) or not 0 < len(pattern) <= MAX_PATTERN_LENGTH:
        raise ConstraintError(f"a pattern must be a string of 1 to {MAX_PATTERN_LENGTH} characters")
    try:
        return re.compile(unicodedata.normalize("NFC", pattern))
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        raise ConstraintError(f"the pattern is not a regular expression: {error}") from error


def check_allowlist(allow: str) -> frozenset[str]:
    if not isinstance(allow, str) or not 0 < len(allow) <= MAX_ALLOWLIST_LENGTH:
        raise ConstraintError(f"an allowlist must be a string of 1 to {MAX_ALLOWLIST_LENGTH} characters")
    return frozenset(unicodedata.normalize("NFC", allow))


@lru_cache(maxsize=32)
def build_transition_table(pattern: str, characters: str) -> Dfa:
    """Validate `pattern`, and build its DFA over `characters`."""
    return build_dfa(check_pattern(pattern).pattern, characters)


def list_pattern_characters(pattern: str) -> str:
    """The printable ASCII characters that `pattern` matches, and the others that it names, singly or as a range."""
    non_ascii = {character for character in pattern if not character.isascii()}
    for first, last in re.findall(r"([^\0-\x7f])-([^\0-\x7f])", pattern):
        non_ascii.update(map(chr, range(ord(first), ord(last))))
    characters = "".join(map(chr, range(ord(" "), ord("~") + 1))) + "".join(sorted(non_ascii))
    is_used = (build_transition_table(pattern, characters).transitions != DEAD_STATE).any(axis=0)
    return "".join(character for character, used in zip(characters, is_used, strict=True) if used)


def _build_nonempty_dfa(charset: Charset, pattern: str | None, allow: str | None) -> Dfa:
    """The DFA of the allowed non-empty texts. Its last row is the dead state, so `DEAD_STATE` is a valid index."""
    transitions, is_accepting = build_transition_table(pattern if pattern is not None else "(?s).*", charset.characters)
    if allow is not None:
        allowed = check_allowlist(allow)
        if missing := "".join(sorted(allowed - charset.class_ids.keys())):
            logging.getLogger(__name__).warning("The model cannot read these allowed characters: %r", missing[:80])
        transitions = np.where([character in allowed for character in charset.characters], transitions, DEAD_STATE)
    # A non-accepting copy of the initial state becomes state 0.
    transitions = np.where(transitions == DEAD_STATE, DEAD_STATE, transitions + 1)
    is_unreadable_label = [character == UNREADABLE_LABEL for character in charset.characters]
    initial_row = np.where(is_unreadable_label, DEAD_STATE, transitions[0])
    dead_row = np.full_like(initial_row, DEAD_STATE)
    return Dfa(np.vstack([initial_row, transitions, dead_row]), np.concatenate([[False], is_accepting, [False]]))


def _compute_accept_distances(dfa: Dfa) -> FloatArray:
    """For each state, the fewest characters to an accepting state, by breadth-first search; infinite if none."""
    predecessors = defaultdict(list)
    for state, row in enumerate(dfa.transitions):
        for next_state in set(row.tolist()):
            predecessors[next_state].append(state)
    distances = np.where(dfa.is_accepting, 0, np.inf)
    queue = np.flatnonzero(dfa.is_accepting).tolist()
    for state in queue:
        for predecessor in predecessors[state]:
            if distances[predecessor] == np.inf:
                distances[predecessor] = distances[state] + 1
                queue.append(predecessor)
    return distances


class RegexConstraint:
    """Restricts the text to a pattern, an allowlist or both. The text is never empty."""

    uses_groups = False
    allows_skips = True
    states_identify_prefixes = False
    prior_odds = 8.0
    default_beam_size = 8.0
    text_count = math.inf

    def __init__(self, charset: Charset, pattern: str | None, allow: str | None) -> None:
        self._charset = charset
        dfa = _build_nonempty_dfa(charset, pattern, allow)
        self._accept_distances = _compute_accept_distances(dfa)
        if self._accept_distances[0] == np.inf:
            raise ConstraintError("no text that the model can read satisfies the pattern and the allowlist")
        eos_column = np.where(dfa.is_accepting, np.arange(len(dfa.is_accepting)), DEAD_STATE)
        live_transitions = np.where(self._accept_distances[dfa.transitions] < np.inf, dfa.transitions, DEAD_STATE)
        self._transitions = np.column_stack([eos_column, live_transitions])  # (states, classes)

    def score_transitions(
        self, states: IndexArray, output: DecoderOutput, *, force_termination: bool
    ) -> TransitionScores:
        next_states = self._transitions[states]
        is_legal = next_states != DEAD_STATE
        if force_termination:
            next_distances = self._accept_distances[next_states[:, EOS_ID + 1 :]]
            is_legal[:, EOS_ID + 1 :] &= next_distances < self._accept_distances[states, None]
        other_case_probabilities = output.group_probabilities[:, self._charset.group_ids] - output.class_probabilities
        log_probabilities = compute_safe_log(output.class_probabilities + _OTHER_CASE_WEIGHT * other_case_probabilities)
        log_probabilities[:, EOS_ID] += np.minimum(0, log_probabilities[:, EOS_ID] - _EARLY_EOS_LOG_PROBABILITY)
        return TransitionScores(np.where(is_legal, log_probabilities, -np.inf), next_states)

    def sample_text(self, rng: Random) -> str:
        """A random text that satisfies the constraint."""
        state = 0
        class_ids: list[int] = []
        while True:
            distance = self._accept_distances[state]
            classes_by_state: dict[int, list[int]] = defaultdict(list)
            for class_id, next_state in enumerate(self._transitions[state].tolist()[1:], 1):
                is_within_length = len(class_ids) < _MAX_SAMPLE_LENGTH or self._accept_distances[next_state] < distance
                if next_state != DEAD_STATE and is_within_length:
                    classes_by_state[next_state].append(class_id)
            if not classes_by_state or (distance == 0 and rng.random() < _SAMPLE_STOP_PROBABILITY):
                return self._charset.decode_ids(class_ids)
            weights = [len(classes) ** _SAMPLE_WEIGHT_EXPONENT for classes in classes_by_state.values()]
            state = rng.choices(list(classes_by_state), weights)[0]
            class_ids.append(rng.choice(classes_by_state[state]))

    def get_spellings(self, hypothesis: Hypothesis) -> list[Spelling]:
        return [Spelling(self._charset.decode_ids(hypothesis.class_ids[hypothesis.is_emitted].tolist()))]

    def match_hypothesis(self, hypothesis: Hypothesis) -> int | None:
        if compute_case_probability(hypothesis, hypothesis.class_ids[:-1]) < CONFIDENT_CASE_PROBABILITY:
            return None  # the pattern may resolve the case, which takes a search
        state = 0
        for class_id in hypothesis.class_ids.tolist():
            state = self._transitions[state, class_id]
        return None if state == DEAD_STATE else int(state)
