"""The first pass: greedy decoding of every crop, checked against the CTC head."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rare_ocr.common.array_types import Pixels, Points
from rare_ocr.common.grouping import group_indices_by_key
from rare_ocr.decoding import ctc
from rare_ocr.decoding.beam_search import BeamConfig, run_beam_search
from rare_ocr.decoding.constraints.base import Unconstrained
from rare_ocr.decoding.hypotheses import Hypothesis
from rare_ocr.decoding.joint_scorer import JointScorer
from rare_ocr.model.charset import UNREADABLE_LABEL
from rare_ocr.model.onnx_runtime import EncoderOutput, OnnxModelRunner

CONFIDENT_TOKEN_PROBABILITY = 0.9
"""A reading with a token less probable than this gets a second pass."""

_NORMALIZED_TEXT_LENGTH = 10
"""The scores of longer texts are scaled to this many characters."""

_CTC_DISAGREEMENT_PENALTY = 1.0
"""Nats."""


class GreedyResult(NamedTuple):
    """The greedy reading of one crop."""

    pixels: Pixels
    quarter_turns: int
    """Clockwise quarter turns from the input crop to `pixels`."""
    rectified_width: int
    encoder_output: EncoderOutput
    batch_index: int
    hypothesis: Hypothesis
    text: str
    ctc_agrees: bool
    """The CTC head's best path has the same groups, or the model has no CTC head."""
    min_token_probability: float

    @property
    def fiducials(self) -> Points:
        return self.encoder_output.fiducials[self.batch_index]

    @property
    def encoded_view(self) -> EncoderOutput:
        """This crop's row of `encoder_output`, without the batch axis."""
        return EncoderOutput(*(array[self.batch_index] for array in self.encoder_output))

    @property
    def aspect_ratio(self) -> float:
        return float(self.pixels.shape[1] / self.pixels.shape[0])

    @property
    def is_confident(self) -> bool:
        return (
            self.ctc_agrees
            and self.text != UNREADABLE_LABEL
            and self.min_token_probability >= CONFIDENT_TOKEN_PROBABILITY
        )

    @property
    def length_normalized_score(self) -> float:
        """A score that is comparable between words and lines; negative infinity without text."""
        if not self.text.strip():
            return -math.inf
        score = self.hypothesis.score / max(1.0, len(self.text) / _NORMALIZED_TEXT_LENGTH)
        return score if self.ctc_agrees else score - _CTC_DISAGREEMENT_PENALTY


def run_greedy_pass(runner: OnnxModelRunner, crops: Sequence[Pixels]) -> list[GreedyResult]:
    """Encode the crops in one batch for each rectified width, and decode all of them together."""
    if not crops:
        return []
    charset = runner.charset
    widths = (runner.architecture.select_rectified_width(crop.shape[1] / crop.shape[0]) for crop in crops)
    indices_by_width = group_indices_by_key(widths)
    batches = [
        runner.encode_crops([crops[index] for index in indices], width) for width, indices in indices_by_width.items()
    ]
    search_results = iter(run_beam_search(JointScorer(runner, batches), Unconstrained(charset), BeamConfig()))

    results = {}
    for (width, indices), batch in zip(indices_by_width.items(), batches, strict=True):
        ctc_paths = ctc.decode_best_paths(batch.ctc_probabilities) if runner.architecture.use_ctc else None
        for batch_index, crop_index in enumerate(indices):
            (hypothesis,) = next(search_results)
            class_ids = hypothesis.class_ids[:-1]
            results[crop_index] = GreedyResult(
                pixels=crops[crop_index],
                quarter_turns=0,
                rectified_width=width,
                encoder_output=batch,
                batch_index=batch_index,
                hypothesis=hypothesis,
                text=charset.decode_ids(class_ids.tolist()),
                ctc_agrees=ctc_paths is None or ctc_paths[batch_index] == charset.group_ids[class_ids].tolist(),
                min_token_probability=min(hypothesis.token_probabilities.tolist()),
            )
    return [results[crop_index] for crop_index in range(len(crops))]
