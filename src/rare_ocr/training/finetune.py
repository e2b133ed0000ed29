"""Fine-tuning a model on a user's crops, with a fixed recipe."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from torch import nn

from rare_ocr.common.errors import RareError
from rare_ocr.datasets import LabeledCrop
from rare_ocr.datasets.evaluation import EvaluationReport, evaluate_reader
from rare_ocr.inference.reader import Reader
from rare_ocr.model.architecture import Architecture
from rare_ocr.model.archive import ModelArchive, load_model
from rare_ocr.training.charset_extension import add_characters
from rare_ocr.training.data.batches import BatchDataset
from rare_ocr.training.data.finetuning_data import FinetuningData, prepare_finetuning_data
from rare_ocr.training.distributed import DistributedContext, run_distributed
from rare_ocr.training.export.calibration import calibrate_model, quantize_and_calibrate
from rare_ocr.training.export.onnx_export import export_network, load_network
from rare_ocr.training.loop import CompletedStep, LoopOptions, catch_interrupts, compute_deadline, run_training_loop
from rare_ocr.training.network import RareNetwork
from rare_ocr.training.recipe import DataConfig, LossConfig, Recipe, ScheduleConfig
from rare_ocr.training.train_step import TrainStep

log = logging.getLogger(__name__)

_BATCH_SIZE = 64
_EPOCH_COUNT = 30
_MIN_STEP_COUNT = 400
_LEARNING_RATE = 4e-4
_WARMUP_STEPS = 20
_DECAY_FRACTION = 0.8
_VALIDATION_COUNT = 8

_MIN_RELIABLE_CROP_COUNT = 50
"""With fewer validation crops, a warning says how coarse the reported accuracy is."""

_MIN_TOLERANT_CROP_COUNT = 21
"""With this many validation crops, an intermediate model replaces the best one even if it has one more error."""


@dataclass(frozen=True, kw_only=True)
class FinetuneResult:
    """Both reports are on the validation crops, with the reader's default settings."""

    before: EvaluationReport
    after: EvaluationReport
    added_characters: str
    improved: bool
    step_count: int
    planned_step_count: int


class _TrainingResult(NamedTuple):
    best_model: ModelArchive
    step_count: int


def _score_report(report: EvaluationReport) -> tuple[int, int]:
    return report.exact_count, -report.edit_count


class _ModelSelector:
    """Validates at even intervals of the schedule, and keeps the best model."""

    def __init__(self, network: RareNetwork, validation_records: list[LabeledCrop]) -> None:
        self._network = network
        self._validation_records = validation_records
        self._completed_intervals = 0
        self._best_exact_count = 0
        self.best_model: ModelArchive | None = None

    def handle_step(self, completed: CompletedStep) -> None:
        completed_intervals = int(completed.progress * _VALIDATION_COUNT)
        if completed_intervals == self._completed_intervals and not completed.is_last:
            return
        self._completed_intervals = completed_intervals
        model = export_network(self._network)
        report = evaluate_reader(Reader(model), self._validation_records)
        log.info("step %d: validation %.1f%% exact", completed.step, report.to_percent(report.exact_count))
        # A difference of one crop is noise, and must not outweigh further training.
        is_cut_short = completed.is_last and completed.progress < 1
        tolerance = 1 if report.sample_count >= _MIN_TOLERANT_CROP_COUNT and not is_cut_short else 0
        if report.exact_count >= self._best_exact_count - tolerance:
            self._best_exact_count = max(report.exact_count, self._best_exact_count)
            self.best_model = replace(model, origin={"steps": completed.step})


def _create_recipe(architecture: Architecture, step_count: int) -> Recipe:
    return Recipe(
        architecture=architecture,
        data=DataConfig(batch_size=_BATCH_SIZE, real_fraction=1),
        losses=LossConfig(fiducial_weight=0, alignment_weight=0, guided_steps=0),
        schedule=ScheduleConfig(
            step_count=step_count,
            learning_rate=_LEARNING_RATE,
            weight_decay=0,
            warmup_steps=_WARMUP_STEPS,
            decay_fraction=_DECAY_FRACTION,
        ),
    )


def _finetune_on_rank(
    base_model: ModelArchive, options: LoopOptions, data: FinetuningData, context: DistributedContext
) -> _TrainingResult | None:
    """Train. Rank 0 returns the best model on the validation crops, quantized and calibrated."""
    # Words tolerate a reduced width, but the fine strokes of plates and of new characters do not.
    architecture = replace(base_model.architecture, width_reduction=0)
    network = add_characters(load_network(replace(base_model, architecture=architecture)), data.added_characters)
    recipe = _create_recipe(network.architecture, len(options.steps))
    train_step = TrainStep(network, recipe.schedule, recipe.losses, context.device)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            module.eval()  # a small dataset's statistics would replace those of general text
    dataset = BatchDataset(recipe, [data.user_store, data.rehearsal_store], context.rank, context.world_size)
    selector = _ModelSelector(network, data.validation_records)
    with catch_interrupts() as interrupted:
        try:
            step_count = run_training_loop(
                recipe, train_step, dataset, context, options, interrupted=interrupted, on_step=selector.handle_step
            )
        except FloatingPointError as error:
            raise RareError(f"fine-tuning diverged: {error}") from error
        if selector.best_model is None:
            return None
        if step_count < len(options.steps):
            cause = "an interrupt" if interrupted.is_set() else "the time limit"
            log.warning(
                "Warning: %s ended training after %d of %d planned steps, so the model may be undertrained. "
                "Raise --minutes, or pass --steps without it",
                cause,
                step_count,
                len(options.steps),
            )
        model = replace(selector.best_model, calibration=base_model.calibration)
        model = quantize_and_calibrate(model, dataset.sample_calibration_crops(), data.validation_records)
    return _TrainingResult(model, step_count)


def _log_data(data: FinetuningData) -> None:
    validation_count = len(data.validation_records)
    log.info(
        "%d training crops, %d validation crops; new characters: %s",
        data.training_crop_count,
        validation_count,
        data.added_characters or "none",
    )
    if validation_count < _MIN_RELIABLE_CROP_COUNT:
        log.warning(
            "Warning: with %d validation crops, each one changes the accuracy by %.0f points. "
            "Pass a larger dataset as --validation",
            validation_count,
            100 / validation_count,
        )


def finetune_model(
    dataset_paths: Sequence[Path],
    output_path: Path,
    base_model_path: Path,
    *,
    validation_paths: Sequence[Path] = (),
    step_count: int | None = None,
    minutes: float | None = None,
    device: str = "auto",
    process_count: int | None = None,
) -> FinetuneResult:
    """Write the fine-tuned model to `output_path`; or the base model, recalibrated, if that validates better."""
    deadline = compute_deadline(minutes)
    base_reader = Reader(base_model_path)
    base_model = load_model(base_model_path)
    output_path.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=output_path.parent).close()  # an unwritable directory must fail before the training
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        data = prepare_finetuning_data(dataset_paths, validation_paths, base_reader.charset, Path(directory))
        _log_data(data)
        before = evaluate_reader(base_reader, data.validation_records)
        if step_count is None:
            # Half of each batch is rehearsal.
            step_count = max(_MIN_STEP_COUNT, 2 * _EPOCH_COUNT * len(data.user_store) // _BATCH_SIZE)
        options = LoopOptions(steps=range(step_count), deadline=deadline, fit_schedule_to_deadline=True)
        job = partial(_finetune_on_rank, base_model, options)
        # Only rank 0 validates, and records can be large, so they are not pickled for the other ranks.
        spawned_rank_job = partial(job, replace(data, validation_records=[]))
        trained = run_distributed(partial(job, data), device, process_count, spawned_rank_job)
    assert trained is not None
    after = evaluate_reader(Reader(trained.best_model), data.validation_records)
    improved = _score_report(after) >= _score_report(before)
    if improved:
        origin = trained.best_model.origin | {
            "planned_steps": step_count,
            "training_crops": data.training_crop_count,
            "validation_crops": len(data.validation_records),
            "adapted_from": base_model.origin,
            "added_characters": data.added_characters,
        }
        model = replace(trained.best_model, origin=origin)
    else:
        model = calibrate_model(base_model, data.validation_records)
    model.save_archive(output_path)
    return FinetuneResult(
        before=before,
        after=after if improved else before,
        added_characters=data.added_characters if improved else "",
        improved=improved,
        step_count=trained.step_count,
        planned_step_count=step_count,
    )
