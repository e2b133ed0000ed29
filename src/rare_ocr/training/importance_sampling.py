"""Importance sampling within a batch: an easy sample costs as much as a hard one, and has almost no gradient.

A sample is selected with a probability that grows with its loss, and weighted by the inverse of that probability.
The expected gradient is therefore that of the whole batch.
"""

from random import Random

import torch
from torch import Tensor

from rare_ocr.training.data.batches import Batch
from rare_ocr.training.forward_backward import run_forward_pass
from rare_ocr.training.losses import compute_ctc_losses, compute_text_losses
from rare_ocr.training.network import RareNetwork

_LOSS_OFFSET = 0.01
"""Added to every loss. It bounds the importance weight of an easy sample."""

_MIN_SAMPLE_COUNT = 8
"""Batch norm needs several samples."""

_NORMALIZATION_ITERATIONS = 30
"""Rounds of rescaling and clamping, which make the probabilities sum to the sample count with none above 1."""


def sample_weighted_indices(weights: Tensor, sample_count: int, offset: float) -> tuple[Tensor, Tensor]:
    """Systematic sampling without replacement, with probabilities proportional to `weights` and capped at 1.

    Args:
        weights: One positive weight for each index.
        sample_count: The number of indices to select.
        offset: A uniform random number in [0, 1).

    Returns:
        The selected indices in ascending order, and the inverse of each one's probability.
    """
    probabilities = weights.double()
    for _ in range(_NORMALIZATION_ITERATIONS):
        probabilities = (probabilities * (sample_count / probabilities.sum())).clamp(max=1)
    cumulative = probabilities.cumsum(0)
    spacing = cumulative[-1] / sample_count
    thresholds = (torch.arange(sample_count, device=weights.device) + offset) * spacing
    indices = torch.searchsorted(cumulative[:-1], thresholds)
    return indices, (spacing / probabilities[indices]).float()


@torch.no_grad()
def sample_by_importance(network: RareNetwork, batch: Batch, fraction: float, precision: torch.dtype) -> Batch:
    """Select `fraction` of the batch. The scoring forward pass costs about a quarter of a training step."""
    sample_count = max(_MIN_SAMPLE_COUNT, round(fraction * len(batch)))
    if sample_count >= len(batch) or network.ctc is None:
        return batch
    network.eval()
    outputs = run_forward_pass(network, batch, precision)
    network.train()
    # The CTC head predicts groups, so only the decoder's loss shows a wrong case or accent.
    ctc_losses = compute_ctc_losses(network, outputs.ctc_logits, batch)
    losses = ctc_losses + compute_text_losses(network, outputs.logits, batch)
    # A sample's gradient norm grows about as the square root of its loss.
    gradient_norms = (losses.nan_to_num().clamp(min=0) + _LOSS_OFFSET).sqrt()
    offset = Random(int(batch.crops.sum())).random()  # seeded by the batch, so that a resumed run repeats it
    indices, importance_weights = sample_weighted_indices(gradient_norms, sample_count, offset)
    return batch.select_rows(indices, importance_weights)
