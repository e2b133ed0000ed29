"""The exported and quantized graphs, against the PyTorch network."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch

from rare_ocr import ModelError, Reader
from rare_ocr.imaging.cropping import load_crop
from rare_ocr.imaging.preprocessing import resize_image
from rare_ocr.model.archive import load_model
from rare_ocr.model.onnx_runtime import OnnxModelRunner
from rare_ocr.training.export.onnx_export import export_network, load_network
from rare_ocr.training.export.quantization import quantize_model
from rare_ocr.training.network import RareNetwork
from tests.helpers.models import STORED_MODEL
from tests.helpers.recipes import load_tiny_recipe
from tests.helpers.rendering import render_text


@pytest.mark.parametrize(
    "change", [{"attention_kernel_size": 0, "max_attention_jump": 0}, {"use_rectifier": False}, {"use_ctc": False}]
)
def test_export_network_supports_each_ablation(tmp_path, font_file, change):
    network = RareNetwork(replace(load_tiny_recipe(tmp_path, font_file).architecture, **change))
    assert Reader(export_network(network)).read(render_text("abc"), pattern="[a-z]{3}").text.isalpha()


@pytest.mark.parametrize(("width", "count"), [(96, 1), (96, 19), (192, 3), (768, 2)])
def test_exported_graphs_agree_with_pytorch(shipped_network, float_model, width, count):
    runner = OnnxModelRunner(float_model)
    crops = [load_crop(render_text(f"{n}x Word " * (width // 96))).gray for n in range(count)]
    inputs = torch.from_numpy(
        np.array([resize_image(crop, shipped_network.architecture.get_input_size(width)) for crop in crops])
    )
    labels = torch.tensor([shipped_network.charset.encode_text(f"{n % 10}x W") for n in range(count)])
    with torch.no_grad():
        encoding = shipped_network.encode_crops(inputs, shipped_network.get_grid_basis(width))
        logits, attention = shipped_network.decode_with_teacher_forcing(encoding.encoder_features, labels, [4] * count)
    encoded = runner.encode_crops(crops, width)
    assert np.allclose(encoded.fiducials, encoding.fiducials, atol=1e-4)
    assert np.allclose(encoded.encoder_features, encoding.encoder_features, atol=5e-3)
    previous = np.zeros(count, np.int64)
    state = runner.create_initial_state(*encoded.encoder_features.shape[:2])
    for index in range(4):
        step = runner.run_decoder_step(encoded, np.arange(count), previous, *state)
        assert np.allclose(step.class_probabilities, logits[:, index].softmax(1), atol=1e-3)
        assert np.allclose(step.attention_weights, attention[:, index], atol=1e-3)
        previous = shipped_network.charset.group_ids[labels[:, index]].reshape(count)
        state = (step.hidden_state, step.attention_weights)


def test_exported_encoder_skips_padding_of_last_convolution(float_model):
    graph = onnx.load_from_string(float_model.encoder_graph).graph
    shapes = {weights.name: tuple(weights.dims) for weights in graph.initializer}
    assert [shapes[node.input[1]] for node in graph.node if node.op_type == "Conv"][-1] == (384, 192, 2, 3)


def test_quantize_model_keeps_readings(float_model):
    images = [render_text(text) for text in ("Harbour", "EXIT", "12.50", "quick", "B7-992", "Street", "No", "OPEN")]
    int8_model = quantize_model(float_model, [load_crop(image).gray for image in images])
    assert len(int8_model.encoder_graph) < 0.7 * len(float_model.encoder_graph)
    assert [reading.text for reading in Reader(int8_model).read_many(images)] == [
        reading.text for reading in Reader(float_model).read_many(images)
    ]


def test_load_network_rejects_weights_that_contradict_header():
    model = load_model(STORED_MODEL)
    with pytest.raises(ModelError, match=r"do not match model\.json"):
        load_network(replace(model, architecture=replace(model.architecture, lstm_hidden_size=8)))
