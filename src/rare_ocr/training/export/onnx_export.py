"""Conversion between a PyTorch network and a model archive. The graphs' tensor names are part of the file format."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from rare_ocr.common.errors import ModelError
from rare_ocr.model.architecture import ConvolutionConfig
from rare_ocr.model.archive import ModelArchive
from rare_ocr.training.network import ConvolutionBlock, DecoderState, RareNetwork

OPSET = 17

_TRACE_BATCH_SIZE = 2
_SEQUENCE_AXES = {0: "batch", 1: "columns"}


class _TwoRowConvolution(nn.Module):
    """A residual 3 × 3 block on feature maps two rows high, without the third of its work that multiplies padding.

    Both rows come out as one row of twice the channels, which is how the encoder flattens its columns.
    """

    def __init__(self, block: ConvolutionBlock) -> None:
        super().__init__()
        fused = fuse_conv_bn_eval(block.convolution, block.norm)
        assert fused.bias is not None
        self.convolution = nn.Conv2d(fused.in_channels, 2 * fused.out_channels, (2, 3), padding=(0, 1), device="meta")
        self.convolution.weight = nn.Parameter(torch.cat([fused.weight[:, :, 1:], fused.weight[:, :, :2]]))
        self.convolution.bias = nn.Parameter(fused.bias.repeat(2))

    def forward(self, feature_maps: Tensor) -> Tensor:
        output = self.convolution(feature_maps)
        return torch.relu(output + torch.cat([feature_maps[:, :, :1], feature_maps[:, :, 1:]], 1))


def _optimize_last_convolution(network: RareNetwork) -> None:
    architecture = network.architecture
    blocks = network.encoder.convolutions
    image = torch.zeros(1, 1, architecture.rectified_height, architecture.rectified_widths[0])
    row_count = blocks[:-1](image).shape[2]
    config = architecture.encoder_layers[-1]
    has_default_geometry = config == ConvolutionConfig(config.channels)
    block = blocks[-1]
    if row_count == 2 and has_default_geometry and isinstance(block, ConvolutionBlock) and block.use_residual:
        blocks[-1] = _TwoRowConvolution(block)


class _EncoderGraph(nn.Module):
    def __init__(self, network: RareNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, crops: Tensor, basis: Tensor) -> tuple[Tensor, ...]:
        encoding = self.network.encode_crops(crops, basis)
        features = encoding.encoder_features
        ctc_probabilities = self.network.ctc(features).softmax(2) if self.network.ctc else features[:, :, :0]
        return features, self.network.decoder.keys(features), encoding.fiducials, ctc_probabilities


class _DecoderGraph(nn.Module):
    def __init__(self, network: RareNetwork) -> None:
        super().__init__()
        self.decoder = network.decoder
        self.group_membership = nn.functional.one_hot(network.group_ids).float()  # (classes, groups)

    def forward(
        self,
        encoder_features: Tensor,
        attention_keys: Tensor,
        crop_indices: Tensor,
        previous_group_ids: Tensor,
        hidden_state: Tensor,
        attention_weights: Tensor,
    ) -> tuple[Tensor, ...]:
        state = DecoderState(hidden_state, attention_weights)
        state = self.decoder(encoder_features[crop_indices], attention_keys[crop_indices], previous_group_ids, state)
        class_probabilities = self.decoder.classes(state.hidden_state).softmax(1)
        return class_probabilities, class_probabilities @ self.group_membership, *state


def _export_graph(
    module: nn.Module, inputs: dict[str, Tensor], output_names: Sequence[str], dynamic_axes: dict[str, dict[int, str]]
) -> bytes:
    buffer: Any = io.BytesIO()
    # The TorchScript exporter takes a second where the dynamo exporter takes a minute, and training exports often.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            buffer,
            input_names=list(inputs),
            output_names=list(output_names),
            dynamic_axes=dynamic_axes,
            opset_version=OPSET,
            dynamo=False,
        )
    return bytes(buffer.getvalue())


def _create_encoder_inputs(network: RareNetwork) -> dict[str, Tensor]:
    width = network.architecture.rectified_widths[0]
    crops = torch.zeros(_TRACE_BATCH_SIZE, *network.architecture.get_input_size(width), dtype=torch.uint8)
    return {"crops": crops, "basis": network.get_grid_basis(width)}


def _export_encoder(network: RareNetwork) -> bytes:
    dynamic_axes = {"crops": {0: "batch", 2: "input_width"}, "basis": {1: "width"}, "fiducials": {0: "batch"}}
    dynamic_axes |= dict.fromkeys(("columns", "keys", "frames"), _SEQUENCE_AXES)
    output_names = ("columns", "keys", "fiducials", "frames")
    return _export_graph(_EncoderGraph(network), _create_encoder_inputs(network), output_names, dynamic_axes)


def _export_decoder(network: RareNetwork) -> bytes:
    with torch.no_grad():
        encoder_features, attention_keys, *_ = _EncoderGraph(network)(**_create_encoder_inputs(network))
    state = network.decoder.create_initial_state(encoder_features)
    inputs = {
        "columns": encoder_features,
        "keys": attention_keys,
        "crops": torch.arange(_TRACE_BATCH_SIZE),
        "previous": torch.arange(_TRACE_BATCH_SIZE),
        "state": state.hidden_state,
        "weights": state.attention_weights,
    }
    dynamic_axes = dict.fromkeys(("columns", "keys"), _SEQUENCE_AXES)
    dynamic_axes |= {name: {0: "rows", 1: "columns"} for name in ("weights", "next_weights")}
    dynamic_axes |= {name: {0: "rows"} for name in ("crops", "previous", "state", "classes", "groups", "next_state")}
    output_names = ("classes", "groups", "next_state", "next_weights")
    return _export_graph(_DecoderGraph(network), inputs, output_names, dynamic_axes)


def export_network(network: RareNetwork) -> ModelArchive:
    """Export float32 graphs. Matrices are stored in float16, and the graphs are built from those rounded weights."""
    weights = {
        name: (value.half() if value.ndim > 1 else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    with torch.random.fork_rng(devices=[]):
        rounded_network = RareNetwork(network.architecture).eval()
    rounded_network.load_state_dict(weights)
    _optimize_last_convolution(rounded_network)
    return ModelArchive(
        architecture=network.architecture,
        encoder_graph=_export_encoder(rounded_network),
        decoder_graph=_export_decoder(rounded_network),
        weights=safetensors.torch.save(weights),
    )


def load_network(model: ModelArchive) -> RareNetwork:
    network = RareNetwork(model.architecture)
    try:
        network.load_state_dict(safetensors.torch.load(model.weights))
    except (RuntimeError, safetensors.SafetensorError) as error:
        raise ModelError(f"the model's weights are corrupt or do not match model.json: {error}") from error
    return network
