"""One optimization step: losses, gradient all-reduce, gradient clipping and the optimizers."""

from typing import NamedTuple

import torch
from torch import Tensor, distributed
from torch.nn.utils import clip_grad_norm_

from rare_ocr.training.checkpoint import ADADELTA_KEY, ADAMW_KEY, MUON_KEY, Optimizers
from rare_ocr.training.data.batches import Batch
from rare_ocr.training.forward_backward import CudaGraphRunner, EagerRunner
from rare_ocr.training.importance_sampling import sample_by_importance
from rare_ocr.training.losses import compute_losses
from rare_ocr.training.muon import Muon
from rare_ocr.training.network import RareNetwork
from rare_ocr.training.recipe import LossConfig, ScheduleConfig

_ADAMW_BETAS = (0.9, 0.98)

_INPUT_OUTPUT_LAYERS = ("decoder.embedding", "decoder.classes", "decoder.energy", "ctc", "localizer.points")
"""Like biases and norms, these use AdamW without weight decay."""

# The two entries after the gradients in the all-reduce buffer.
_LEARNING_RATE_INDEX = -2
_STOP_REQUEST_INDEX = -1


class StepOutput(NamedTuple):
    losses: dict[str, float]
    should_stop: bool
    """Whether any rank requested a stop."""


def _select_precision(schedule: ScheduleConfig, device: torch.device) -> torch.dtype:
    """For "auto", select bfloat16 only where it is native: emulated, it is far slower than float32."""
    if schedule.precision != "auto":
        return {"float32": torch.float32, "bfloat16": torch.bfloat16}[schedule.precision]
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if is_native else torch.float32


def _create_optimizers(network: RareNetwork, schedule: ScheduleConfig, precision: torch.dtype) -> Optimizers:
    learning_rate = schedule.learning_rate
    if schedule.optimizer == "adadelta":
        adadelta = torch.optim.Adadelta(network.parameters(), learning_rate, weight_decay=schedule.weight_decay)
        return {ADADELTA_KEY: adadelta}
    hidden_matrices: list[Tensor] = []
    other_parameters: list[Tensor] = []
    for name, parameter in network.named_parameters():
        if parameter.ndim > 1 and parameter.shape[1] > 1 and not name.startswith(_INPUT_OUTPUT_LAYERS):
            hidden_matrices.append(parameter)
        else:
            other_parameters.append(parameter)
    adamw = torch.optim.AdamW(other_parameters, learning_rate, _ADAMW_BETAS, weight_decay=0.0, fused=True)
    if schedule.optimizer == "adamw":
        adamw.add_param_group({"params": hidden_matrices, "weight_decay": schedule.weight_decay})
        return {ADAMW_KEY: adamw}
    return {ADAMW_KEY: adamw, MUON_KEY: Muon(hidden_matrices, learning_rate, schedule.weight_decay, precision)}


def _allocate_reduce_buffer(parameters: list[Tensor], device: torch.device) -> Tensor:
    """Make every gradient a view of one buffer, so that a step needs a single all-reduce."""
    buffer = torch.zeros(sum(parameter.numel() for parameter in parameters) + 2, device=device)
    offset = 0
    for parameter in parameters:
        parameter.grad = buffer.as_strided(parameter.shape, parameter.stride(), offset)
        offset += parameter.numel()
    return buffer


class TrainStep:
    """Moves the network to `device`, and owns its optimizers."""

    def __init__(
        self, network: RareNetwork, schedule: ScheduleConfig, loss_config: LossConfig, device: torch.device
    ) -> None:
        self.network = network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.precision = _select_precision(schedule, device)
        self.optimizers = _create_optimizers(network, schedule, self.precision)
        self._max_gradient_norm = schedule.max_gradient_norm
        self._loss_config = loss_config
        self._device = device
        runner_type = CudaGraphRunner if device.type == "cuda" else EagerRunner
        self._runner = runner_type(network, self.precision)
        self._parameters: list[Tensor] = list(network.parameters())
        self._reduce_buffer = _allocate_reduce_buffer(self._parameters, device)

    def run_step(self, batch: Batch, learning_rate: float, *, request_stop: bool = False) -> StepOutput:
        """Train on one batch. The ranks average their gradients and their learning rates.

        Raises:
            FloatingPointError: The gradient is not finite. The weights are then unusable.
        """
        fraction = self._loss_config.importance_sampling_fraction
        batch = sample_by_importance(self.network, batch.to(self._device), fraction, self.precision)
        losses = compute_losses(self.network, batch, self._runner.forward(batch), self._loss_config)
        self._reduce_buffer.zero_()
        self._runner.backward(torch.stack(list(losses.values())).sum())
        should_stop = request_stop
        if distributed.is_initialized():
            self._reduce_buffer[_LEARNING_RATE_INDEX] = learning_rate
            self._reduce_buffer[_STOP_REQUEST_INDEX] = request_stop
            distributed.all_reduce(self._reduce_buffer)
            self._reduce_buffer /= distributed.get_world_size()
            learning_rate = self._reduce_buffer[_LEARNING_RATE_INDEX].item()
            should_stop = bool(self._reduce_buffer[_STOP_REQUEST_INDEX])
        gradient_norm = clip_grad_norm_(self._parameters, self._max_gradient_norm)
        for optimizer in self.optimizers.values():
            for group in optimizer.param_groups:
                group["lr"] = learning_rate
            optimizer.step()
        if not gradient_norm.isfinite():  # checked last, since it synchronizes with the GPU
            raise FloatingPointError(f"the loss or its gradient is not finite at a learning rate of {learning_rate:g}")
        return StepOutput({name: loss.item() for name, loss in losses.items()}, should_stop)
