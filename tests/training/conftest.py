"""Fixtures of the training tests."""

import itertools

import pytest

from rare_ocr.model.archive import load_model
from rare_ocr.training import finetune
from rare_ocr.training.data import batches, finetuning_data
from rare_ocr.training.data.rehearsal import read_rehearsal
from rare_ocr.training.export.onnx_export import export_network, load_network


@pytest.fixture(scope="package")
def shipped_network():
    return load_network(load_model()).eval()


@pytest.fixture(scope="package")
def float_model(shipped_network):
    return export_network(shipped_network)


@pytest.fixture
def quick_finetuning(monkeypatch):
    """Small batches, few rehearsal and calibration crops, and one validation."""
    monkeypatch.setattr(finetune, "_BATCH_SIZE", 8)
    monkeypatch.setattr(finetune, "_VALIDATION_COUNT", 1)
    monkeypatch.setattr(batches, "_CALIBRATION_CROP_COUNT", 32)
    monkeypatch.setattr(
        finetuning_data, "read_rehearsal", lambda charset: itertools.islice(read_rehearsal(charset), 50)
    )
