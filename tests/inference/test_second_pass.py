"""The views of the second pass."""

from dataclasses import replace

import numpy as np
import pytest

from rare_ocr.inference.greedy_pass import run_greedy_pass
from rare_ocr.inference.second_pass import create_rectified_views, encode_second_pass_views
from rare_ocr.model.archive import load_model
from rare_ocr.model.onnx_runtime import OnnxModelRunner
from tests.helpers.rendering import render_text


@pytest.mark.parametrize(
    ("ctc_agrees", "min_token_probability", "view_count"), [(True, 0.3, 0), (False, 0.8, 0), (False, 0.3, 1)]
)
def test_second_pass_rectifies_again_only_uncertain_crops_where_ctc_disagrees(
    ctc_agrees, min_token_probability, view_count
):
    (result,) = run_greedy_pass(OnnxModelRunner(load_model()), [np.asarray(render_text("Harbour").convert("L"))])
    assert (
        len(create_rectified_views(result._replace(ctc_agrees=ctc_agrees, min_token_probability=min_token_probability)))
        == view_count
    )


def test_second_pass_cancels_width_reduction():
    model = load_model()
    runner = OnnxModelRunner(replace(model, architecture=replace(model.architecture, width_reduction=24)))
    (result,) = run_greedy_pass(runner, [np.asarray(render_text("Harbour").convert("L").resize((180, 40)))])
    ((view, *_),) = encode_second_pass_views(runner, [result], [[]])
    assert result.rectified_width == 64
    assert len(view.encoder_features) > len(result.encoded_view.encoder_features)
