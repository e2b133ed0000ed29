"""Static int8 quantization of a model's costly layers.

The ranges are fixed, so a result cannot depend on its batch. Weights use 7 bits, since 8 can saturate on CPUs without
VNNI. The LSTMs stay in float: ONNX Runtime quantizes them only dynamically, with ranges from the batch.
"""

import itertools
import logging
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime import quantization

from rare_ocr.common.array_types import Pixels
from rare_ocr.common.errors import ModelError
from rare_ocr.imaging.preprocessing import resize_image
from rare_ocr.model.archive import ModelArchive
from rare_ocr.model.onnx_runtime import OnnxModelRunner

Feed = dict[str, Any]

_DECODER_STEP_COUNT = 6
_CROPS_PER_FEED = 4

# The exporter derives these node names from the attribute names of the network's modules.
_LOCALIZER_PREFIX = "/localizer/convolutions/"
_ENCODER_PREFIX = "/encoder/convolutions/"
_PROJECTION_NODE = "/encoder/projection/MatMul"
_GRU_NODES = ("/decoder/gru/Gemm", "/decoder/gru/Gemm_1")


class _FeedReader(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, feeds: Iterable[Feed]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self._feeds, None)


def _generate_encoder_feeds(model: ModelArchive, crops: Sequence[Pixels]) -> Iterator[Feed]:
    width = model.architecture.rectified_widths[0]
    basis = model.architecture.compute_grid_basis(width)
    input_size = model.architecture.get_input_size(width)
    for chunk in itertools.batched(crops, _CROPS_PER_FEED, strict=False):
        yield {"crops": np.array([resize_image(crop, input_size) for crop in chunk]), "basis": basis}


def _generate_decoder_feeds(model: ModelArchive, crops: Sequence[Pixels]) -> Iterator[Feed]:
    """Yield the inputs of the first steps of greedy decoding."""
    runner = OnnxModelRunner(model)
    encoder_output = runner.encode_crops(crops, model.architecture.rectified_widths[0])
    crop_indices = np.arange(len(crops))
    previous_group_ids = np.zeros_like(crop_indices)
    state = runner.create_initial_state(*encoder_output.encoder_features.shape[:2])
    for _ in range(_DECODER_STEP_COUNT):
        yield runner.build_decoder_inputs(encoder_output, crop_indices, previous_group_ids, *state)
        output = runner.run_decoder_step(encoder_output, crop_indices, previous_group_ids, *state)
        previous_group_ids = output.group_probabilities.argmax(1)
        state = (output.hidden_state, output.attention_weights)


def _select_convolution_nodes(graph: onnx.ModelProto, prefix: str) -> list[str]:
    """Return a stack's nodes from its second convolution on. The first has one channel, and is no faster in int8."""
    nodes = [node for node in graph.graph.node if node.name.startswith(prefix)]
    convolution_indices = [index for index, node in enumerate(nodes) if node.op_type == "Conv"]
    if not convolution_indices:
        raise ModelError(f"cannot quantize: the graph has no Conv node whose name starts with {prefix!r}")
    return [node.name for node in nodes[convolution_indices[1] :]] if len(convolution_indices) > 1 else []


def _quantize_graph(graph: onnx.ModelProto, node_names: list[str], feeds: Iterable[Feed]) -> bytes:
    if missing_nodes := sorted(set(node_names) - {node.name for node in graph.graph.node}):
        raise ModelError(f"cannot quantize: the graph has no nodes named {missing_nodes}")
    with tempfile.TemporaryDirectory() as directory:
        output_path = Path(directory) / "graph.onnx"
        previous_level = logging.root.manager.disable
        logging.disable(logging.WARNING)
        try:
            quantization.quantize_static(
                graph,
                output_path,
                _FeedReader(feeds),
                quant_format=quantization.QuantFormat.QDQ,
                nodes_to_quantize=node_names,
                per_channel=True,
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                extra_options={
                    "CalibMovingAverage": True,
                    "CalibMovingAverageConstant": 0.05,
                    "OpTypesToExcludeOutputQuantization": ["Gemm", "MatMul"],
                },
            )
        finally:
            logging.disable(previous_level)
        return output_path.read_bytes()


def quantize_model(model: ModelArchive, crops: Sequence[Pixels]) -> ModelArchive:
    """Quantize the convolutions and the GRU, with activation ranges measured on `crops`."""
    encoder = onnx.load_from_string(model.encoder_graph)
    decoder = onnx.load_from_string(model.decoder_graph)
    encoder_nodes = _select_convolution_nodes(encoder, _LOCALIZER_PREFIX) if model.architecture.use_rectifier else []
    encoder_nodes += _select_convolution_nodes(encoder, _ENCODER_PREFIX)
    if model.architecture.use_residual:
        encoder_nodes.append(_PROJECTION_NODE)
    return replace(
        model,
        encoder_graph=_quantize_graph(encoder, encoder_nodes, _generate_encoder_feeds(model, crops)),
        decoder_graph=_quantize_graph(decoder, list(_GRU_NODES), _generate_decoder_feeds(model, crops)),
    )
