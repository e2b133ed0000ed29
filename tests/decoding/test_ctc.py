"""CTC prefix scoring, against PyTorch's CTC loss."""

import numpy as np
import pytest
import torch

from rare_ocr.decoding import ctc


def test_ctc_prefix_scores_multiply_to_pytorch_likelihood():
    rng = np.random.default_rng(0)
    crop_indices = np.array([1])
    probabilities = torch.tensor(rng.normal(size=(2, 12, 4)), dtype=torch.float32).softmax(2)
    scorer = ctc.CtcPrefixScorer([probabilities.numpy(), np.full((1, 20, 4), 0.25, np.float32)])
    for text in (rng.integers(1, 4, length) for length in (0, 1, 2, 3, 5, 6) * 3):
        prefixes = scorer.start_prefixes(crop_indices)
        score = 0.0
        for group_id in (*text, 0):
            score += np.log(scorer.score_next_groups(prefixes, crop_indices)[0, group_id])
            prefixes = scorer.extend_prefixes(prefixes, crop_indices, np.array([group_id]))
        loss = torch.nn.functional.ctc_loss(
            probabilities[1].log(), torch.tensor(text), (12,), (len(text),), reduction="sum"
        )
        assert score == pytest.approx(-loss.item(), abs=1e-3)
