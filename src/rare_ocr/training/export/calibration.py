"""Post-training steps: int8 quantization where it costs little accuracy, and confidence calibration."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from rare_ocr.common.array_types import Pixels
from rare_ocr.datasets import InvalidRecord, LabeledCrop
from rare_ocr.datasets.evaluation import evaluate_reader, read_records
from rare_ocr.inference.reader import Reader
from rare_ocr.model.archive import ModelArchive
from rare_ocr.model.calibration import Calibration, compute_log_odds
from rare_ocr.training.export.quantization import quantize_model

log = logging.getLogger(__name__)

MAX_INT8_ACCURACY_LOSS = 0.3
"""In percentage points of validation accuracy: int8 is used only if it loses less."""

L2_STRENGTH = 3.0
"""Regularizes the offset towards its initial value, which matters with few samples or no errors."""
_SLOPE_L2_STRENGTH = 10 * L2_STRENGTH

_NEWTON_ITERATIONS = 100
_MAX_NEWTON_STEP = 0.1
_MIN_SLOPE = 0.3


def fit_calibration(probabilities: Sequence[float], is_correct: Sequence[bool], initial: Calibration) -> Calibration:
    """Fit Platt scaling: L2-regularized logistic regression on the log-odds, by damped Newton steps."""
    features = np.array([(compute_log_odds(probability), 1.0) for probability in probabilities]).reshape(-1, 2)
    initial_parameters = np.array([initial.slope, initial.offset], float)
    parameters = initial_parameters.copy()
    regularization = np.diag([_SLOPE_L2_STRENGTH, L2_STRENGTH])
    for _ in range(_NEWTON_ITERATIONS):
        predictions = 0.5 + 0.5 * np.tanh(features @ parameters / 2)
        gradient = features.T @ (predictions - is_correct) + regularization @ (parameters - initial_parameters)
        hessian = features.T @ (features * (predictions * (1 - predictions))[:, None]) + regularization
        parameters -= np.linalg.solve(hessian, gradient).clip(-_MAX_NEWTON_STEP, _MAX_NEWTON_STEP)
    slope, offset = parameters.tolist()
    return Calibration(round(max(slope, _MIN_SLOPE), 4), round(offset, 4))


def calibrate_model(model: ModelArchive, validation_records: Sequence[LabeledCrop | InvalidRecord]) -> ModelArchive:
    """Fit the confidence, with the reader's default settings, on the records whose case and punctuation are exact."""
    exact_records = [record for record in validation_records if isinstance(record, LabeledCrop) and record.is_exact]
    uncalibrated_reader = Reader(replace(model, calibration=Calibration()))
    probabilities = []
    is_correct = []
    for record, reading in read_records(uncalibrated_reader, exact_records):
        if reading.text and isinstance(record, LabeledCrop):
            probabilities.append(reading.confidence)
            is_correct.append(reading.text == record.text)
    return replace(model, calibration=fit_calibration(probabilities, is_correct, model.calibration))


def quantize_and_calibrate(
    model: ModelArchive, crops: Iterable[Pixels], validation_records: Sequence[LabeledCrop | InvalidRecord]
) -> ModelArchive:
    """`crops` are training inputs, which set the int8 ranges. Without validation data the model stays in float32."""
    float_model = replace(model, origin=model.origin | {"precision": "float32"})
    if not validation_records:
        return float_model
    int8_model = replace(quantize_model(model, list(crops)), origin=model.origin | {"precision": "int8"})
    float_report = evaluate_reader(Reader(float_model), validation_records)
    int8_report = evaluate_reader(Reader(int8_model), validation_records)
    accuracy_loss = float_report.to_percent(float_report.alphanumeric_count - int8_report.alphanumeric_count)
    log.info("int8 loses %.2f points of validation accuracy", accuracy_loss)
    return calibrate_model(int8_model if accuracy_loss < MAX_INT8_ACCURACY_LOSS else float_model, validation_records)
