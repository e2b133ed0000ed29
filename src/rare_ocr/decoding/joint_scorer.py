"""Joint CTC/attention decoding: a weighted geometric mean of the two heads' next-character distributions.

With test-time augmentation, each head's distribution is first averaged over the views of a crop.
"""

import itertools
from collections.abc import Sequence
from functools import cache

import numpy as np

from rare_ocr.common.array_types import FloatArray, IndexArray
from rare_ocr.decoding.ctc import CtcPrefixScorer, CtcPrefixState
from rare_ocr.model.onnx_runtime import DecoderOutput, EncoderOutput, OnnxModelRunner

CTC_WEIGHTS = {32: 0.35, 128: 0.7}
"""The CTC head's weight by column count, interpolated linearly. Attention misaligns more often on long lines."""

_CTC_PROBABILITY_FLOOR = 1e-6
"""Added to the CTC head's probabilities, which are 0 once a text has more characters than its crop has columns."""

_DIVISION_EPSILON = 1e-20


@cache
def _get_ctc_weight(column_count: int) -> float:
    return float(np.interp(column_count, list(CTC_WEIGHTS), list(CTC_WEIGHTS.values())))


class JointScorer:
    """Scores the next character of each search row, and keeps the decoder and CTC states between steps.

    A search row is one prefix of one crop. It takes one decoder row for each view of that crop.

    Args:
        runner: The model.
        batches: The encoded views, one batch for each width, with the views of a crop adjacent.
        view_counts: The number of views of each crop; by default, one.
        use_ctc: Combine the attention decoder with the CTC head, if the model has one.
    """

    _hidden_state: FloatArray
    _attention_weights: FloatArray
    """Padded to the widest batch."""
    _ctc_state: CtcPrefixState

    def __init__(
        self,
        runner: OnnxModelRunner,
        batches: Sequence[EncoderOutput],
        view_counts: Sequence[int] = (),
        *,
        use_ctc: bool = False,
    ) -> None:
        self.charset = runner.charset
        self._runner = runner
        self._batches = batches
        shapes = [batch.encoder_features.shape for batch in batches]
        self._batch_offsets = [0, *itertools.accumulate(shape[0] for shape in shapes)]
        view_column_counts = [shape[1] for shape in shapes for _ in range(shape[0])]

        self._view_indices: IndexArray = np.arange(len(view_column_counts))
        """For each decoder row, the view that it attends to."""
        self._has_multiple_views = 0 < len(view_counts) < len(view_column_counts)
        self._crop_view_counts = view_counts
        self._row_view_counts: IndexArray = self._view_indices
        """With multiple views: for each search row, the number of its decoder rows."""
        self._row_offsets: IndexArray = self._view_indices
        """With multiple views: for each search row, the index of its first decoder row."""

        self.column_counts = view_column_counts
        """For each crop, its number of encoder columns."""
        if self._has_multiple_views:
            self.column_counts = [view_column_counts[end - 1] for end in itertools.accumulate(view_counts)]

        self._ctc_scorer = None
        if use_ctc and runner.architecture.use_ctc:
            self._ctc_scorer = CtcPrefixScorer([batch.ctc_probabilities for batch in batches])
            self._ctc_weights = np.array([*map(_get_ctc_weight, view_column_counts)], np.float32)[:, None]

    def start_decoding(self) -> DecoderOutput:
        """Score the first character, with one search row for each crop."""
        view_count = self._batch_offsets[-1]
        self._view_indices = np.arange(view_count)
        if self._has_multiple_views:
            self._set_row_view_counts(np.array(self._crop_view_counts))
        if self._ctc_scorer:
            self._ctc_state = self._ctc_scorer.start_prefixes(self._view_indices)
        hidden_state, attention_weights = self._runner.create_initial_state(view_count, max(self.column_counts))
        return self._score_step(np.zeros(view_count, np.int64), hidden_state, attention_weights)

    def advance_rows(self, rows: IndexArray, group_ids: IndexArray) -> DecoderOutput:
        """Extend `rows` of the previous step, ordered by crop, by `group_ids`, and score the next character."""
        decoder_rows = rows
        if self._has_multiple_views:
            previous_offsets = self._row_offsets[rows]
            self._set_row_view_counts(self._row_view_counts[rows])
            group_ids = group_ids.repeat(self._row_view_counts)
            shifts = (previous_offsets - self._row_offsets).repeat(self._row_view_counts)
            decoder_rows = np.arange(len(group_ids)) + shifts
        self._view_indices = self._view_indices[decoder_rows]
        if self._ctc_scorer:
            ctc_state = self._ctc_state.select_rows(decoder_rows)
            self._ctc_state = self._ctc_scorer.extend_prefixes(ctc_state, self._view_indices, group_ids)
        return self._score_step(group_ids, self._hidden_state[decoder_rows], self._attention_weights[decoder_rows])

    def _set_row_view_counts(self, view_counts: IndexArray) -> None:
        self._row_view_counts = view_counts
        self._row_offsets = view_counts.cumsum() - view_counts

    def _score_step(self, group_ids: IndexArray, hidden_state: FloatArray, weights: FloatArray) -> DecoderOutput:
        output = self._run_decoder(group_ids, hidden_state, weights)
        self._hidden_state = output.hidden_state
        self._attention_weights = output.attention_weights
        if self._has_multiple_views:
            output = DecoderOutput(
                self._average_views(output.class_probabilities),
                self._average_views(output.group_probabilities),
                output.hidden_state,
                output.attention_weights[self._row_offsets],
            )
        return self._combine_with_ctc(output, self._ctc_scorer) if self._ctc_scorer else output

    def _combine_with_ctc(self, output: DecoderOutput, ctc_scorer: CtcPrefixScorer) -> DecoderOutput:
        """Rescale each group to p_attention^(1 - weight) · p_ctc^weight, normalized. Its classes keep their ratios."""
        ctc_probabilities = ctc_scorer.score_next_groups(self._ctc_state, self._view_indices)
        view_indices = self._view_indices
        if self._has_multiple_views:
            ctc_probabilities = self._average_views(ctc_probabilities)
            view_indices = view_indices[self._row_offsets]
        ratios = (ctc_probabilities + _CTC_PROBABILITY_FLOOR) / (output.group_probabilities + _DIVISION_EPSILON)
        factors = ratios ** self._ctc_weights[view_indices]
        factors /= np.vecdot(output.group_probabilities, factors)[:, None]
        return DecoderOutput(
            output.class_probabilities * factors[:, self.charset.group_ids],
            output.group_probabilities * factors,
            output.hidden_state,
            output.attention_weights,
        )

    def _run_decoder(self, group_ids: IndexArray, hidden_state: FloatArray, weights: FloatArray) -> DecoderOutput:
        """Call the decoder once for each batch that still has rows."""
        if len(self._batches) == 1:
            return self._runner.run_decoder_step(self._batches[0], self._view_indices, group_ids, hidden_state, weights)
        outputs = []
        padded_weights = np.zeros(weights.shape, np.float32)
        # View indices are not sorted within a crop, but they are partitioned by batch, which suffices for bisection.
        row_ranges = itertools.pairwise(self._view_indices.searchsorted(self._batch_offsets).tolist())
        for batch, offset, (start, end) in zip(self._batches, self._batch_offsets, row_ranges, strict=False):
            if start == end:
                continue
            rows = slice(start, end)
            columns = slice(batch.encoder_features.shape[1])
            output = self._runner.run_decoder_step(
                batch, self._view_indices[rows] - offset, group_ids[rows], hidden_state[rows], weights[rows, columns]
            )
            padded_weights[rows, columns] = output.attention_weights
            outputs.append(output)
        return DecoderOutput(
            np.concatenate([output.class_probabilities for output in outputs]),
            np.concatenate([output.group_probabilities for output in outputs]),
            np.concatenate([output.hidden_state for output in outputs]),
            padded_weights,
        )

    def _average_views(self, probabilities: FloatArray) -> FloatArray:
        sums = np.add.reduceat(probabilities, self._row_offsets)
        return sums / self._row_view_counts[:, None].astype(np.float32)
