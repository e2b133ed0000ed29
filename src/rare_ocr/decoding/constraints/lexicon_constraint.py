"""Lexicon-constrained decoding: the constraint's states are the nodes of a trie."""

import math
from collections.abc import Sequence

import numpy as np

from rare_ocr.common.array_types import IndexArray
from rare_ocr.decoding.beam_search import TransitionScores
from rare_ocr.decoding.constraints.base import (
    SEPARATOR_EDIT_PROBABILITY,
    Spelling,
    compute_case_probability,
    compute_safe_log,
)
from rare_ocr.decoding.constraints.trie import Trie
from rare_ocr.decoding.hypotheses import Hypothesis
from rare_ocr.decoding.separators import remove_separators
from rare_ocr.decoding.truecasing import list_regular_case_forms
from rare_ocr.model.charset import EOS_ID, Charset
from rare_ocr.model.onnx_runtime import DecoderOutput

_NO_NODE = -1

_MAX_DEFAULT_EXACT_ENTRIES = 100
"""Up to this many entries, the default search is exact."""
_LARGE_LEXICON_BEAM_SIZE = 12.0

_PRIOR_ODDS_SCALE = 2000
"""The prior odds are this over the square root of the entry count: a long lexicon matches more texts by accident."""
_MIN_PRIOR_ODDS = 3.0
_MAX_PRIOR_ODDS = 100.0

_OTHER_CASE_WEIGHT = 0.05
"""The odds that a crop shows an entry in upper, lower or title case, against the case in which it is listed."""
_MIN_SIMILARITY = 1e-30


class LexiconConstraint:
    uses_groups = True
    allows_skips = True
    states_identify_prefixes = True

    def __init__(self, entries: Sequence[str], charset: Charset, *, ignore_case: bool) -> None:
        self._entries = entries
        self._charset = charset
        self._ignore_case = ignore_case
        self.text_count = float(len(entries))
        self.default_beam_size = math.inf if len(entries) <= _MAX_DEFAULT_EXACT_ENTRIES else _LARGE_LEXICON_BEAM_SIZE
        self.prior_odds = min(max(_PRIOR_ODDS_SCALE / math.sqrt(len(entries)), _MIN_PRIOR_ODDS), _MAX_PRIOR_ODDS)

        self._variant_groups = np.flatnonzero(charset.base_group_ids != np.arange(charset.group_count))
        self._variant_base_groups = charset.base_group_ids[self._variant_groups]

        # An entry is also inserted without its separators, so that `Joe's` matches a crop of JOES.
        stripped_entries = {
            index: stripped
            for index, entry in enumerate(entries)
            if not entry.isalnum() and 0 < len(stripped := remove_separators(entry)) < len(entry)
        }
        lacks_only_spaces = np.array(
            [
                len(entries[index]) - len(stripped) == entries[index].count(" ")
                for index, stripped in stripped_entries.items()
            ],
            bool,
        )
        self._trie = Trie([*entries, *stripped_entries.values()], charset)
        end_nodes = self._trie.end_nodes
        entry_indices = np.concatenate([np.arange(len(entries)), np.fromiter(stripped_entries, int)])
        order = np.argsort(end_nodes, kind="stable")
        self._sorted_end_nodes = end_nodes[order]
        self._sorted_entry_indices = entry_indices[order]
        self._final_scores = np.full(len(self._trie), -np.inf, np.float32)
        """For each node, the score of ending there."""
        self._final_scores[end_nodes[len(entries) :]] = math.log(SEPARATOR_EDIT_PROBABILITY)
        self._final_scores[end_nodes[len(entries) :][lacks_only_spaces]] = 0
        self._final_scores[end_nodes[: len(entries)]] = 0

    def score_transitions(
        self, states: IndexArray, output: DecoderOutput, *, force_termination: bool
    ) -> TransitionScores:
        """`force_termination` changes nothing, since every edge of a trie leads toward a final state."""
        rows, symbols, child_nodes = self._trie.get_children(states)
        next_states = np.full(output.group_probabilities.shape, _NO_NODE, np.int64)
        next_states[rows, symbols] = child_nodes
        next_states[:, self._variant_groups] = next_states[:, self._variant_base_groups]  # ł follows the edge of l
        next_states[:, EOS_ID] = states
        log_probabilities = np.where(next_states == _NO_NODE, -np.inf, compute_safe_log(output.group_probabilities))
        log_probabilities[:, EOS_ID] += self._final_scores[states]
        return TransitionScores(log_probabilities, next_states)

    def get_spellings(self, hypothesis: Hypothesis) -> list[Spelling]:
        """The entries at the final node. Those that differ only in case or accents are weighted by similarity."""
        node = hypothesis.constraint_state
        start, end = self._sorted_end_nodes.searchsorted([node, node + 1]).tolist()
        entries = [self._entries[index] for index in self._sorted_entry_indices[start:end].tolist()]
        length = hypothesis.is_emitted.sum()
        entries = [entry for entry in entries if len(entry) == length] or entries  # prefer those not stripped
        if self._ignore_case and len(entries) == 1:
            return [Spelling(entries[0])]
        forms = [entry if len(entry) == length else remove_separators(entry) for entry in entries]
        similarities = [self._compute_similarity(form, hypothesis) for form in forms]
        total = sum(similarities) if self._ignore_case else 1.0
        return [Spelling(entry, similarity / total) for entry, similarity in zip(entries, similarities, strict=True)]

    def _compute_similarity(self, text: str, hypothesis: Hypothesis) -> float:
        """How well the case and accents of `text` fit the emitted characters."""
        probability = self._compute_form_probability(text, hypothesis)
        if not self._ignore_case:
            return probability
        forms = list_regular_case_forms(text)
        other_case_probability = sum(self._compute_form_probability(form, hypothesis) for form in forms)
        return probability + _OTHER_CASE_WEIGHT * other_case_probability + _MIN_SIMILARITY

    def _compute_form_probability(self, form: str, hypothesis: Hypothesis) -> float:
        """A character outside the charset counts as the one that was decoded for it."""
        decoded_ids = hypothesis.class_ids[hypothesis.is_emitted].tolist()
        class_ids = [self._charset.class_ids.get(*pair) for pair in zip(form, decoded_ids, strict=True)]
        return compute_case_probability(hypothesis, np.array(class_ids))

    def match_hypothesis(self, hypothesis: Hypothesis) -> int | None:
        group_ids = self._charset.group_ids[hypothesis.class_ids[:-1]]
        node = self._trie.find_node(self._charset.base_group_ids[group_ids].tolist())
        return node if node is not None and self._final_scores[node] == 0 else None
