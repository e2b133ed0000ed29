"""Batched beam search under a constraint. Greedy decoding and exact search are its two extremes."""

import itertools
import math
from typing import NamedTuple, Protocol

import numpy as np

from rare_ocr.common.array_types import BoolArray, FloatArray, IndexArray
from rare_ocr.decoding.hypotheses import NO_TRANSITION, BackpointerTable, Beam, Hypothesis
from rare_ocr.decoding.joint_scorer import JointScorer
from rare_ocr.model.architecture import MAX_EXTRA_STEPS
from rare_ocr.model.charset import EOS_ID
from rare_ocr.model.onnx_runtime import DecoderOutput

_SKIP_PENALTY = math.log(0.3)
"""Added for skipping a punctuation mark, or a space that the constraint could also emit."""

MAX_SEARCH_WORK = 1 << 21
"""The work budget of one crop, as beam size × columns². A step costs beam size × columns; steps grow with columns."""
MIN_BUDGET_BEAM_SIZE = 12
"""The budget never narrows a beam below this, the largest default."""

_BOUNDING_BEAM_SIZE = 8
"""The beam size of the search whose scores bound an exact search."""

_SCORE_TOLERANCE = 1e-3
"""Nats by which float32 rounding may change a score between two searches."""


class TransitionScores(NamedTuple):
    log_probabilities: FloatArray  # (rows, symbols)
    """Negative infinity where a transition is illegal."""
    next_states: IndexArray  # (rows, symbols)


class TransitionScorer(Protocol):
    """What the search needs of a constraint. The initial state is 0, and the symbol `EOS_ID` ends the text."""

    uses_groups: bool
    """Symbols are group IDs, not class IDs."""
    allows_skips: bool
    """A punctuation mark that is the model's most probable class may be skipped."""
    states_identify_prefixes: bool
    """Hypotheses in the same state have emitted the same text, so they can be recombined."""

    def score_transitions(
        self, states: IndexArray, output: DecoderOutput, *, force_termination: bool
    ) -> TransitionScores:
        """Score every symbol for each row.

        With `force_termination`, only transitions toward a final state are legal. `next_states` does not depend on it.
        """


class BeamConfig(NamedTuple):
    """The pruning parameters of a search."""

    beam_size: float = 1
    """Prefixes kept for each crop; infinite for an exact search."""
    score_margin: float = 0.0
    """Hypotheses more than this many nats below the best are pruned, unless they are among the `n_best`."""
    n_best: int = 1
    prune_prefixes: bool = False
    """Also prune prefixes that are `score_margin` below the best prefix. Requires that every prefix can finish."""
    min_exact_score: float = -math.inf
    """An exact search leaves hypotheses below this score to its bounding search."""


class _DecodedTokens(NamedTuple):
    symbols: IndexArray
    """For a skip, the skipped mark."""
    is_emitted: BoolArray
    skip_penalties: FloatArray | float


def run_beam_search(scorer: JointScorer, constraint: TransitionScorer, config: BeamConfig) -> list[list[Hypothesis]]:
    """The finished hypotheses of each crop, best first."""
    min_scores = np.full(len(scorer.column_counts), -np.inf)
    if config.beam_size < math.inf:
        return _BeamSearchDecoder(scorer, constraint, config, min_scores).decode_crops()
    # Branch and bound: scores never increase, so a narrow search gives the exact one a lower bound.
    bounding_results = run_beam_search(scorer, constraint, config._replace(beam_size=_BOUNDING_BEAM_SIZE))
    for crop_index, hypotheses in enumerate(bounding_results):
        threshold = _compute_score_threshold([hypothesis.score for hypothesis in hypotheses], config)
        min_scores[crop_index] = max(threshold - _SCORE_TOLERANCE, config.min_exact_score)
    exact_results = _BeamSearchDecoder(scorer, constraint, config, min_scores).decode_crops()
    # The work budget or `min_exact_score` may have pruned what the bounding search found.
    return [
        exact if exact and (not bounding or exact[0].score > bounding[0].score - _SCORE_TOLERANCE) else bounding
        for exact, bounding in zip(exact_results, bounding_results, strict=True)
    ]


class _BeamSearchDecoder:
    """The state of one search."""

    def __init__(
        self, scorer: JointScorer, constraint: TransitionScorer, config: BeamConfig, min_scores: FloatArray
    ) -> None:
        self._scorer = scorer
        self._charset = scorer.charset
        self._constraint = constraint
        self._config = config
        self._min_scores = min_scores
        """For each crop, the score that a prefix must exceed. It rises as hypotheses finish."""
        self._finished_scores: list[list[float]] = [[] for _ in scorer.column_counts]
        self._step_limits = np.array(scorer.column_counts) + MAX_EXTRA_STEPS
        """For each crop, the step from which termination is forced."""
        budget_beam_sizes = np.maximum(MAX_SEARCH_WORK // np.square(scorer.column_counts), MIN_BUDGET_BEAM_SIZE)
        self._beam_sizes = np.minimum(budget_beam_sizes, config.beam_size)
        self._min_step_limit = min(scorer.column_counts) + MAX_EXTRA_STEPS
        self._table = BackpointerTable(self._charset.group_ids, uses_groups=constraint.uses_groups)

    def decode_crops(self) -> list[list[Hypothesis]]:
        crop_count = len(self._scorer.column_counts)
        beam = Beam(
            crop_indices=np.arange(crop_count),
            scores=np.zeros(crop_count, np.float32),
            constraint_states=np.zeros(crop_count, np.int64),
            backpointers=np.full(crop_count, NO_TRANSITION),
            skip_penalties=np.zeros(crop_count, np.float32),
        )
        output = self._scorer.start_decoding()
        for step_index in itertools.count():
            transitions = self._score_step(beam, output, step_index)
            scores = transitions.log_probabilities + beam.scores[:, None]
            rows, symbols = self._select_transitions(beam, scores, transitions.next_states)
            is_active = symbols != EOS_ID
            decoded_symbols, is_emitted, skip_penalties = self._resolve_skips(output, transitions, rows, symbols)
            beam = Beam(
                crop_indices=beam.crop_indices[rows],
                scores=scores[rows, symbols],
                constraint_states=transitions.next_states[rows, symbols],
                backpointers=self._table.add_step(beam, output, rows, decoded_symbols, is_emitted),
                skip_penalties=beam.skip_penalties[rows] + skip_penalties,
            )
            if False in is_active.tolist():  # on few rows, much faster than `ndarray.all`
                active_indices = self._finish_hypotheses(beam, is_active)
                beam = beam.select_rows(active_indices)
                rows = rows[active_indices]
                decoded_symbols = decoded_symbols[active_indices]
            if not len(rows):
                break
            group_ids = decoded_symbols if self._constraint.uses_groups else self._charset.group_ids[decoded_symbols]
            output = self._scorer.advance_rows(rows, group_ids)
        return self._table.backtrack_hypotheses(self._scorer.column_counts, self._min_scores)

    def _score_step(self, beam: Beam, output: DecoderOutput, step_index: int) -> TransitionScores:
        """Score the transitions, and force termination with a narrow beam for the crops at their step limit."""
        transitions = self._score_transitions(beam, output, force_termination=False)
        if step_index >= self._min_step_limit:
            is_over_limit = step_index >= self._step_limits[beam.crop_indices]
            late_crops = beam.crop_indices[is_over_limit]
            self._beam_sizes[late_crops] = np.minimum(self._beam_sizes[late_crops], MIN_BUDGET_BEAM_SIZE)
            forced = self._score_transitions(beam, output, force_termination=True)
            transitions.log_probabilities[is_over_limit] = forced.log_probabilities[is_over_limit]
        return transitions

    def _score_transitions(self, beam: Beam, output: DecoderOutput, *, force_termination: bool) -> TransitionScores:
        """The constraint's transitions. If it allows skips, a last symbol skips the most probable class."""
        states = beam.constraint_states
        transitions = self._constraint.score_transitions(states, output, force_termination=force_termination)
        if not self._constraint.allows_skips:
            return transitions
        rows = np.arange(len(states))
        class_ids = output.class_probabilities.argmax(1)
        symbols = self._get_symbols(class_ids)
        can_emit = transitions.log_probabilities[rows, symbols] > -np.inf
        is_redundant = can_emit & (transitions.next_states[rows, symbols] == states)
        can_skip = self._charset.punctuation_mask[class_ids] & ~is_redundant & (not force_termination)
        is_free = (class_ids == self._charset.class_ids.get(" ", -1)) & ~can_emit
        skip_scores = np.log(output.class_probabilities[rows, class_ids]) + np.where(is_free, 0, _SKIP_PENALTY)
        skip_scores[~can_skip] = -np.inf
        return TransitionScores(
            np.column_stack([transitions.log_probabilities, skip_scores]),
            np.column_stack([transitions.next_states, states]),
        )

    def _select_transitions(
        self, beam: Beam, scores: FloatArray, next_states: IndexArray
    ) -> tuple[IndexArray, IndexArray]:
        """The rows and symbols of each crop's best transitions, ordered by crop."""
        if self._config.beam_size == 1:
            return _select_greedy_transitions(scores)
        min_scores = self._min_scores
        if self._config.prune_prefixes:
            min_scores = min_scores.copy()
            np.maximum.at(min_scores, beam.crop_indices, scores.max(1) - self._config.score_margin)
        rows, symbols = (scores > min_scores[beam.crop_indices, None]).nonzero()
        order = np.lexsort((-scores[rows, symbols], beam.crop_indices[rows]))
        if self._constraint.states_identify_prefixes:
            # Hypothesis recombination: of those that differ only in their skipped marks, the best is kept.
            keys = 2 * next_states[rows, symbols] + (symbols == EOS_ID)
            keys = keys * len(min_scores) + beam.crop_indices[rows]
            order = order[np.sort(np.unique(keys[order], return_index=True)[1])]
        crop_indices = beam.crop_indices[rows[order]]
        ranks = np.arange(len(order)) - crop_indices.searchsorted(crop_indices)
        selected_indices = order[ranks < self._beam_sizes[crop_indices]]
        return rows[selected_indices], symbols[selected_indices]

    def _get_symbols(self, class_ids: IndexArray) -> IndexArray:
        return self._charset.group_ids[class_ids] if self._constraint.uses_groups else class_ids

    def _resolve_skips(
        self, output: DecoderOutput, transitions: TransitionScores, rows: IndexArray, symbols: IndexArray
    ) -> _DecodedTokens:
        if not self._constraint.allows_skips:
            return _DecodedTokens(symbols, symbols != EOS_ID, 0.0)
        is_skip = symbols == transitions.log_probabilities.shape[1] - 1
        marks = self._get_symbols(output.class_probabilities.argmax(1)[rows])
        penalties = transitions.log_probabilities[rows, symbols] - np.log(output.class_probabilities.max(1)[rows])
        return _DecodedTokens(
            np.where(is_skip, marks, symbols), (symbols != EOS_ID) & ~is_skip, np.where(is_skip, penalties, 0)
        )

    def _finish_hypotheses(self, beam: Beam, is_active: BoolArray) -> IndexArray:
        """Record the rows that reached EOS, and return the indices of the rows that can still compete."""
        finished = beam.select_rows((~is_active).nonzero()[0])
        self._table.add_finished(finished)
        if self._config.beam_size > 1:
            for crop_index, score in zip(finished.crop_indices.tolist(), finished.scores.tolist(), strict=True):
                self._finished_scores[crop_index].append(score)
                threshold = _compute_score_threshold(self._finished_scores[crop_index], self._config)
                self._min_scores[crop_index] = max(self._min_scores[crop_index], threshold)
            is_active = is_active & (beam.scores > self._min_scores[beam.crop_indices])
        return is_active.nonzero()[0]


def _select_greedy_transitions(scores: FloatArray) -> tuple[IndexArray, IndexArray]:
    """The best symbol of each row that has a legal one."""
    rows = np.arange(len(scores))
    symbols = scores.argmax(1)
    best_scores = scores[rows, symbols]
    if -math.inf in best_scores.tolist():
        is_legal = best_scores > -np.inf
        return rows[is_legal], symbols[is_legal]
    return rows, symbols


def _compute_score_threshold(finished_scores: list[float], config: BeamConfig) -> float:
    """The score below which no further hypothesis is needed. Sorts `finished_scores` in place."""
    if len(finished_scores) < config.n_best:
        return -math.inf
    finished_scores.sort(reverse=True)
    return min(finished_scores[0] - config.score_margin, finished_scores[config.n_best - 1])
