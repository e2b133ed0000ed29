"""The recognition pipeline, from gray crops to readings.

Every crop gets a greedy pass. Only low-confidence crops get orientation correction, test-time augmentation, and a beam
search with joint CTC/attention decoding and shallow fusion.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rare_ocr.decoding.beam_search import BeamConfig
from rare_ocr.decoding.constraints.base import Constraint, Unconstrained
from rare_ocr.decoding.constraints.word_prior import WordPrior
from rare_ocr.decoding.options import DecodingOptions
from rare_ocr.decoding.ranking import Candidate, rank_hypotheses
from rare_ocr.imaging.cropping import Crop
from rare_ocr.imaging.sharpness import measure_sharpness
from rare_ocr.inference.confidence import compute_constrained_bound, compute_word_prior_bound, mask_unknown_tokens
from rare_ocr.inference.greedy_pass import GreedyResult, run_greedy_pass
from rare_ocr.inference.orientation import correct_orientation
from rare_ocr.inference.results import Alternative, Reading
from rare_ocr.inference.search_batching import SearchJob, run_search_jobs
from rare_ocr.inference.second_pass import encode_second_pass_views
from rare_ocr.inference.trace import DecodingTrace
from rare_ocr.model.calibration import Calibration
from rare_ocr.model.charset import UNKNOWN_CHARACTER
from rare_ocr.model.onnx_runtime import EncoderOutput, OnnxModelRunner

UNCONSTRAINED_SCORE_MARGIN = 3.0
"""Nats below the best hypothesis at which others are pruned. Their probability goes to the residual in ranking."""
CONSTRAINED_SCORE_MARGIN = 7.0
"""Larger, since the prior odds of a constraint multiply the probability of every allowed text."""

_MIN_DEFAULT_EXACT_SCORE = -25.0
"""Nats. Unless an exact search is requested, it stops here: an answer below this has a confidence of 0 anyway."""

MIN_SHARP_TEXT_SHARPNESS = 0.82
"""From this `measure_sharpness`, text counts as not degraded. Chosen on validation crops and rendered codes."""
WORD_PRIOR_WEIGHTS = {0.79: 1.0, MIN_SHARP_TEXT_SHARPNESS: 0.5}
"""The word prior's weight below each sharpness."""

_MIN_EMPTY_PROBABILITY = 0.5
"""Above this probability of the empty text, a crop matches no constraint."""

_LARGE_IMAGE_SIDE = 256
"""Pixels. Text may vanish when a larger image is resized to the network's input."""
_MAX_UNIFORM_RANGE = 16
"""Gray levels. An image with a larger range may hold text."""
_MAX_LARGE_EMPTY_CONFIDENCE = 0.3
"""The limit on the confidence that a large, non-uniform image has no text."""


@dataclass
class _CropState:
    """The intermediate results of one crop."""

    crop: Crop
    options: DecodingOptions
    greedy: GreedyResult
    second_pass_views: list[EncoderOutput] = field(default_factory=list)
    unconstrained_candidates: list[Candidate] = field(default_factory=list)
    constrained_candidates: list[Candidate] = field(default_factory=list)
    n_best_candidates: list[Candidate] = field(default_factory=list)

    uses_word_prior: bool = False
    """The word prior took part in the unconstrained search."""

    def get_views(self) -> list[EncoderOutput]:
        return self.second_pass_views or [self.greedy.encoded_view]


def _configure_search(options: DecodingOptions, constraint: Constraint) -> BeamConfig:
    if options.beam_size:
        return BeamConfig(options.beam_size, CONSTRAINED_SCORE_MARGIN)
    return BeamConfig(constraint.default_beam_size, CONSTRAINED_SCORE_MARGIN, min_exact_score=_MIN_DEFAULT_EXACT_SCORE)


class RecognitionPipeline:
    def __init__(
        self, runner: OnnxModelRunner, calibration: Calibration, *, use_word_prior: bool, use_second_pass: bool
    ) -> None:
        self._runner = runner
        self._charset = runner.charset
        self._calibration = calibration
        self._use_second_pass = use_second_pass
        self._unconstrained = Unconstrained(runner.charset, use_truecasing=use_word_prior)
        weights = WORD_PRIOR_WEIGHTS if use_word_prior else {}
        self._word_priors = {sharpness: WordPrior(runner.charset, weight) for sharpness, weight in weights.items()}

    def read_crops(self, crops: Sequence[Crop], options: Sequence[DecodingOptions]) -> list[Reading]:
        """Read each crop with its own options. A reading never depends on the other crops."""
        results = run_greedy_pass(self._runner, [crop.gray for crop in crops])
        if self._use_second_pass:
            results = correct_orientation(self._runner, results)
        states = [_CropState(*fields) for fields in zip(crops, options, results, strict=True)]
        if self._use_second_pass:
            self._add_second_pass_views(states)
        run_search_jobs(self._runner, [job for state in states for job in self._plan_searches(state)])
        return [self._build_reading(state) for state in states]

    def _add_second_pass_views(self, states: Sequence[_CropState]) -> None:
        states = [state for state in states if not state.greedy.is_confident and state.options.beam_size != 1]
        results = [state.greedy for state in states]
        box_views = [state.crop.get_box_views() for state in states]
        for state, views in zip(states, encode_second_pass_views(self._runner, results, box_views), strict=True):
            state.second_pass_views = views

    def _select_language_model(self, state: _CropState) -> Unconstrained:
        """The word prior, weighted by how degraded the crop is."""
        if not self._word_priors:
            return self._unconstrained
        sharpness = measure_sharpness(state.greedy.pixels)
        return next((prior for limit, prior in self._word_priors.items() if sharpness < limit), self._unconstrained)

    def _plan_searches(self, state: _CropState) -> list[SearchJob]:
        """Rank the greedy hypothesis where it suffices, and list the searches that remain."""
        jobs = self._plan_unconstrained_search(state)
        if state.options.constraint:
            jobs += self._plan_constrained_search(state, state.options.constraint)
        if state.options.n_best and state.options.n_best > 1:
            jobs.append(self._plan_n_best_search(state, state.options.n_best))
        return jobs

    def _plan_unconstrained_search(self, state: _CropState) -> list[SearchJob]:
        beam_size = None if state.options.constraint else state.options.beam_size
        is_beam_requested = beam_size is not None and beam_size > 1
        if state.second_pass_views or (is_beam_requested and not state.greedy.is_confident):
            language_model = self._select_language_model(state)
            state.uses_word_prior = language_model is not self._unconstrained
            beam_size = beam_size or language_model.default_beam_size
            config = BeamConfig(beam_size, UNCONSTRAINED_SCORE_MARGIN, prune_prefixes=True)
            return [SearchJob(state.get_views(), language_model, config, state.unconstrained_candidates)]
        state.unconstrained_candidates = rank_hypotheses([state.greedy.hypothesis], self._unconstrained, self._charset)
        return []

    def _plan_constrained_search(self, state: _CropState, constraint: Constraint) -> list[SearchJob]:
        greedy = state.greedy
        if greedy.is_confident:
            final_state = constraint.match_hypothesis(greedy.hypothesis)
            if final_state is not None:
                hypothesis = greedy.hypothesis._replace(constraint_state=final_state)
                state.constrained_candidates = rank_hypotheses([hypothesis], constraint, self._charset, searched=False)
                return []
            if not greedy.text:
                return []
        config = _configure_search(state.options, constraint)
        return [SearchJob(state.get_views(), constraint, config, state.constrained_candidates)]

    def _plan_n_best_search(self, state: _CropState, n_best: int) -> SearchJob:
        """A separate search, so that requesting alternatives cannot change the answer."""
        constraint = state.options.constraint or self._select_language_model(state)
        hypothesis_count = 2 * n_best + 2  # several hypotheses may give the same text
        config = _configure_search(state.options, constraint)
        # Without a lower bound, an exact search also finds the least probable alternatives.
        beam_size = max(config.beam_size, hypothesis_count)
        config = config._replace(beam_size=beam_size, n_best=hypothesis_count, min_exact_score=-math.inf)
        return SearchJob(state.get_views(), constraint, config, state.n_best_candidates)

    def _build_reading(self, state: _CropState) -> Reading:
        options = state.options
        unconstrained = Candidate("", 0.0, state.greedy.hypothesis)
        if state.unconstrained_candidates:
            unconstrained = state.unconstrained_candidates[0]
        is_empty = not unconstrained.text and unconstrained.probability > _MIN_EMPTY_PROBABILITY

        answer: Candidate | None = unconstrained
        if options.constraint:
            answer = state.constrained_candidates[0] if state.constrained_candidates and not is_empty else None

        text = None
        confidence = 0.0
        alternatives: tuple[Alternative, ...] = ()
        if answer:
            confidence = min(
                self._compute_confidence(answer, state.crop), self._compute_bound(state, answer, unconstrained)
            )
            if confidence >= options.min_confidence or is_empty:
                text = answer.text
            if options.n_best:
                best = Alternative(answer.text, confidence)
                alternatives = self._build_alternatives(best, state, options.n_best)
        return Reading(
            text=text,
            confidence=confidence,
            angle=90 * state.greedy.quarter_turns,
            alternatives=alternatives,
            unconstrained=unconstrained.text if options.constraint else None,
            region=state.crop.region_index,
            polygon=state.crop.polygon,
            trace=self._build_trace(state, answer or unconstrained),
        )

    def _compute_confidence(self, candidate: Candidate, crop: Crop) -> float:
        if UNKNOWN_CHARACTER in candidate.text:
            return 0.0
        confidence = self._calibration(candidate.probability)
        is_large = min(crop.transform.size) > _LARGE_IMAGE_SIDE
        if not candidate.text and is_large and np.ptp(crop.gray) > _MAX_UNIFORM_RANGE:
            return min(confidence, _MAX_LARGE_EMPTY_CONFIDENCE)
        return confidence

    def _compute_bound(self, state: _CropState, answer: Candidate, unconstrained: Candidate) -> float:
        """The upper bound on the answer's confidence, where a constraint or the word prior has changed the text."""
        bound = 1.0
        if state.uses_word_prior and state.unconstrained_candidates:
            bound = compute_word_prior_bound(state.unconstrained_candidates, state.greedy.hypothesis, self._charset)
        if not state.options.constraint or bound == 0:  # 0 marks an unknown glyph, which no constraint resolves
            return bound
        if answer.text == unconstrained.text:
            return 1.0
        is_sharp = measure_sharpness(state.greedy.pixels) >= MIN_SHARP_TEXT_SHARPNESS
        return compute_constrained_bound(answer, unconstrained, self._charset, self._calibration, is_sharp=is_sharp)

    def _build_trace(self, state: _CropState, candidate: Candidate) -> DecodingTrace:
        transform = state.crop.transform
        if state.greedy.quarter_turns:
            transform = replace(transform, quarter_turns=(transform.quarter_turns + state.greedy.quarter_turns) % 4)
        fiducials = state.second_pass_views[0].fiducials if state.second_pass_views else state.greedy.fiducials
        hypothesis = candidate.hypothesis
        probabilities = hypothesis.token_probabilities
        if not state.options.constraint:  # the model also chose the case, so its uncertainty counts
            probabilities = hypothesis.class_probabilities[np.arange(len(probabilities)), hypothesis.class_ids]
        probabilities = mask_unknown_tokens(probabilities, hypothesis, self._charset)
        return DecodingTrace(
            transform=transform,
            fiducials=fiducials.copy(),
            tps_vertical_scale=self._runner.architecture.tps_vertical_scale,
            text=candidate.text,
            decoded_text=self._charset.decode_ids(hypothesis.class_ids[hypothesis.is_emitted].tolist()),
            attention_weights=hypothesis.attention_weights[hypothesis.is_emitted],
            token_probabilities=probabilities[hypothesis.is_emitted],
            calibration=self._calibration,
            has_alternatives=state.options.n_best is not None,
            source=state.crop.source,
        )

    def _build_alternatives(self, answer: Alternative, state: _CropState, n_best: int) -> tuple[Alternative, ...]:
        """The answer, then the next best texts, scaled so that all confidences sum to at most 1."""
        others = [candidate for candidate in state.n_best_candidates if candidate.text not in ("", answer.text)]
        others.sort(key=lambda candidate: (UNKNOWN_CHARACTER in candidate.text, -candidate.probability))
        others = others[: n_best - 1]
        confidences = [min(self._compute_confidence(candidate, state.crop), answer.confidence) for candidate in others]
        scale = min(1.0, (1 - answer.confidence) / (math.fsum(confidences) or 1))
        alternatives = [
            Alternative(candidate.text, scale * confidence)
            for candidate, confidence in zip(others, confidences, strict=True)
        ]
        return answer, *alternatives
