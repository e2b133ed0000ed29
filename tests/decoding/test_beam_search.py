"""Properties of the beam search, against scoring each text one step at a time."""

import itertools
import math
from random import Random

import numpy as np
import pytest
from PIL import ImageFilter

from rare_ocr import Lexicon
from rare_ocr.decoding.beam_search import BeamConfig, run_beam_search
from rare_ocr.decoding.constraints.base import Unconstrained
from rare_ocr.decoding.constraints.lexicon import get_lexicon_constraint
from rare_ocr.decoding.constraints.word_prior import WordPrior
from rare_ocr.decoding.joint_scorer import JointScorer
from rare_ocr.decoding.options import build_decoding_options
from rare_ocr.imaging.cropping import load_crop
from rare_ocr.model.archive import load_model
from rare_ocr.model.charset import EOS_ID
from rare_ocr.model.onnx_runtime import EncoderOutput, OnnxModelRunner
from tests.helpers.rendering import render_text

TEXTS = ["seat", "tease", "state", "test", "east", "taste"]


def render_blurred_crop(text, radius):
    return load_crop(render_text(text).filter(ImageFilter.GaussianBlur(radius))).gray


@pytest.fixture(scope="module")
def runner():
    return OnnxModelRunner(load_model())


@pytest.fixture(scope="module")
def encoded(runner):
    crops = [render_blurred_crop(text, 3 + 0.6 * index) for index, text in enumerate(TEXTS)]
    return runner.encode_crops(crops, runner.architecture.rectified_widths[0])


def decode_stepwise(runner, encoded, crop_index, select_group):
    """Feed the decoder `select_group(step_index, probabilities)` until that is EOS. Returns the groups and score."""
    state = runner.create_initial_state(1, encoded.encoder_features.shape[1])
    group_id = EOS_ID
    group_ids = []
    score = 0.0
    while group_id != EOS_ID or not group_ids:
        output = runner.run_decoder_step(encoded, np.array([crop_index]), np.array([group_id]), *state)
        state = output.hidden_state, output.attention_weights
        group_id = int(select_group(len(group_ids), output.group_probabilities[0]))
        group_ids.append(group_id)
        score += math.log(output.group_probabilities[0, group_id])
    return group_ids, score


def score_text(runner, encoded, crop_index, text):
    group_ids = [*map(runner.charset.get_group_id, text), EOS_ID]
    return decode_stepwise(runner, encoded, crop_index, lambda step_index, _: group_ids[step_index])[1]


def test_beam_search_with_one_prefix_is_greedy(runner, encoded):
    results = run_beam_search(JointScorer(runner, [encoded]), Unconstrained(runner.charset), BeamConfig(1))
    for crop_index, (hypothesis,) in enumerate(results):
        group_ids, score = decode_stepwise(runner, encoded, crop_index, lambda _, probabilities: probabilities.argmax())
        assert runner.charset.group_ids[hypothesis.class_ids].tolist() == group_ids
        assert hypothesis.score == pytest.approx(score, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_beam_search_wide_or_exact_equals_scoring_every_entry(runner, encoded, seed):
    rng = Random(seed)
    entries = sorted({"".join(rng.choices("aest", k=rng.randint(1, 6))) for _ in range(40)})
    constraint = get_lexicon_constraint(Lexicon(entries), runner.charset)
    expected_rankings = [
        sorted(((score_text(runner, encoded, crop_index, entry), entry) for entry in entries), reverse=True)[:3]
        for crop_index in range(len(TEXTS))
    ]
    for beam_size in (100, math.inf):
        results = run_beam_search(JointScorer(runner, [encoded]), constraint, BeamConfig(beam_size, n_best=3))
        for hypotheses, expected in zip(results, expected_rankings, strict=True):
            expected_scores, expected_entries = zip(*expected, strict=True)
            assert tuple(constraint.get_spellings(best)[0].text for best in hypotheses[:3]) == expected_entries
            assert [best.score for best in hypotheses[:3]] == pytest.approx(expected_scores, abs=1e-2)


def test_beam_search_batches_crops_with_different_view_counts(runner, encoded):
    def compute_scores(rows, view_counts):
        scorer = JointScorer(runner, [EncoderOutput(*(array[rows] for array in encoded))], view_counts, use_ctc=True)
        results = run_beam_search(scorer, Unconstrained(runner.charset), BeamConfig(4, 6))
        return [[hypothesis.score for hypothesis in hypotheses] for hypotheses in results]

    unbatched = [compute_scores(rows, [len(rows)])[0] for rows in ([4, 5], [3], [0, 1, 2])]
    assert compute_scores([4, 5, 3, 0, 1, 2], [2, 1, 3]) == [pytest.approx(scores, abs=1e-3) for scores in unbatched]


@pytest.mark.parametrize(
    ("lexicon", "pattern"), [(None, None), (Lexicon(TEXTS), None), (None, "[a-z]{30,}"), (None, ".{70}")]
)
def test_beam_search_batches_crops_of_different_widths(runner, lexicon, pattern):
    """The patterns require more characters than some or all of the crops have columns."""
    options = build_decoding_options(runner.charset, lexicon, pattern, None, None, None, 0)
    constraint = options.constraint or WordPrior(runner.charset)
    crops = [render_blurred_crop(text, 4) for text in ("te-st", "state", "a seat")]
    batches = [runner.encode_crops(crops[:count], width) for count, width in ((3, 64), (1, 96), (2, 192))]

    def list_hypotheses(batches, view_counts):
        scorer = JointScorer(runner, batches, view_counts, use_ctc=True)
        return list(itertools.chain(*run_beam_search(scorer, constraint, BeamConfig(4, 6))))

    unbatched = [
        hypothesis
        for batch, view_counts in zip(batches, ([2, 1], [1], [2]), strict=True)
        for hypothesis in list_hypotheses([batch], view_counts)
    ]
    assert len(unbatched) >= 4
    for actual, expected in zip(list_hypotheses(batches, [2, 1, 1, 2]), unbatched, strict=True):
        assert actual.class_ids.tolist() == expected.class_ids.tolist()
        assert actual.score == pytest.approx(expected.score, abs=1e-3)
        np.testing.assert_allclose(actual.attention_weights, expected.attention_weights, atol=1e-5)
