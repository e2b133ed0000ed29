"""A model's two graphs on ONNX Runtime."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from typing import Literal, NamedTuple

import numpy as np

from rare_ocr.common.array_types import FloatArray, IndexArray, Pixels
from rare_ocr.common.errors import ModelError, RareError
from rare_ocr.imaging.preprocessing import resize_image
from rare_ocr.model.archive import ModelArchive
from rare_ocr.model.charset import Charset

# By default, ONNX Runtime stores a device id and sends telemetry to Microsoft as soon as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

if os.environ["ORT_DISABLE_TELEMETRY"] == "1":
    onnxruntime.disable_telemetry_events()  # for a program that had imported it already

Device = Literal["cpu", "cuda"]

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_CUDA_UNAVAILABLE = (
    "CUDA is not available: replace the package onnxruntime with 'onnxruntime-gpu[cuda,cudnn]', and check the driver"
)

_MAX_ENCODER_BATCH_WIDTH = {"cpu": 16 * 96, "cuda": 256 * 96}
"""The rectified width, summed over one call's crops. On a CPU, more does not fit in the cache."""

_MAX_DECODER_CELLS = 160 * 24
"""Rows times columns in one call. More is no faster, and takes more memory."""

_ERROR_LOG_SEVERITY = 3


class EncoderOutput(NamedTuple):
    """The encoder's output for crops of one rectified width."""

    encoder_features: FloatArray  # (crops, columns, features)
    attention_keys: FloatArray  # (crops, columns, attention)
    fiducials: FloatArray  # (crops, K, 2)
    ctc_probabilities: FloatArray  # (crops, columns, groups); no groups without a CTC head


class DecoderOutput(NamedTuple):
    """The output of one decoder step, for each row."""

    class_probabilities: FloatArray  # (rows, classes)
    group_probabilities: FloatArray  # (rows, groups): summed over case and accents
    hidden_state: FloatArray  # (rows, hidden)
    attention_weights: FloatArray  # (rows, columns)


def create_session(graph: bytes, device: Device, thread_count: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # The recognizer is too small to split across cores; the reader runs one call on each core instead.
    options.intra_op_num_threads = thread_count
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a memory plan for every batch shape
    options.log_severity_level = _ERROR_LOG_SEVERITY
    if device == "cuda":
        # CUDA and cuDNN from pip are outside the library search path. The function prints its diagnostics.
        with redirect_stdout(sys.stderr):
            onnxruntime.preload_dlls()
    provider = _PROVIDERS[device]
    if provider not in onnxruntime.get_available_providers():
        raise RareError(_CUDA_UNAVAILABLE)
    try:
        session = onnxruntime.InferenceSession(graph, options, [provider])
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ModelError(f"a graph cannot be loaded: {error}") from error
    if provider not in session.get_providers():
        raise RareError(_CUDA_UNAVAILABLE)
    return session


def _concatenate_outputs(chunks: Iterable[Sequence[FloatArray]], row_count: int) -> Sequence[FloatArray]:
    """Concatenate the outputs of several calls. Each is copied at once, since ONNX Runtime's arena never shrinks."""
    results: list[FloatArray] = []
    offset = 0
    for outputs in chunks:
        chunk_size = len(outputs[0])
        if chunk_size == row_count:
            return outputs
        if not results:
            results = [np.empty((row_count, *output.shape[1:]), output.dtype) for output in outputs]
        for result, output in zip(results, outputs, strict=True):
            result[offset : offset + chunk_size] = output
        offset += chunk_size
    return results


def _split_rows(row_count: int, chunk_size: int) -> list[slice]:
    return [slice(start, start + chunk_size) for start in range(0, row_count, chunk_size)]


class OnnxModelRunner:
    """Runs a model's encoder and decoder graphs. Thread-safe."""

    def __init__(self, model: ModelArchive, device: Device = "cpu") -> None:
        if device not in _PROVIDERS:
            raise RareError(f"device must be 'cpu' or 'cuda', got {device!r}")
        self.architecture = model.architecture
        self.charset = Charset(model.architecture.characters)
        self._device = device
        self._encoder_session = create_session(model.encoder_graph, device)
        self._decoder_session = create_session(model.decoder_graph, device)
        self._check_graphs()

    def _check_graphs(self) -> None:
        """Run one blank crop, so that a header that contradicts the graphs fails here and not on a user's input."""
        width = self.architecture.rectified_widths[0]
        zero_ids = np.zeros(1, np.int64)
        try:
            encoder_output = self.encode_crops([np.zeros(self.architecture.get_input_size(width), np.uint8)], width)
            state = self.create_initial_state(*encoder_output.encoder_features.shape[:2])
            output = self.run_decoder_step(encoder_output, zero_ids, zero_ids, *state)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError(f"the graphs do not run with the network in model.json: {error}") from error
        graph_counts = (output.class_probabilities.shape[1], output.group_probabilities.shape[1])
        charset_counts = (len(self.charset), self.charset.group_count)
        if graph_counts != charset_counts:
            raise ModelError(f"network.characters has {charset_counts} classes and groups, the graphs {graph_counts}")
        if self.architecture.use_ctc and not encoder_output.ctc_probabilities.size:
            raise ModelError("network.ctc is true, but the encoder graph has no CTC head")

    def encode_crops(self, crops: Sequence[Pixels], width: int) -> EncoderOutput:
        """Rectify gray crops to `width`, and encode them."""
        basis = self.architecture.compute_grid_basis(width)
        input_size = self.architecture.get_input_size(width)

        def encode_chunk(rows: slice) -> Sequence[FloatArray]:
            pixels = np.array([resize_image(crop, input_size) for crop in crops[rows]])
            return self._encoder_session.run(None, {"crops": pixels, "basis": basis})

        chunk_size = max(1, _MAX_ENCODER_BATCH_WIDTH[self._device] // width)
        return EncoderOutput(*_concatenate_outputs(map(encode_chunk, _split_rows(len(crops), chunk_size)), len(crops)))

    def create_initial_state(self, row_count: int, column_count: int) -> tuple[FloatArray, FloatArray]:
        """Return the hidden state s₀ = 0, and the attention weights α₀ on the first column."""
        attention_weights = np.zeros((row_count, column_count), np.float32)
        attention_weights[:, 0] = 1
        return np.zeros((row_count, self.architecture.decoder_hidden_size), np.float32), attention_weights

    def run_decoder_step(
        self,
        encoder_output: EncoderOutput,
        crop_indices: IndexArray,
        previous_group_ids: IndexArray,
        hidden_state: FloatArray,
        attention_weights: FloatArray,
    ) -> DecoderOutput:
        """Advance each row past its previous character's group. `crop_indices` index into `encoder_output`."""
        row_inputs = (crop_indices, previous_group_ids, hidden_state, attention_weights)
        row_count = len(crop_indices)
        chunk_size = max(1, _MAX_DECODER_CELLS // attention_weights.shape[1])
        if row_count <= chunk_size:
            inputs = self.build_decoder_inputs(encoder_output, *row_inputs)
            return DecoderOutput(*self._decoder_session.run(None, inputs))
        chunks = (
            self.run_decoder_step(
                encoder_output,
                crop_indices[rows],
                previous_group_ids[rows],
                hidden_state[rows],
                attention_weights[rows],
            )
            for rows in _split_rows(row_count, chunk_size)
        )
        return DecoderOutput(*_concatenate_outputs(chunks, row_count))

    def build_decoder_inputs(
        self,
        encoder_output: EncoderOutput,
        crop_indices: IndexArray,
        previous_group_ids: IndexArray,
        hidden_state: FloatArray,
        attention_weights: FloatArray,
    ) -> dict[str, FloatArray | IndexArray]:
        """Map the arguments of `run_decoder_step` to the decoder graph's input names."""
        inputs: dict[str, FloatArray | IndexArray] = {
            "columns": encoder_output.encoder_features,
            "keys": encoder_output.attention_keys,
            "crops": crop_indices,
            "previous": previous_group_ids,
            "state": hidden_state,
        }
        # The exporter drops an input that the graph does not use.
        if self.architecture.attention_kernel_size or self.architecture.max_attention_jump:
            inputs["weights"] = attention_weights
        return inputs
