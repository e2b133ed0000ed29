"""The hypotheses of a beam search, and the backpointer table from which they are recovered."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rare_ocr.common.array_types import BoolArray, FloatArray, IndexArray
from rare_ocr.model.onnx_runtime import DecoderOutput

PROBABILITY_FLOOR = 1e-35
"""Added before a logarithm or a division. It is near the smallest normal float32."""

NO_TRANSITION = -1
"""The backpointer of the empty prefix."""


class Hypothesis(NamedTuple):
    """One finished token sequence. The arrays have an entry for each decoded character, and one for EOS."""

    score: float
    """The sum of the transition scores, in nats."""
    constraint_state: int
    """The constraint's final state."""
    class_ids: IndexArray
    """The characters, each in its most probable case unless the constraint chose one."""
    is_emitted: BoolArray
    """False for a skipped punctuation mark, and for EOS."""
    token_probabilities: FloatArray
    """The probability of each character's group: that of the character in any case and with any accent."""
    class_probabilities: FloatArray  # (steps, classes)
    attention_weights: FloatArray  # (steps, columns)
    skip_penalty: float = 0.0
    """The part of `score` that penalizes skips. It only steers the search; ranking judges each skip in context."""

    @property
    def model_probability(self) -> float:
        """The probability of the decoded groups, without any bonus or penalty."""
        return math.prod(self.token_probabilities.tolist())


class Beam(NamedTuple):
    """The prefixes of all crops at one step, as parallel arrays ordered by crop."""

    crop_indices: IndexArray
    scores: FloatArray
    constraint_states: IndexArray
    backpointers: IndexArray
    """The `BackpointerTable` index of each prefix's last transition."""
    skip_penalties: FloatArray

    def select_rows(self, rows: IndexArray) -> Beam:
        return Beam._make([array[rows] for array in self])


class _DecoderRows(NamedTuple):
    class_probabilities: FloatArray  # (rows, classes)
    attention_weights: FloatArray  # (rows, columns)


class _Transitions(NamedTuple):
    row_indices: IndexArray
    """The decoder row that scored each transition, counted over all steps."""
    backpointers: IndexArray
    symbols: IndexArray
    is_emitted: BoolArray


def concatenate_records[Record: tuple[np.ndarray, ...]](records: Sequence[Record]) -> Record:
    """Concatenate named tuples of arrays, field by field."""
    return type(records[0])(*map(np.concatenate, zip(*records, strict=True)))


class BackpointerTable:
    """Every transition that a search has taken, with a pointer to the transition before it."""

    def __init__(self, group_ids: IndexArray, *, uses_groups: bool) -> None:
        self._group_ids = group_ids
        self._uses_groups = uses_groups
        self._decoder_rows: list[_DecoderRows] = []
        self._transitions: list[_Transitions] = []
        self._finished: list[Beam] = []
        self._row_count = 0
        self._transition_count = 0

    def add_step(
        self, beam: Beam, output: DecoderOutput, rows: IndexArray, symbols: IndexArray, is_emitted: BoolArray
    ) -> IndexArray:
        """Record the transitions that extend `rows` of `beam` by `symbols`, and return their indices."""
        self._decoder_rows.append(_DecoderRows(output.class_probabilities, output.attention_weights))
        self._transitions.append(_Transitions(rows + self._row_count, beam.backpointers[rows], symbols, is_emitted))
        self._row_count += len(beam.scores)
        self._transition_count += len(rows)
        return np.arange(self._transition_count - len(rows), self._transition_count)

    def add_finished(self, finished: Beam) -> None:
        self._finished.append(finished)

    def backtrack_hypotheses(self, column_counts: Sequence[int], min_scores: FloatArray) -> list[list[Hypothesis]]:
        """For each crop, the finished hypotheses that reach its `min_scores` entry, best first."""
        hypotheses: list[list[Hypothesis]] = [[] for _ in column_counts]
        if not self._finished:
            return hypotheses
        finished = concatenate_records(self._finished)
        order = finished.scores.argsort(kind="stable")[::-1]
        finished = finished.select_rows(order[(finished.scores >= min_scores[finished.crop_indices])[order]])

        # The tokens of all hypotheses are gathered at once, and then sliced.
        transitions = concatenate_records(self._transitions)
        indices, token_slices = _follow_backpointers(transitions.backpointers, finished.backpointers)
        decoder_rows = concatenate_records(self._decoder_rows)
        row_indices = transitions.row_indices[indices]
        class_probabilities = decoder_rows.class_probabilities[row_indices]
        attention_weights = decoder_rows.attention_weights[row_indices]
        is_emitted = transitions.is_emitted[indices]
        class_ids, token_probabilities = self._resolve_symbols(transitions.symbols[indices], class_probabilities)

        for crop_index, score, state, skip_penalty, tokens in zip(
            finished.crop_indices.tolist(),
            finished.scores.tolist(),
            finished.constraint_states.tolist(),
            finished.skip_penalties.tolist(),
            token_slices,
            strict=True,
        ):
            hypothesis = Hypothesis(
                score=score,
                constraint_state=state,
                class_ids=class_ids[tokens],
                is_emitted=is_emitted[tokens],
                token_probabilities=token_probabilities[tokens],
                class_probabilities=class_probabilities[tokens],
                attention_weights=attention_weights[tokens, : column_counts[crop_index]],
                skip_penalty=skip_penalty,
            )
            hypotheses[crop_index].append(hypothesis)
        return hypotheses

    def _resolve_symbols(self, symbols: IndexArray, class_probabilities: FloatArray) -> tuple[IndexArray, FloatArray]:
        """The class of each symbol, and the probability of its group."""
        group_ids = symbols if self._uses_groups else self._group_ids[symbols]
        in_group = (class_probabilities + PROBABILITY_FLOOR) * (self._group_ids == group_ids[:, None])
        class_ids = in_group.argmax(1) if self._uses_groups else symbols
        return class_ids, in_group.sum(1)


def _follow_backpointers(backpointers: IndexArray, last_indices: IndexArray) -> tuple[IndexArray, list[slice]]:
    """The concatenated transition indices of the sequences that end at `last_indices`, and each one's slice."""
    previous_indices = backpointers.tolist()
    indices: list[int] = []
    slices = []
    for index in last_indices.tolist():
        sequence = []
        while index != NO_TRANSITION:
            sequence.append(index)
            index = previous_indices[index]
        slices.append(slice(len(indices), len(indices) + len(sequence)))
        indices += reversed(sequence)
    return np.array(indices, int), slices
