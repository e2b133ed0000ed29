"""Training from a recipe: the run's checkpoints, validations and exported model."""

import itertools
import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from rare_ocr.common.errors import RareError
from rare_ocr.datasets import InvalidRecord, LabeledCrop, read_dataset
from rare_ocr.datasets.evaluation import evaluate_reader
from rare_ocr.inference.reader import Reader
from rare_ocr.model.archive import load_model
from rare_ocr.model.stored_fields import describe_changes, serialize_fields
from rare_ocr.training.charset_extension import add_characters
from rare_ocr.training.checkpoint import save_checkpoint
from rare_ocr.training.data.batches import BatchDataset
from rare_ocr.training.data.crop_store import open_crop_store
from rare_ocr.training.distributed import DistributedContext, run_distributed
from rare_ocr.training.export.calibration import quantize_and_calibrate
from rare_ocr.training.export.onnx_export import export_network, load_network
from rare_ocr.training.loop import CompletedStep, LoopOptions, catch_interrupts, compute_deadline, run_training_loop
from rare_ocr.training.metrics_logger import MetricsLogger
from rare_ocr.training.network import RareNetwork
from rare_ocr.training.recipe import Recipe
from rare_ocr.training.run_directory import (
    BEFORE_DECAY_FILENAME,
    CHECKPOINT_FILENAME,
    MODEL_FILENAME,
    ResumePolicy,
    clear_run,
    resume_run,
)
from rare_ocr.training.train_step import TrainStep

log = logging.getLogger(__name__)

_MAX_VALIDATION_RECORDS = 20_000
"""Of each dataset."""


def _create_network(recipe: Recipe) -> RareNetwork:
    torch.manual_seed(recipe.seed)
    if recipe.start_from is None:
        return RareNetwork(recipe.architecture)
    start_model = load_model(recipe.start_from)
    requested = recipe.architecture
    # No weight depends on these fields.
    architecture = replace(
        start_model.architecture,
        rectified_widths=requested.rectified_widths,
        pixels_per_aspect=requested.pixels_per_aspect,
        width_reduction=requested.width_reduction,
    )
    if not requested.characters.startswith(architecture.characters):
        raise RareError(
            f"network.characters must start with the charset of start_from ({recipe.start_from}), "
            f"{architecture.characters!r}, got {requested.characters!r}"
        )
    extended = replace(architecture, characters=requested.characters)
    if changes := describe_changes(serialize_fields(extended), serialize_fields(requested), prefix="network."):
        raise RareError(f"start_from ({recipe.start_from}) holds another network than the recipe's: {changes}")
    network = load_network(replace(start_model, architecture=architecture))
    return add_characters(network, requested.characters.removeprefix(architecture.characters))


def _read_validation_records(recipe: Recipe) -> list[LabeledCrop | InvalidRecord]:
    return [
        record
        for path in recipe.data.validation_datasets
        for record in itertools.islice(read_dataset(path), _MAX_VALIDATION_RECORDS)
    ]


class _RunRecorder:
    """Writes a run's checkpoints, metrics and model. Only rank 0 has one."""

    def __init__(
        self,
        recipe: Recipe,
        output_directory: Path,
        train_step: TrainStep,
        validation_records: Sequence[LabeledCrop | InvalidRecord],
        start_step: int,
    ) -> None:
        self._recipe = recipe
        self._output_directory = output_directory
        self._network = train_step.network
        self._optimizers = train_step.optimizers
        self._validation_records = validation_records
        self._metrics_logger = MetricsLogger(output_directory, start_step)

    def _save_checkpoint(self, filename: str, step: int) -> None:
        settings = self._recipe.serialize_settings()
        save_checkpoint(self._output_directory / filename, self._network, self._optimizers, step, settings)

    def _run_validation(self, step: int) -> None:
        """Evaluate the exported graphs with the greedy pass alone."""
        reader = Reader(export_network(self._network), prior=False, second_look=False)
        report = evaluate_reader(reader, self._validation_records)
        exact = report.to_percent(report.exact_count)
        alphanumeric = report.to_percent(report.alphanumeric_count)
        self._metrics_logger.log_scalars(step, "validation", {"exact": exact, "alphanumeric": alphanumeric})
        log.info("step %d: validation %.2f%% alphanumeric, %.2f%% exact", step, alphanumeric, exact)

    def handle_step(self, completed: CompletedStep, *, last_step: int) -> None:
        schedule = self._recipe.schedule
        step = completed.step
        if completed.is_last or step % schedule.checkpoint_interval == 0:
            self._save_checkpoint(CHECKPOINT_FILENAME, step)
        if step == schedule.decay_start_step < schedule.step_count:
            self._save_checkpoint(BEFORE_DECAY_FILENAME, step)
        if completed.mean_metrics:
            self._metrics_logger.log_scalars(step, "training", completed.mean_metrics)
        if step % schedule.validation_interval == 0 or step == last_step:
            self._metrics_logger.log_fiducial_images(step, self._network, completed.batch)
            if self._validation_records:
                self._run_validation(step)

    def export_model(self, dataset: BatchDataset, step: int) -> None:
        origin = {
            "steps": step,
            "samples": dataset.count_samples_before(step),
            "seed": self._recipe.seed,
            "real_data": [config.path.stem for config in self._recipe.data.real_datasets],
        }
        model = replace(export_network(self._network), origin=origin)
        model = quantize_and_calibrate(model, dataset.sample_calibration_crops(), self._validation_records)
        path = self._output_directory / MODEL_FILENAME
        model.save_archive(path)
        log.info("Wrote %s at step %d of %d", path, step, self._recipe.schedule.step_count)

    def close(self) -> None:
        self._metrics_logger.close()


def _train_on_rank(
    recipe: Recipe, output_directory: Path, options: LoopOptions, policy: ResumePolicy, context: DistributedContext
) -> None:
    network = _create_network(recipe)
    train_step = TrainStep(network, recipe.schedule, recipe.losses, context.device)
    validation_records = _read_validation_records(recipe) if context.is_main_process else []
    last_step = options.steps.stop
    start_step = resume_run(output_directory, recipe, train_step, last_step, policy)
    context.check_same_step(start_step)
    stores = [
        open_crop_store(config, network.charset, output_directory / "data") for config in recipe.data.real_datasets
    ]
    dataset = BatchDataset(recipe, stores, context.rank, context.world_size)
    log.info(
        "Starting at step %d of %d, in %s on %d × %s",
        start_step,
        recipe.schedule.step_count,
        train_step.precision,
        context.world_size,
        context.device,
    )
    if start_step >= last_step:
        log.info("No step is left to train")
    options = replace(options, steps=range(start_step, last_step))
    run_loop = partial(run_training_loop, recipe, train_step, dataset, context, options)
    if not context.is_main_process:
        with catch_interrupts() as interrupted:
            run_loop(interrupted=interrupted)
        return
    if start_step == 0:
        clear_run(output_directory)  # only now, so that an invalid recipe or dataset deletes nothing
    with closing(_RunRecorder(recipe, output_directory, train_step, validation_records, start_step)) as recorder:
        with catch_interrupts() as interrupted:
            step = run_loop(interrupted=interrupted, on_step=partial(recorder.handle_step, last_step=last_step))
        if interrupted.is_set():
            log.info("Stopped at step %d; run the same command to resume", step)
        else:
            recorder.export_model(dataset, step)


def train_model(
    recipe: Recipe,
    output_directory: Path,
    *,
    minutes: float | None = None,
    until_step: int | None = None,
    overwrite: bool = False,
    allow_changes: bool = False,
    device: str = "auto",
    process_count: int | None = None,
    worker_count: int | None = None,
) -> None:
    """Start or resume the run in `output_directory`. Unless it is interrupted, it ends by writing `model.rare`.

    `ResumePolicy` describes `overwrite` and `allow_changes`.
    """
    if output_directory.exists() and not output_directory.is_dir():
        raise RareError(f"{output_directory} is a file; --output must name a directory")
    step_count = recipe.schedule.step_count
    last_step = min(until_step or step_count, step_count)
    options = LoopOptions(steps=range(last_step), deadline=compute_deadline(minutes), worker_count=worker_count)
    policy = ResumePolicy(overwrite=overwrite, allow_changes=allow_changes)
    try:
        run_distributed(partial(_train_on_rank, recipe, output_directory, options, policy), device, process_count)
    except FloatingPointError as error:
        raise RareError(
            f"training diverged: {error}. The last checkpoint is kept; "
            f"resume with --allow-changes and a learning rate below schedule.rate = {recipe.schedule.learning_rate:g}"
        ) from error
