import pytest
import torch

from rare_ocr import Reader
from rare_ocr.training.charset_extension import add_characters
from rare_ocr.training.export.onnx_export import export_network
from tests.helpers.rendering import render_text


def test_add_characters_keeps_readings(shipped_network, float_model):
    images = [render_text(text).rotate(angle, expand=True) for text in ("Harbour", "r12.50") for angle in (0, 30)]
    extended = add_characters(shipped_network, "北京ẅЖ")
    assert len(extended.charset) == len(shipped_network.charset) + 4
    expected = list(Reader(float_model).read_many(images))
    readings = list(Reader(export_network(extended)).read_many(images))
    assert [reading.text for reading in readings] == [reading.text for reading in expected]
    expected_confidences = [reading.confidence for reading in expected]
    assert [reading.confidence for reading in readings] == pytest.approx(expected_confidences, abs=2e-3)


def test_add_characters_initializes_from_base_letter_or_mean(shipped_network):
    trained = shipped_network.decoder.classes
    extended = add_characters(shipped_network, "ṙЖ").decoder.classes
    base_id = shipped_network.charset.class_ids["r"]
    assert torch.equal(extended.weight[:-2], trained.weight)
    assert torch.equal(extended.weight[-2], trained.weight[base_id])
    assert extended.bias[-2] == trained.bias[base_id] - 3
    assert torch.equal(extended.weight[-1], trained.weight.mean(0))
