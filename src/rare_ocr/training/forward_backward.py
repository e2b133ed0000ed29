"""The network's forward and backward passes in training.

They consist of thousands of small kernels, which Python cannot launch as fast as a GPU runs them. On CUDA they are
therefore captured as CUDA graphs, once for each batch shape, and replayed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from rare_ocr.training.data.batches import Batch
from rare_ocr.training.network import FiducialGuidance, RareNetwork

WARMUP_ITERATIONS = 2
"""Passes before a capture, in which cuDNN and cuBLAS initialize."""


class NetworkOutputs(NamedTuple):
    logits: Tensor  # (batch, steps, classes)
    attention_weights: Tensor  # (batch, steps, columns)
    ctc_logits: Tensor  # (batch, columns, groups); no groups without a CTC head
    fiducials: Tensor  # (batch, K, 2)
    applied_fiducials: Tensor  # (batch, K, 2), detached


def _run_network(
    network: RareNetwork, batch: Batch, precision: torch.dtype, basis: Tensor, label_lengths: Sequence[int]
) -> NetworkOutputs:
    with torch.autocast(batch.crops.device.type, precision, enabled=precision != torch.float32):
        encoding = network.encode_crops(batch.crops, basis, FiducialGuidance(batch.use_true_fiducials, batch.fiducials))
        features = encoding.encoder_features
        logits, attention_weights = network.decode_with_teacher_forcing(features, batch.labels, label_lengths)
        ctc_logits = network.ctc(features) if network.ctc else features[:, :, :0]
    applied_fiducials = encoding.applied_fiducials.detach()
    return NetworkOutputs(logits, attention_weights, ctc_logits, encoding.fiducials, applied_fiducials)


def run_forward_pass(network: RareNetwork, batch: Batch, precision: torch.dtype = torch.float32) -> NetworkOutputs:
    return _run_network(network, batch, precision, network.get_grid_basis(batch.width), batch.label_lengths)


class EagerRunner:
    """Runs the passes in eager mode."""

    def __init__(self, network: RareNetwork, precision: torch.dtype) -> None:
        self._network = network
        self._precision = precision

    def forward(self, batch: Batch) -> NetworkOutputs:
        """Run the forward pass. Afterwards the parameters' gradients are undefined, and must be zeroed."""
        return run_forward_pass(self._network, batch, self._precision)

    def backward(self, loss: Tensor) -> None:
        """Add the gradient of a loss on the last outputs to the parameters' gradients, which must be allocated."""
        torch.autograd.backward(loss)


class _CapturedGraphs(NamedTuple):
    """Two CUDA graphs, and the static tensors that they read and write."""

    forward: torch.cuda.CUDAGraph
    backward: torch.cuda.CUDAGraph
    batch: Batch
    basis: Tensor
    outputs: list[Tensor]
    output_gradients: list[Tensor]


def _round_step_count(step_count: int) -> int:
    """Round up to one of four values in each octave, which bounds the number of graphs."""
    multiple = 1 << max(1, step_count.bit_length() - 3)
    return step_count + -step_count % multiple


def _run_backward_pass(outputs: NetworkOutputs, output_gradients: list[Tensor]) -> None:
    indices = [index for index, output in enumerate(outputs) if output.requires_grad]
    torch.autograd.backward([outputs[index] for index in indices], [output_gradients[index] for index in indices])


class CudaGraphRunner(EagerRunner):
    """Replays the passes as CUDA graphs. One batch is in flight at a time, so all graphs share a memory pool."""

    def __init__(self, network: RareNetwork, precision: torch.dtype) -> None:
        super().__init__(network, precision)
        self._graphs_by_shape: dict[tuple[int, ...], _CapturedGraphs] = {}
        self._memory_pool = torch.cuda.graph_pool_handle()
        self._stream = torch.cuda.Stream()

    def _capture_graphs(self, batch: Batch) -> _CapturedGraphs:
        batch = batch.map_tensors(Tensor.clone)
        basis = self._network.get_grid_basis(batch.width)
        batch_size, step_count = batch.labels.shape
        label_lengths = [step_count] * batch_size
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            for _ in range(WARMUP_ITERATIONS):
                outputs = _run_network(self._network, batch, self._precision, basis, label_lengths)
                output_gradients = [torch.zeros_like(output) for output in outputs]
                _run_backward_pass(outputs, output_gradients)
        forward_graph = torch.cuda.CUDAGraph()
        backward_graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(forward_graph, self._memory_pool, self._stream, "thread_local"):
            outputs = _run_network(self._network, batch, self._precision, basis, label_lengths)
        with torch.cuda.graph(backward_graph, self._memory_pool, self._stream, "thread_local"):
            _run_backward_pass(outputs, output_gradients)
        static_outputs = [output.detach() for output in outputs]
        return _CapturedGraphs(forward_graph, backward_graph, batch, basis, static_outputs, output_gradients)

    def forward(self, batch: Batch) -> NetworkOutputs:
        step_count = batch.labels.shape[1]
        batch = batch.pad_labels(_round_step_count(step_count))
        shape = (batch.width, *batch.labels.shape)
        if shape not in self._graphs_by_shape:
            self._graphs_by_shape[shape] = self._capture_graphs(batch)
        self._active_graphs = self._graphs_by_shape[shape]
        for name, values in batch.get_tensors().items():
            getattr(self._active_graphs.batch, name).copy_(values)
        self._active_graphs.forward.replay()
        self._outputs = NetworkOutputs(*(output.detach().requires_grad_() for output in self._active_graphs.outputs))
        return self._outputs._replace(
            logits=self._outputs.logits[:, :step_count],
            attention_weights=self._outputs.attention_weights[:, :step_count],
            applied_fiducials=self._outputs.applied_fiducials.detach(),
        )

    def backward(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self._outputs, materialize_grads=True)
        for static_gradient, gradient in zip(self._active_graphs.output_gradients, gradients, strict=True):
            static_gradient.copy_(gradient)
        self._active_graphs.backward.replay()
