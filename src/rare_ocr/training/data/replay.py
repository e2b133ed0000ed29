"""Sample replay: a GPU trains many times faster than its CPU cores generate, so each sample is used several times."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rare_ocr.training.data.batches import Batch

_WARPED_FRACTION = 0.7
"""The other crops are not resampled, and stay as sharp as they were generated."""

_MAX_LOG_GAMMA = 0.3


def _compute_affine_transforms(noise: Tensor, is_warped: Tensor, rectified_width: int) -> Tensor:
    """Return (batch, 2, 3) matrices from new to old normalized coordinates. `noise` is (6, batch), in [-1, 1]."""
    scale_x, shear_x, shift_x, shear_y, scale_y, shift_y = noise
    # Horizontal terms are relative to the text's height. The view widens with the shear, so that no letter is cut.
    x_unit = 16 / rectified_width
    entries = [
        x_unit * (0.05 * scale_x + 0.1 * shear_x.abs()),
        x_unit * 0.12 * shear_x,
        x_unit * 0.04 * shift_x,
        0.05 * shear_y,
        0.05 * scale_y + 0.02,
        0.03 * shift_y,
    ]
    perturbations = torch.stack(entries, 1).view(-1, 2, 3) * is_warped[:, None, None]
    return perturbations + torch.eye(2, 3, device=noise.device)


def augment_batch(batch: Batch, generator: torch.Generator) -> Batch:
    """Randomize each crop's gamma and polarity, and apply a small affine warp to most crops and their geometry."""
    batch_size, height, width = batch.crops.shape
    device = batch.crops.device
    noise = 2 * torch.rand(9, batch_size, generator=generator, device=device) - 1
    gamma_noise, polarity_noise, warp_noise = noise[6:]
    transforms = _compute_affine_transforms(noise[:6], warp_noise < 2 * _WARPED_FRACTION - 1, batch.width)
    x = (2 * torch.arange(width, device=device) + 1) / width - 1
    y = (2 * torch.arange(height, device=device) + 1) / height - 1
    x_axes, y_axes, translations = transforms[:, None, None].unbind(4)
    grid = x_axes * x[:, None] + (y_axes * y[:, None, None] + translations)
    crops = functional.grid_sample(batch.crops[:, None] / 255, grid, padding_mode="border", align_corners=False)[:, 0]
    crops = crops ** (_MAX_LOG_GAMMA * gamma_noise).exp()[:, None, None]
    gains = torch.where(polarity_noise < 0, -255.0, 255.0)[:, None, None]
    inverse_transforms = torch.linalg.inv_ex(transforms[:, :, :2]).inverse.mT
    return replace(
        batch,
        crops=torch.addcmul(128 - gains / 2, crops, gains).byte(),
        fiducials=(batch.fiducials - translations[:, 0]) @ inverse_transforms,
        character_centers=(batch.character_centers - translations[:, 0]) @ inverse_transforms,
    )


class RingBuffer:
    """The latest `capacity` samples of one rectified width."""

    def __init__(self, template: Batch, capacity: int) -> None:
        self._storage = template.map_tensors(lambda values: values.new_empty(capacity, *values.shape[1:]))
        self._label_lengths = np.zeros(capacity, np.int64)
        self._capacity = capacity
        self._added_count = 0

    def add_batch(self, batch: Batch) -> None:
        step_count = max(batch.labels.shape[1], self._storage.labels.shape[1])
        self._storage = self._storage.pad_labels(step_count)
        indices = (self._added_count + np.arange(len(batch))) % self._capacity
        rows = torch.from_numpy(indices).to(batch.crops.device)
        for name, values in batch.pad_labels(step_count).get_tensors().items():
            getattr(self._storage, name)[rows] = values
        self._label_lengths[indices] = batch.label_lengths
        self._added_count += len(batch)

    def sample_batch(self, batch_size: int, rng: np.random.Generator) -> Batch:
        indices = rng.integers(min(self._added_count, self._capacity), size=batch_size)
        indices = indices[np.argsort(-self._label_lengths[indices], kind="stable")]
        rows = torch.from_numpy(indices).to(self._storage.crops.device)
        label_lengths = self._label_lengths[indices].tolist()
        batch = replace(self._storage.map_tensors(lambda values: values[rows]), label_lengths=label_lengths)
        return batch.pad_labels(label_lengths[0] + 1)


class ReplayBuffer:
    """Holds about the last `batch_count` batches on `device`, divided among the widths by `width_weights`."""

    def __init__(self, width_weights: dict[int, float], batch_count: int, device: torch.device, seed: int) -> None:
        total_weight = sum(width_weights.values())
        self._batch_counts = {
            width: max(1, round(batch_count * weight / total_weight)) for width, weight in width_weights.items()
        }
        self._device = device
        self._buffers: dict[int, RingBuffer] = {}
        self._rng = np.random.default_rng(seed)
        self._generator = torch.Generator(device).manual_seed(seed)

    def add_batch(self, batch: Batch) -> None:
        batch = batch.to(self._device)
        if batch.width not in self._buffers:
            self._buffers[batch.width] = RingBuffer(batch, self._batch_counts[batch.width] * len(batch))
        self._buffers[batch.width].add_batch(batch)

    def sample_batch(self, width: int, batch_size: int) -> Batch:
        return augment_batch(self._buffers[width].sample_batch(batch_size, self._rng), self._generator)

    def expand_batch(self, batch: Batch, replay_factor: int) -> Batch:
        """Store `batch`, and sample one that is `replay_factor` times as large. A factor of 1 returns `batch`."""
        if replay_factor == 1:
            return batch
        self.add_batch(batch)
        return self.sample_batch(batch.width, replay_factor * len(batch))
