"""CTC best-path decoding and prefix scoring. CTC alignments are monotonic, so they cannot skip or repeat columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rare_ocr.common.array_types import FloatArray, IndexArray
from rare_ocr.model.charset import EOS_ID

BLANK_ID = EOS_ID

LOG_ZERO = -1e30
"""Finite, so that differences of log-probabilities are never NaN."""

_MIN_COLUMN_PROBABILITY = 1e-12
"""Added before the logarithm, which keeps the float32 cumulative sums small enough to subtract."""

_MIN_RELATIVE_LOG_PROBABILITY = -60
"""Nats below a row's maximum at which values are clipped, since subnormal floats are slow to multiply."""

_ENDS_IN_CHARACTER = 0
_ENDS_IN_BLANK = 1


def decode_best_paths(probabilities: FloatArray) -> list[list[int]]:
    """Greedy CTC decoding of (crops, columns, groups): each column's argmax, without repeats and blanks."""
    group_ids = probabilities.argmax(2)
    group_ids[:, 1:] *= group_ids[:, 1:] != group_ids[:, :-1]  # a repeat becomes a blank
    return [[group_id for group_id in row if group_id != BLANK_ID] for row in group_ids.tolist()]


class CtcPrefixState(NamedTuple):
    log_probabilities: FloatArray  # (rows, 2, columns + 1)
    """The forward variables: that the first t columns emit the row's prefix and end in a character, or in a blank."""
    last_group_ids: IndexArray

    def select_rows(self, rows: IndexArray) -> CtcPrefixState:
        return CtcPrefixState(self.log_probabilities[rows], self.last_group_ids[rows])


def _accumulate_log_probabilities(probabilities: FloatArray) -> FloatArray:
    """Cumulative sums from 0, which turn the forward algorithm's loop over columns into one accumulation."""
    sums = np.zeros((len(probabilities), probabilities.shape[1] + 1), np.float32)
    np.log(probabilities + _MIN_COLUMN_PROBABILITY).cumsum(1, out=sums[:, 1:])
    return sums


def _compute_run_log_probabilities(entry_log_probabilities: FloatArray, sums: FloatArray) -> FloatArray:
    """The log-probability of being in a run of one symbol after each column, given that of entering it before each."""
    return sums[:, 1:] + np.logaddexp.accumulate((entry_log_probabilities - sums)[:, :-1], axis=1)


class CtcPrefixScorer:
    """The CTC head's distribution of the next character, given a prefix.

    Each of `batches` is (crops, columns, groups) for one width. Crops are numbered across the batches, and are padded
    on the right, which no earlier column depends on.
    """

    def __init__(self, batches: Sequence[FloatArray]) -> None:
        self._column_counts = np.array([batch.shape[1] for batch in batches for _ in range(len(batch))])
        max_column_count = self._column_counts.max()
        group_count = batches[0].shape[2]
        is_valid = np.arange(max_column_count + 1) <= self._column_counts[:, None]
        self._probabilities = np.zeros((len(self._column_counts), max_column_count, group_count), np.float32)
        self._probabilities[is_valid[:, 1:]] = np.concatenate([batch.reshape(-1, group_count) for batch in batches])
        self._padding_mask = np.where(is_valid[:, None], np.float32(0), -np.inf)
        self._blank_sums = _accumulate_log_probabilities(self._probabilities[:, :, BLANK_ID])

    def start_prefixes(self, crop_indices: IndexArray) -> CtcPrefixState:
        """The state of the empty prefix."""
        ends_in_blank = self._blank_sums[crop_indices]
        ends_in_character = np.full_like(ends_in_blank, LOG_ZERO)
        log_probabilities = np.stack([ends_in_character, ends_in_blank], axis=1)
        return CtcPrefixState(log_probabilities, np.full(len(crop_indices), BLANK_ID))

    def extend_prefixes(self, state: CtcPrefixState, crop_indices: IndexArray, group_ids: IndexArray) -> CtcPrefixState:
        """The state after appending one group to each row's prefix."""
        ends_in_character = state.log_probabilities[:, _ENDS_IN_CHARACTER]
        ends_in_blank = state.log_probabilities[:, _ENDS_IN_BLANK]
        is_repeat = (state.last_group_ids == group_ids)[:, None]
        entries = np.where(is_repeat, ends_in_blank, np.logaddexp(ends_in_character, ends_in_blank))
        character_sums = _accumulate_log_probabilities(self._probabilities[crop_indices, :, group_ids])
        extended = np.full(state.log_probabilities.shape, LOG_ZERO, np.float32)
        extended[:, _ENDS_IN_CHARACTER, 1:] = _compute_run_log_probabilities(entries, character_sums)
        extended[:, _ENDS_IN_BLANK, 1:] = _compute_run_log_probabilities(
            extended[:, _ENDS_IN_CHARACTER], self._blank_sums[crop_indices]
        )
        return CtcPrefixState(extended, group_ids)

    def score_next_groups(self, state: CtcPrefixState, crop_indices: IndexArray) -> FloatArray:
        """(rows, groups) probabilities, with that of ending the text at `EOS_ID`."""
        rows = np.arange(len(crop_indices))
        log_forward = state.log_probabilities + self._padding_mask[crop_indices]
        log_forward -= log_forward.max((1, 2), keepdims=True)
        forward = np.exp(np.maximum(log_forward, _MIN_RELATIVE_LOG_PROBABILITY))
        extensions = forward[:, :, :-1] @ self._probabilities[crop_indices]  # (rows, 2, groups)
        extensions[rows, _ENDS_IN_CHARACTER, state.last_group_ids] = 0  # a repeat needs a blank in between
        extensions[:, :, EOS_ID] = forward[rows, :, self._column_counts[crop_indices]]
        probabilities = extensions[:, _ENDS_IN_CHARACTER] + extensions[:, _ENDS_IN_BLANK]
        return probabilities / probabilities.sum(1, keepdims=True)
