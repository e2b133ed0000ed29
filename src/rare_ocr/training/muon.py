"""Muon: Nesterov momentum whose matrices are orthogonalized before the step.

`torch.optim.Muon` supports neither convolutions nor float32, and bfloat16 is very slow on CPUs that emulate it.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, distributed

_MOMENTUM = 0.95

_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
"""Of the quintic iteration that moves every singular value towards 1."""
_NEWTON_SCHULZ_ITERATIONS = 5

_ADAMW_UPDATE_RMS = 0.2
"""Updates are scaled to the typical size of AdamW's, so that one learning rate serves both optimizers."""


def orthogonalize_matrix(matrix: Tensor) -> Tensor:
    is_tall = matrix.shape[0] > matrix.shape[1]
    wide = matrix.T if is_tall else matrix
    wide = wide / (wide.norm() + 1e-7)
    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(_NEWTON_SCHULZ_ITERATIONS):
        gram = wide @ wide.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        wide = torch.addmm(wide, polynomial, wide, beta=linear)
    return wide.T if is_tall else wide


def _estimate_cost(parameter: Tensor) -> int:
    return parameter.numel() * min(len(parameter), parameter.numel() // len(parameter))


def _partition_parameters(parameters: Sequence[Tensor], world_size: int) -> list[list[Tensor]]:
    """Return at most `world_size` non-empty shards of about equal orthogonalization cost."""
    shards: list[list[Tensor]] = [[] for _ in range(min(world_size, len(parameters)))]
    for parameter in sorted(parameters, key=_estimate_cost, reverse=True):
        cheapest_shard = min(shards, key=lambda shard: sum(map(_estimate_cost, shard)))
        cheapest_shard.append(parameter)
    return shards


class Muon(torch.optim.Optimizer):
    def __init__(
        self, parameters: Iterable[Tensor], learning_rate: float, weight_decay: float, precision: torch.dtype
    ) -> None:
        super().__init__(parameters, {"lr": learning_rate, "weight_decay": weight_decay})
        self._precision = precision

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> Any:
        (group,) = self.param_groups
        for parameter in group["params"]:
            state = self.state[parameter]
            if not state:
                state["momentum"] = torch.zeros_like(parameter)
            state["momentum"].lerp_(parameter.grad, 1 - _MOMENTUM)
        # All ranks hold equal gradients, so each orthogonalizes one shard and broadcasts the result.
        world_size = distributed.get_world_size() if distributed.is_initialized() else 1
        rank = distributed.get_rank() if distributed.is_initialized() else 0
        shards = _partition_parameters(group["params"], world_size)
        flat_updates = [
            torch.cat([self._compute_update(parameter) for parameter in shard])
            if owner_rank == rank
            else shard[0].new_empty(sum(parameter.numel() for parameter in shard), dtype=self._precision)
            for owner_rank, shard in enumerate(shards)
        ]
        for owner_rank, (shard, flat_update) in enumerate(zip(shards, flat_updates, strict=True)):
            if world_size > 1:
                distributed.broadcast(flat_update, owner_rank)
            updates = flat_update.split([parameter.numel() for parameter in shard])
            for parameter, update in zip(shard, updates, strict=True):
                scale = _ADAMW_UPDATE_RMS * math.sqrt(max(len(parameter), parameter[0].numel()))
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.add_(update.view(parameter.shape), alpha=-group["lr"] * scale)

    def _compute_update(self, parameter: Any) -> Tensor:
        nesterov_gradient = parameter.grad.lerp(self.state[parameter]["momentum"], _MOMENTUM)
        return orthogonalize_matrix(nesterov_gradient.to(self._precision).flatten(1)).flatten()
