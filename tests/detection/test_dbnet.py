import sys

import numpy as np
import pytest

from rare_ocr import ModelError
from rare_ocr.detection.dbnet import DBNet, _flush_subnormal_weights, find_default_detector
from tests.helpers.photos import write_detector


def test_dbnet_receives_bgr_from_minus_one_to_one_in_multiples_of_32(tmp_path):
    pixels = np.full((100, 200, 3), (0, 0, 153), np.uint8)
    probabilities = DBNet(write_detector(tmp_path / "model.onnx")).compute_probabilities(pixels, 0.5)
    assert probabilities.shape == (64, 96)
    assert probabilities == pytest.approx(1 / (1 + np.exp(10 * 0.2)), abs=1e-4)


def test_dbnet_resizes_to_a_fixed_input_shape(tmp_path):
    network = DBNet(write_detector(tmp_path / "model.onnx", input_shape=(1, 3, 32, 64)))
    assert network.compute_probabilities(np.zeros((300, 100), np.uint8), 1).shape == (32, 64)


def test_dbnet_rejects_logits(tmp_path):
    network = DBNet(write_detector(tmp_path / "model.onnx", activation="Identity"))
    with pytest.raises(ModelError, match="must return probabilities"):
        network.compute_probabilities(np.zeros((32, 32), np.uint8), 1)


@pytest.mark.parametrize(("name", "message"), [("missing.onnx", "cannot open"), ("text.onnx", "not a valid ONNX")])
def test_dbnet_rejects_an_invalid_file(tmp_path, name, message):
    (tmp_path / "text.onnx").write_text("not a model")
    with pytest.raises(ModelError, match=message):
        DBNet(tmp_path / name)


def test_flush_subnormal_weights_keeps_the_others(tmp_path):
    onnx = pytest.importorskip("onnx")
    model = onnx.load_model_from_string(_flush_subnormal_weights(write_detector(tmp_path / "model.onnx").read_bytes()))
    assert onnx.numpy_helper.to_array(model.graph.initializer[0]).ravel().tolist() == [-10, 0, 0]


def test_find_default_detector_names_the_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    with pytest.raises(ModelError, match=r"pip install 'rare-ocr\[detect\]'"):
        find_default_detector()
