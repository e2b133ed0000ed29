"""RARE in PyTorch: rectifier, encoder and attention decoder, sized by an `Architecture`.

The attribute names of submodules are state-dict keys and ONNX node names. Renaming one changes the stored formats.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rare_ocr.common.array_types import Points
from rare_ocr.geometry import tps
from rare_ocr.model.architecture import Architecture, ConvolutionConfig, InitialPattern
from rare_ocr.model.charset import Charset

_BATCH_NORM_MOMENTUM = 0.03

_NORMALIZATION_EPSILON = 2.0
"""Gray levels added to a crop's standard deviation, so that a blank crop's noise is not amplified to full contrast."""

_FIDUCIAL_GAIN = 0.1
"""Scales the last layer of a localizer without tanh, so that an optimizer step moves the fiducials only slightly."""

_TANH_INITIAL_SCALE = 0.95
"""Keeps the initial fiducials inside the open range of tanh."""

_SHEAR_REMOVAL_START_WIDTH = 384
_SHEAR_REMOVAL_RAMP_WIDTH = 256

_MAX_BACKWARD_JUMP = 2
"""Columns that attention may move backwards in one step without a penalty."""

_FAR_JUMP_PROBABILITY = 1e-5
"""The prior probability of a column outside the range that attention may jump to."""

_ROW_COUNT_MULTIPLE = 8
"""Teacher forcing rounds its row count up to this, since oneDNN compiles a kernel for each distinct shape."""


class ConvolutionBlock(nn.Module):
    """Convolution, batch norm, an optional residual connection, ReLU and max pooling."""

    def __init__(self, input_channels: int, config: ConvolutionConfig, *, use_residual: bool) -> None:
        super().__init__()
        padding = config.kernel_size // 2 if config.kernel_size % 2 else 0
        self.convolution = nn.Conv2d(
            input_channels, config.channels, config.kernel_size, config.stride, padding, bias=False
        )
        self.norm = nn.BatchNorm2d(config.channels, momentum=_BATCH_NORM_MOMENTUM)
        self.pool = nn.MaxPool2d(config.pool_size) if config.pool_size != (1, 1) else nn.Identity()
        preserves_shape = input_channels == config.channels and config.stride == (1, 1) and padding > 0
        self.use_residual = use_residual and preserves_shape

    def forward(self, feature_maps: Tensor) -> Tensor:
        output = self.norm(self.convolution(feature_maps))
        if self.use_residual:
            output = output.add_(feature_maps)
        return self.pool(output.relu_())


def _build_convolutions(
    layers: Sequence[ConvolutionConfig], input_size: tuple[int, int], *, use_residual: bool
) -> tuple[nn.Sequential, torch.Size]:
    """Return the stacked layers, and their output shape (channels, height, width) for an image of `input_size`."""
    stack = nn.Sequential()
    input_channels = 1
    for layer in layers:
        stack.append(ConvolutionBlock(input_channels, layer, use_residual=use_residual))
        input_channels = layer.channels
    with torch.no_grad():
        output_shape = stack.eval()(torch.zeros(1, 1, *input_size)).shape[1:]
    return stack.train(), output_shape


def compute_initial_fiducials(pattern: InitialPattern, fiducial_count: int) -> Points:
    """Return the (K, 2) fiducials that an untrained localizer predicts."""
    x, y = tps.compute_base_points(fiducial_count).T
    if pattern == "slant":
        y = (y - x) / 2
    elif pattern == "arc":
        y = 0.6 * y + 0.8 * x**2 - 0.4
    return np.stack([x, y], axis=1)


def _build_smoothing_matrix(fiducial_count: int, degree: int) -> Tensor:
    """Return the least-squares projection of each side's interleaved (x, y) onto a polynomial of `degree`."""
    vandermonde = np.vander(np.linspace(-1, 1, fiducial_count // 2), degree + 1)
    projection = vandermonde @ np.linalg.pinv(vandermonde) if degree else np.eye(fiducial_count // 2)
    return torch.tensor(np.kron(np.eye(2), np.kron(projection, np.eye(2))), dtype=torch.float32)


class LocalizationNetwork(nn.Module):
    """Regresses the fiducial points C from a thumbnail of the crop."""

    smoothing: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.thumbnail_size = architecture.thumbnail_size
        self.use_tanh = architecture.use_tanh
        self.rows_per_pixel = architecture.input_height // architecture.thumbnail_size[0]
        self.convolutions, output_shape = _build_convolutions(
            architecture.localizer_layers, architecture.thumbnail_size, use_residual=architecture.use_residual
        )
        layer_sizes = [output_shape.numel(), *architecture.localizer_hidden_sizes]
        self.hidden = nn.ModuleList(
            nn.Sequential(
                nn.Linear(input_size, output_size, bias=False),
                nn.BatchNorm1d(output_size, momentum=_BATCH_NORM_MOMENTUM),
            )
            for input_size, output_size in itertools.pairwise(layer_sizes)
        )
        self.points = nn.Linear(layer_sizes[-1], 2 * architecture.fiducial_count)
        smoothing = _build_smoothing_matrix(architecture.fiducial_count, architecture.curve_degree)
        self.register_buffer("smoothing", smoothing, persistent=False)
        if architecture.initial_pattern != "random":
            fiducials = compute_initial_fiducials(architecture.initial_pattern, architecture.fiducial_count)
            bias = torch.tensor(fiducials, dtype=torch.float32).flatten()
            nn.init.zeros_(self.points.weight)
            self.points.bias.data = torch.atanh(bias * _TANH_INITIAL_SCALE) if self.use_tanh else bias

    def forward(self, crops: Tensor) -> Tensor:
        height, width = self.thumbnail_size
        rows = crops.reshape(crops.shape[0], height, self.rows_per_pixel, -1).mean(2)
        thumbnails = rows.reshape(crops.shape[0], 1, height, width, -1).mean(4)
        features = self.convolutions(thumbnails).flatten(1)
        for layer in self.hidden:
            features = layer(features).relu()
        with torch.autocast(crops.device.type, enabled=False):
            gain = 1 if self.use_tanh else _FIDUCIAL_GAIN
            fiducials = functional.linear(features.float() * gain, self.points.weight, self.points.bias)
            if self.use_tanh:
                fiducials = fiducials.tanh()
            fiducials = fiducials @ self.smoothing
        return fiducials.reshape(crops.shape[0], -1, 2)  # (batch, K, 2)


def _remove_shear(fiducials: Tensor, basis: Tensor) -> Tensor:
    """On a long line, align each top fiducial vertically with its bottom fiducial.

    The thumbnail is too coarse to show a long line's slant, and an error of one of its pixels shears the text by
    whole letters. The correction grows linearly with the rectified width.
    """
    width = torch.ones_like(basis[0, :, 0]).sum()  # a tensor, so that the exported graph keeps the width dynamic
    x, y = fiducials.reshape(fiducials.shape[0], 2, -1, 2).unbind(3)
    strength = ((width - _SHEAR_REMOVAL_START_WIDTH) / _SHEAR_REMOVAL_RAMP_WIDTH).clamp(0, 1)
    x = x + strength * (x.mean(1, keepdim=True) - x)
    return torch.stack([x, y], 3).flatten(1, 2)


def rectify_crops(crops: Tensor, fiducials: Tensor, basis: Tensor) -> Tensor:
    """Sample (batch, 1, ·, ·) crops along the TPS grid P, always in float32. `basis` is (height, width, K)."""
    with torch.autocast(crops.device.type, enabled=False):
        grid = functional.linear(fiducials.transpose(1, 2), basis.flatten(0, 1))  # (batch, 2, height * width)
        grid = grid.transpose(1, 2).reshape(crops.shape[0], basis.shape[0], basis.shape[1], 2)
        return functional.grid_sample(crops, grid, align_corners=False)


class SequenceEncoder(nn.Module):
    """Convolutions and bidirectional LSTMs: from a rectified image to one feature vector h for each column."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.use_residual = architecture.use_residual
        image_size = (architecture.rectified_height, architecture.rectified_widths[0])
        self.convolutions, output_shape = _build_convolutions(
            architecture.encoder_layers, image_size, use_residual=self.use_residual
        )
        column_size = output_shape[0] * output_shape[1]
        feature_size = 2 * architecture.lstm_hidden_size
        self.projection = nn.Linear(column_size, feature_size) if self.use_residual else nn.Identity()
        self.lstms = nn.ModuleList()
        input_size = feature_size if self.use_residual else column_size
        for _ in range(architecture.lstm_layer_count):
            self.lstms.append(nn.LSTM(input_size, architecture.lstm_hidden_size, bidirectional=True))
            input_size = feature_size

    def forward(self, rectified_images: Tensor) -> Tensor:
        feature_maps = self.convolutions(rectified_images)
        features: Tensor = self.projection(feature_maps.permute(3, 0, 2, 1).flatten(2))  # (columns, batch, features)
        for lstm in self.lstms:
            if features.is_cuda:  # autocast would give cuDNN float16, in which small gradients underflow
                with torch.autocast("cuda", enabled=False):
                    output = lstm(features.float())[0].to(features.dtype)
            else:
                output = lstm(features)[0]
            features = output + features if self.use_residual else output
        return features.transpose(0, 1).contiguous()  # (batch, columns, features)


def _extract_windows(attention_weights: Tensor, window_size: int) -> Tensor:
    """(batch, columns) to (batch, columns, window_size): each weight with its neighbors."""
    padding = window_size // 2
    if torch.onnx.is_in_onnx_export():  # ONNX has no unfold for a dynamic width
        windows = functional.conv1d(attention_weights[:, None], torch.eye(window_size)[:, None], padding=padding)
        return windows.transpose(1, 2)
    return functional.pad(attention_weights, (padding, padding)).unfold(1, window_size, 1)


def _compute_location_bias(attention_weights: Tensor, max_jump: int) -> Tensor:
    """For each column, return the log of the previous attention mass on the columns that may jump to it."""
    cumulative = functional.pad(attention_weights, (max_jump + 1, _MAX_BACKWARD_JUMP)).cumsum(1)
    window_size = max_jump + 1 + _MAX_BACKWARD_JUMP
    mass = (cumulative[:, window_size:] - cumulative[:, :-window_size]).clamp(min=0)
    return (mass + _FAR_JUMP_PROBABILITY).log()


class DecoderState(NamedTuple):
    hidden_state: Tensor  # s: (batch, hidden)
    attention_weights: Tensor  # α: (batch, columns)


class AttentionDecoder(nn.Module):
    """A GRU with location-aware additive attention."""

    def __init__(self, architecture: Architecture, charset: Charset) -> None:
        super().__init__()
        self.kernel_size = architecture.attention_kernel_size
        self.max_jump = architecture.max_attention_jump
        feature_size = 2 * architecture.lstm_hidden_size
        self.keys = nn.Linear(feature_size, architecture.attention_size)
        self.query = nn.Linear(architecture.decoder_hidden_size, architecture.attention_size, bias=False)
        if self.kernel_size:
            self.location = nn.Linear(self.kernel_size, architecture.attention_size, bias=False)
        self.energy = nn.Linear(architecture.attention_size, 1, bias=False)
        self.embedding = nn.Embedding(charset.group_count, architecture.embedding_size)
        self.gru = nn.GRUCell(architecture.embedding_size + feature_size, architecture.decoder_hidden_size)
        self.classes = nn.Linear(architecture.decoder_hidden_size, len(charset))

    def create_initial_state(self, encoder_features: Tensor) -> DecoderState:
        """s₀ = 0, and α₀ on the first column."""
        attention_weights = torch.zeros(encoder_features.shape[:2], device=encoder_features.device)
        attention_weights[:, 0] = 1
        return DecoderState(encoder_features.new_zeros(len(encoder_features), self.gru.hidden_size), attention_weights)

    def forward(
        self, encoder_features: Tensor, attention_keys: Tensor, previous_group_ids: Tensor, state: DecoderState
    ) -> DecoderState:
        """Advance `state` past the previous character's group."""
        return self.run_step(encoder_features, attention_keys, self.embedding(previous_group_ids), state)

    def run_step(
        self, encoder_features: Tensor, attention_keys: Tensor, embeddings: Tensor, state: DecoderState
    ) -> DecoderState:
        """As `forward`, with the previous groups already embedded."""
        scores = attention_keys + self.query(state.hidden_state)[:, None]  # (batch, columns, attention)
        if self.kernel_size:
            # U (F ∗ α): the two linear maps are one, applied to a window of the previous weights.
            scores = scores + self.location(_extract_windows(state.attention_weights, self.kernel_size))
        energies = self.energy(scores.tanh()).squeeze(2).float()
        if self.max_jump:
            energies = energies + _compute_location_bias(state.attention_weights.detach(), self.max_jump)
        attention_weights = energies.softmax(1)
        glimpse = (attention_weights[:, None] @ encoder_features).squeeze(1)
        hidden_state = self.gru(torch.cat([embeddings.to(glimpse.dtype), glimpse], 1), state.hidden_state)
        return DecoderState(hidden_state, attention_weights)


class FiducialGuidance(NamedTuple):
    """Ground-truth fiducials that replace the predicted ones in rectification."""

    mask: Tensor  # (batch,): the crops to which this applies
    fiducials: Tensor  # (batch, K, 2)


class NetworkEncoding(NamedTuple):
    encoder_features: Tensor  # (batch, columns, features)
    fiducials: Tensor  # (batch, K, 2): the localizer's prediction
    applied_fiducials: Tensor  # (batch, K, 2): those that the crops were rectified with


def _pad_rows(values: Tensor, row_count: int) -> Tensor:
    return functional.pad(values, (0, 0, 0, row_count - len(values))) if len(values) < row_count else values


class RareNetwork(nn.Module):
    base_points: Tensor
    group_ids: Tensor
    punctuation_mask: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.charset = Charset(architecture.characters)
        self.localizer = LocalizationNetwork(architecture) if architecture.use_rectifier else None
        self.encoder = SequenceEncoder(architecture)
        self.decoder = AttentionDecoder(architecture, self.charset)
        feature_size = 2 * architecture.lstm_hidden_size
        self.ctc = nn.Linear(feature_size, self.charset.group_count) if architecture.use_ctc else None
        base_points = torch.tensor(tps.compute_base_points(architecture.fiducial_count)).float()
        self.register_buffer("punctuation_mask", torch.tensor(self.charset.punctuation_mask), persistent=False)
        self.register_buffer("base_points", base_points, persistent=False)
        self.register_buffer("group_ids", torch.tensor(self.charset.group_ids), persistent=False)

    def get_grid_basis(self, width: int) -> Tensor:
        """Return the TPS basis for a rectified width, on the network's device."""
        return torch.from_numpy(self.architecture.compute_grid_basis(width)).to(self.base_points.device)

    def encode_crops(self, crops: Tensor, basis: Tensor, guidance: FiducialGuidance | None = None) -> NetworkEncoding:
        """Normalize, rectify and encode (batch, height, width) 8-bit crops."""
        crops = crops.float()[:, None]
        crops = crops - crops.mean((2, 3), keepdim=True)
        crops = crops / (crops.square().mean((2, 3), keepdim=True).sqrt() + _NORMALIZATION_EPSILON)
        fiducials = self.localizer(crops) if self.localizer else self.base_points.expand(crops.shape[0], -1, -1)
        fiducials = _remove_shear(fiducials, basis)
        applied_fiducials = fiducials
        if guidance is not None:
            # A fiducial's offset moves more pixels in a wider image, so unscaled gradients of lines would dominate.
            gradient_scale = self.architecture.rectified_widths[0] / basis.shape[1]
            applied_fiducials = torch.lerp(fiducials.detach(), fiducials, gradient_scale)
            applied_fiducials = torch.where(guidance.mask[:, None, None], guidance.fiducials, applied_fiducials)
        encoder_features = self.encoder(rectify_crops(crops, applied_fiducials, basis))
        return NetworkEncoding(encoder_features, fiducials, applied_fiducials)

    def decode_with_teacher_forcing(
        self, encoder_features: Tensor, labels: Tensor, label_lengths: Sequence[int]
    ) -> tuple[Tensor, Tensor]:
        """Return (batch, steps, classes) logits and (batch, steps, columns) attention weights.

        `labels` are padded with `EOS_ID`. If the longest come first, rows leave the loop as their labels end.
        """
        previous_embeddings = self.decoder.embedding(functional.pad(self.group_ids[labels[:, :-1]], (1, 0)))
        attention_keys = self.decoder.keys(encoder_features)
        batch_size = len(encoder_features)
        state = self.decoder.create_initial_state(encoder_features)
        hidden_states = []
        attention_weights = []
        for step, embeddings in enumerate(previous_embeddings.unbind(1)):
            active_count = next(row + 1 for row in reversed(range(batch_size)) if label_lengths[row] >= step)
            row_count = math.ceil(active_count / _ROW_COUNT_MULTIPLE) * _ROW_COUNT_MULTIPLE
            if row_count < len(encoder_features):
                encoder_features = encoder_features[:row_count]
                attention_keys = attention_keys[:row_count]
                state = DecoderState(state.hidden_state[:row_count], state.attention_weights[:row_count])
            state = self.decoder.run_step(encoder_features, attention_keys, embeddings[:row_count], state)
            hidden_states.append(_pad_rows(state.hidden_state, batch_size))
            attention_weights.append(_pad_rows(state.attention_weights, batch_size))
        logits = self.decoder.classes(torch.stack(hidden_states, 1)).float()
        return logits, torch.stack(attention_weights, 1)
