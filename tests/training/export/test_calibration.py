"""Fitting the Platt scaling."""

import pytest
import torch

from rare_ocr.model.calibration import Calibration
from rare_ocr.training.export.calibration import fit_calibration


def test_fit_calibration_recovers_known_curve():
    torch.manual_seed(0)
    expected = Calibration(0.7, -0.5)
    probabilities = (3 * torch.randn(20_000)).sigmoid().tolist()
    is_correct = [
        threshold < expected(p) for p, threshold in zip(probabilities, torch.rand(20_000).tolist(), strict=True)
    ]
    fitted = fit_calibration(probabilities, is_correct, Calibration())
    assert (fitted.slope, fitted.offset) == pytest.approx((0.7, -0.5), abs=0.05)
    assert fit_calibration([], [], expected) == expected
