"""A run's whole state in one safetensors file: weights, optimizer state, step, recipe and a checksum."""

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from rare_ocr.common.errors import ModelError
from rare_ocr.common.file_io import write_atomically
from rare_ocr.model.architecture import Architecture
from rare_ocr.model.stored_fields import describe_changes, deserialize_fields, serialize_fields
from rare_ocr.training.network import RareNetwork

FORMAT_NAME = "rare-ocr checkpoint"
FORMAT_VERSION = 1

# Early checkpoints of format 1 lack these two header keys.
_RECIPE_KEY = "recipe"
_CHECKSUM_KEY = "sha256"

# A tensor's key is `network/NAME` or `OPTIMIZER_KEY/NAME/STATE_KEY`, where NAME is the state-dict key.
NETWORK_KEY = "network"
ADAMW_KEY = "AdamW"
ADADELTA_KEY = "Adadelta"
MUON_KEY = "Muon"
_STATE_KEYS = {
    ADAMW_KEY: ("step", "exp_avg", "exp_avg_sq"),
    ADADELTA_KEY: ("step", "square_avg", "acc_delta"),
    MUON_KEY: ("momentum",),
}

Optimizers = Mapping[str, torch.optim.Optimizer]
"""The optimizers of a run, by their keys in the checkpoint."""


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    path: Path
    architecture: Architecture
    step: int
    """The number of steps taken."""
    tensors: dict[str, dict[str, Tensor]]
    """By `NETWORK_KEY` or the optimizer's key, and then by the rest of the tensor's key."""
    settings: dict[str, Any]
    """From `Recipe.serialize_settings`; empty if the file records no recipe."""


def _map_parameters_to_names(network: RareNetwork) -> dict[Tensor, str]:
    return {parameter: name for name, parameter in network.named_parameters()}


def _compute_checksum(header: Mapping[str, str], tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for key in sorted(tensors):
        values = tensors[key].numpy()
        digest.update(json.dumps([key, values.dtype.name, values.shape]).encode())
        digest.update(values.tobytes())
    return digest.hexdigest()


def save_checkpoint(
    path: Path, network: RareNetwork, optimizers: Optimizers, step: int, settings: Mapping[str, Any]
) -> None:
    """Write a checkpoint atomically. Raises `FloatingPointError` instead if a tensor is not finite."""
    names = _map_parameters_to_names(network)
    tensors = {f"{NETWORK_KEY}/{name}": value for name, value in network.state_dict().items()}
    for optimizer_key, optimizer in optimizers.items():
        for parameter, state in optimizer.state.items():
            tensors |= {f"{optimizer_key}/{names[parameter]}/{key}": value for key, value in state.items()}
    if not all(value.isfinite().all() for value in tensors.values()):
        raise FloatingPointError(f"the weights are not finite at step {step}")
    tensors = {key: value.cpu().contiguous() for key, value in tensors.items()}
    header = {
        "format": FORMAT_NAME,
        "version": str(FORMAT_VERSION),
        "step": str(step),
        "network": json.dumps(serialize_fields(network.architecture)),
        _RECIPE_KEY: json.dumps(settings),
    }
    header[_CHECKSUM_KEY] = _compute_checksum(header, tensors)
    write_atomically(path, safetensors.torch.save(tensors, header))


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = file.metadata() or {}
            if header.get("format") != FORMAT_NAME:
                raise ModelError(f"{path} is not a rare-ocr checkpoint")
            if int(header["version"]) > FORMAT_VERSION:
                raise ModelError(f"{path} has format {header['version']}, from a newer rare-ocr; upgrade to read it")
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (the file is not iterable)
        checksum = header.pop(_CHECKSUM_KEY, None)
        if (checksum is not None or _RECIPE_KEY in header) and checksum != _compute_checksum(header, tensors):
            raise ModelError(f"{path} is corrupt: its contents do not match its checksum")
        grouped_tensors: dict[str, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            group_key, name = key.split("/", 1)
            grouped_tensors.setdefault(group_key, {})[name] = value
        return Checkpoint(
            path=path,
            architecture=deserialize_fields(Architecture, json.loads(header["network"])),
            step=int(header["step"]),
            tensors=grouped_tensors,
            settings=json.loads(header.get(_RECIPE_KEY, "{}")),
        )
    except ModelError:
        raise
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is corrupt or not a checkpoint: {error}") from error


def _check_keys(path: Path, description: str, stored_keys: Collection[str], expected_keys: Collection[str]) -> None:
    missing_keys = sorted(set(expected_keys) - set(stored_keys))
    unknown_keys = sorted(set(stored_keys) - set(expected_keys))
    if missing_keys or unknown_keys:
        raise ModelError(
            f"{path} does not match the recipe in its {description}: "
            f"missing keys {missing_keys[:5]}, unknown keys {unknown_keys[:5]}"
        )


def _check_tensors(
    path: Path, description: str, tensors: Mapping[str, Tensor], expected_shapes: Mapping[str, tuple[int, ...]]
) -> None:
    _check_keys(path, description, tensors, expected_shapes)
    for key, shape in expected_shapes.items():
        if tensors[key].shape != shape or not tensors[key].isfinite().all():
            raise ModelError(f"{path} is corrupt: {key} in its {description} must be finite and of shape {list(shape)}")


def _check_compatibility(checkpoint: Checkpoint, network: RareNetwork, optimizers: Optimizers) -> None:
    path = checkpoint.path
    stored_fields = serialize_fields(checkpoint.architecture)
    if changes := describe_changes(stored_fields, serialize_fields(network.architecture), prefix="network."):
        raise ModelError(f"{path} holds another network than the recipe's ({changes})")
    _check_keys(path, "network and schedule.optimizer", checkpoint.tensors, [NETWORK_KEY, *optimizers])
    weight_shapes = {name: value.shape for name, value in network.state_dict().items()}
    _check_tensors(path, "weights", checkpoint.tensors[NETWORK_KEY], weight_shapes)
    names = _map_parameters_to_names(network)
    for optimizer_key, optimizer in optimizers.items():
        state_shapes = {
            f"{names[parameter]}/{state_key}": () if state_key == "step" else parameter.shape
            for group in optimizer.param_groups
            for parameter in group["params"]
            for state_key in _STATE_KEYS[optimizer_key]
        }
        _check_tensors(path, f"{optimizer_key} state", checkpoint.tensors[optimizer_key], state_shapes)


def restore_checkpoint(checkpoint: Checkpoint, network: RareNetwork, optimizers: Optimizers) -> None:
    """Load a checkpoint into the network and the optimizers. If it raises `ModelError`, they are unchanged."""
    _check_compatibility(checkpoint, network, optimizers)
    network.load_state_dict(checkpoint.tensors[NETWORK_KEY])
    for optimizer_key, optimizer in optimizers.items():
        for key, value in checkpoint.tensors[optimizer_key].items():
            name, state_key = key.split("/")
            parameter = network.get_parameter(name)
            # A fused optimizer needs its state in the memory layout of the parameter.
            state = torch.empty_like(parameter).copy_(value) if value.ndim else value.to(parameter.device)
            optimizer.state[parameter][state_key] = state
