"""The paper's recognition loss, and the auxiliary CTC, fiducial and alignment losses."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rare_ocr.geometry import tps
from rare_ocr.model.charset import EOS_ID
from rare_ocr.training.data.batches import Batch
from rare_ocr.training.forward_backward import NetworkOutputs
from rare_ocr.training.network import RareNetwork
from rare_ocr.training.recipe import LossConfig

LOG_ZERO = -1e4

_SMOOTH_L1_BETA = 0.05
"""In normalized coordinates: the fiducial loss is quadratic below this error."""

_MIN_ATTENTION_MASS = 1e-4
"""Bounds the alignment loss of a step whose attention misses its character."""


def _compute_loss_mask(batch: Batch) -> Tensor:
    """(batch, steps): true for each label's characters and its end-of-text token."""
    lengths = torch.tensor(batch.label_lengths, device=batch.labels.device)
    return torch.arange(batch.labels.shape[1], device=lengths.device) <= lengths[:, None]


def _compute_label_log_likelihoods(network: RareNetwork, logits: Tensor, batch: Batch, loss_mask: Tensor) -> Tensor:
    """Return the log-probability of each step's label, (batch, steps).

    For an uncased label, it is that of the character's whole group. For an unpunctuated label, the punctuation
    classes are excluded from the softmax, so predicting one costs nothing.
    """
    logits = logits.masked_fill(~batch.punctuated[:, None, None] & network.punctuation_mask, LOG_ZERO)
    labels = batch.labels[loss_mask]
    is_cased = batch.cased[:, None].expand_as(loss_mask)[loss_mask]
    is_same_class = torch.arange(logits.shape[2], device=logits.device) == labels[:, None]
    is_same_group = network.group_ids == network.group_ids[labels, None]
    is_correct = torch.where(is_cased[:, None], is_same_class, is_same_group)
    log_likelihoods = logits[loss_mask].log_softmax(1).masked_fill(~is_correct, LOG_ZERO).logsumexp(1)
    return logits.new_zeros(loss_mask.shape).masked_scatter(loss_mask, log_likelihoods)


def compute_text_losses(network: RareNetwork, logits: Tensor, batch: Batch) -> Tensor:
    """Return each sample's negative log-likelihood under the attention decoder."""
    return -_compute_label_log_likelihoods(network, logits, batch, _compute_loss_mask(batch)).sum(1)


def compute_ctc_losses(network: RareNetwork, ctc_logits: Tensor, batch: Batch) -> Tensor:
    """Return each sample's CTC loss over groups. For an unpunctuated label, punctuation counts as blank."""
    ctc_logits = ctc_logits.float()
    is_punctuation = ctc_logits.new_zeros(ctc_logits.shape[2], dtype=torch.bool)
    is_punctuation = is_punctuation.index_fill(0, network.group_ids[network.punctuation_mask], value=True)
    is_unlabeled = ~batch.punctuated[:, None, None] & is_punctuation
    blank_logits = torch.logaddexp(
        ctc_logits[..., :1], ctc_logits.masked_fill(~is_unlabeled, LOG_ZERO).logsumexp(2, keepdim=True)
    )
    character_logits = ctc_logits.masked_fill(is_unlabeled, LOG_ZERO)[..., 1:]
    log_probabilities = torch.cat([blank_logits, character_logits], 2).log_softmax(2).transpose(0, 1)
    label_lengths = torch.tensor(batch.label_lengths, device=ctc_logits.device)
    return functional.ctc_loss(
        log_probabilities,
        targets=network.group_ids[batch.labels],
        input_lengths=torch.full_like(label_lengths, len(log_probabilities)),
        target_lengths=label_lengths,
        blank=EOS_ID,
        reduction="none",
        zero_infinity=True,
    )


def _compute_alignment_loss(network: RareNetwork, outputs: NetworkOutputs, batch: Batch) -> Tensor:
    """Sum the negative log of each step's attention on the three columns nearest to its character's true center."""
    architecture = network.architecture
    fiducials = outputs.applied_fiducials.detach()
    column_count = outputs.attention_weights.shape[2]
    basis = tps.compute_basis(
        tps.compute_pixel_centers(1, column_count), architecture.fiducial_count, architecture.tps_vertical_scale
    )
    column_centers = torch.from_numpy(basis.astype(np.float32)).to(fiducials.device) @ fiducials  # (batch, columns, 2)
    squared_distances = (batch.character_centers[:, :, None] - column_centers[:, None]).square().sum(3)
    nearest_columns = squared_distances.argmin(2, keepdim=True)
    is_near = (torch.arange(column_count, device=fiducials.device) - nearest_columns).abs() <= 1
    has_center = batch.has_geometry[:, None] & (batch.labels != EOS_ID)
    attention_mass = (outputs.attention_weights * is_near).sum(2)
    return -((attention_mass + _MIN_ATTENTION_MASS).log() * has_center).sum()


def _compute_label_weights(log_likelihoods: Tensor, batch: Batch, label_noise_rate: float) -> Tensor:
    """(batch, steps): the posterior probability that a label's character is correct. Synthetic labels always are."""
    lengths = torch.tensor(batch.label_lengths, device=log_likelihoods.device)
    noise_rates = label_noise_rate * (~batch.has_geometry & (lengths > 1))[:, None]
    return 1 - noise_rates / (noise_rates + log_likelihoods.detach().exp() + 1e-20)


def compute_losses(
    network: RareNetwork, batch: Batch, outputs: NetworkOutputs, config: LossConfig
) -> dict[str, Tensor]:
    """Return the weighted loss terms, by their names in `metrics.jsonl`. Training minimizes their sum."""
    loss_mask = _compute_loss_mask(batch)
    sample_weights = batch.importance_weights / (batch.importance_weights * loss_mask.sum(1)).sum()
    log_likelihoods = _compute_label_log_likelihoods(network, outputs.logits, batch, loss_mask)
    label_weights = _compute_label_weights(log_likelihoods, batch, config.label_noise_rate)
    terms = {"text": -((log_likelihoods * label_weights).sum(1) * sample_weights).sum()}
    if config.ctc_weight and network.ctc:
        ctc_losses = compute_ctc_losses(network, outputs.ctc_logits, batch)
        terms["ctc"] = config.ctc_weight * (ctc_losses * label_weights.amin(1) * sample_weights).sum()
    if config.fiducial_weight and network.localizer:
        errors = functional.smooth_l1_loss(outputs.fiducials, batch.fiducials, reduction="none", beta=_SMOOTH_L1_BETA)
        terms["points"] = config.fiducial_weight * (errors.mean((1, 2)) * batch.has_geometry).mean()
    if config.alignment_weight:
        alignment_loss = _compute_alignment_loss(network, outputs, batch)
        terms["alignment"] = config.alignment_weight * alignment_loss / loss_mask.sum()
    return terms
