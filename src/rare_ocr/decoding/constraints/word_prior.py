"""The word prior: shallow fusion with an English unigram language model, as a bounded bonus for each word."""

import gzip
import itertools
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import msgpack
import numpy as np

from rare_ocr.common.array_types import FloatArray, IndexArray
from rare_ocr.common.fork_safety import ForkSafeLock
from rare_ocr.decoding.beam_search import TransitionScores
from rare_ocr.decoding.constraints.base import Unconstrained
from rare_ocr.decoding.constraints.trie import ROOT_NODE, Trie
from rare_ocr.model.charset import EOS_ID, Charset
from rare_ocr.model.onnx_runtime import DecoderOutput

_BAND_COUNT = 680
"""wordfreq lists words in frequency bands of one centibel. Band 680 is at 1 word in 6 million."""

_MIN_WORD_BONUS = 1.5
"""Nats for a word of the last band."""
_BONUS_PER_BAND = 0.015
_MAX_WORD_BONUS = 5.0

_FULL_BONUS_LENGTH = 5
"""Shorter words get a proportionally smaller bonus, since many short codes are words by accident."""
_FULL_LOOKAHEAD_LENGTH = 6
"""The lookahead bonus grows linearly up to this prefix length."""

_word_table_lock = ForkSafeLock()


class _WordTable(NamedTuple):
    trie: Trie
    word_bonus: FloatArray
    """For each node, the bonus of the word that ends there."""
    lookahead_bonus: FloatArray
    """For each node, a fraction of the largest word bonus in its subtree."""
    out_of_vocabulary_node: int
    """The state of a prefix that no word starts with."""


def _load_frequency_bands() -> list[list[str]]:
    """The head of wordfreq's English list. Its own loader takes ten times as long, and keeps all 300,000 words."""
    package = find_spec("wordfreq")
    assert package
    with gzip.open(Path(str(package.origin)).with_name("data") / "large_en.msgpack.gz") as file:
        unpacker = msgpack.Unpacker(file, read_size=1 << 16)
        unpacker.read_array_header()
        return list(itertools.islice(unpacker, 1, 1 + _BAND_COUNT))  # item 0 is the header


@lru_cache(maxsize=4)
def _build_word_table(characters: str) -> _WordTable:
    bands = [list(filter(str.isalpha, band)) for band in _load_frequency_bands()]
    words = list(itertools.chain.from_iterable(bands))
    lengths = np.fromiter(map(len, words), int)
    unreachable_text = "\0" * (lengths.max() + 1)
    trie = Trie([*words, unreachable_text], Charset(characters))

    band_bonuses = np.minimum(_MAX_WORD_BONUS, _MIN_WORD_BONUS + _BONUS_PER_BAND * np.arange(len(bands), 0, -1))
    length_factors = np.minimum(1, (lengths - 1) / (_FULL_BONUS_LENGTH - 1))
    bonuses = band_bonuses.repeat(list(map(len, bands))) * length_factors
    word_bonus = np.zeros(len(trie), np.float32)
    np.maximum.at(word_bonus, trie.end_nodes[:-1], bonuses.astype(np.float32))
    return _WordTable(trie, word_bonus, _compute_lookahead_bonus(trie, word_bonus), int(trie.end_nodes[-1]))


def _compute_lookahead_bonus(trie: Trie, word_bonus: FloatArray) -> FloatArray:
    lookahead_bonus = word_bonus.copy()
    levels = list(itertools.pairwise(trie.level_starts))
    for start, end in reversed(levels):
        edges = trie.get_children(np.arange(start, end))
        np.maximum.at(lookahead_bonus, start + edges.parent_indices, lookahead_bonus[edges.child_nodes])
    for depth, (start, end) in enumerate(levels):
        lookahead_bonus[start:end] *= min(1, depth / _FULL_LOOKAHEAD_LENGTH)
    return lookahead_bonus


class WordPrior(Unconstrained):
    """Allows any text, and adds a bonus for each run of letters that is a word.

    Language model lookahead credits a prefix with part of the bonus of its best completion, and subtracts that again
    at the next transition. So a narrow beam keeps the prefixes that the bonus will favor.
    """

    def __init__(self, charset: Charset, weight: float = 1.0) -> None:
        """`weight` is the language model weight, which scales every bonus."""
        super().__init__(charset, use_truecasing=True)
        self._weight = weight
        self._is_word_boundary = np.zeros(charset.group_count, bool)
        self._is_word_boundary[[EOS_ID, *charset.group_ids[charset.punctuation_mask]]] = True

    def score_transitions(
        self, states: IndexArray, output: DecoderOutput, *, force_termination: bool
    ) -> TransitionScores:
        with _word_table_lock:
            table = _build_word_table(self._charset.characters)
        rows, symbols, child_nodes = table.trie.get_children(states)
        default_states = np.where(self._is_word_boundary, ROOT_NODE, table.out_of_vocabulary_node)
        next_states = default_states[None].repeat(len(states), 0)
        next_states[rows, symbols] = child_nodes
        bonuses = table.word_bonus[states, None] * self._is_word_boundary
        bonuses[rows, symbols] = table.lookahead_bonus[child_nodes]
        bonuses[:, EOS_ID] = table.word_bonus[states]  # the trie also uses EOS_ID for letters outside the charset
        bonuses -= table.lookahead_bonus[states, None]
        unconstrained = super().score_transitions(states, output, force_termination=force_termination)
        return TransitionScores(unconstrained.log_probabilities + self._weight * bonuses, next_states)
