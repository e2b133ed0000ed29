"""A run's directory: its files, and the decision to resume, refuse or replace the run in it."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rare_ocr.common.errors import ModelError, RareError
from rare_ocr.model.archive import load_model
from rare_ocr.model.stored_fields import describe_changes
from rare_ocr.training.checkpoint import Checkpoint, read_checkpoint, restore_checkpoint
from rare_ocr.training.metrics_logger import METRICS_FILENAME
from rare_ocr.training.recipe import Recipe
from rare_ocr.training.train_step import TrainStep

log = logging.getLogger(__name__)

CHECKPOINT_FILENAME = "checkpoint.safetensors"
BEFORE_DECAY_FILENAME = "before-decay.safetensors"
MODEL_FILENAME = "model.rare"

_ADJUSTABLE_KEYS = frozenset(
    {"data.validation", "schedule.steps", "schedule.precision", "schedule.checkpoint_every", "schedule.validate_every"}
)
"""The recipe keys that may differ from a checkpoint's without `--allow-changes`."""


class ResumePolicy(NamedTuple):
    overwrite: bool = False
    """Start at step 0 if the directory's contents cannot be resumed."""
    allow_changes: bool = False
    """Train the remaining steps with a recipe that differs from the checkpoint's."""


def _recover_settings(checkpoint: Checkpoint) -> dict[str, Any]:
    """For a checkpoint that records no recipe, return what the origin of the run's model says about it."""
    log.warning("%s records no recipe, so changed settings cannot be detected", checkpoint.path)
    with suppress(ModelError, KeyError):
        return {"seed": load_model(checkpoint.path.with_name(MODEL_FILENAME), with_weights=False).origin["seed"]}
    return {}


def _check_recipe(checkpoint: Checkpoint, recipe: Recipe, last_step: int, *, allow_changes: bool) -> None:
    if recipe.schedule.step_count < checkpoint.step:
        raise RareError(
            f"{checkpoint.path} is at step {checkpoint.step}, past schedule.steps = {recipe.schedule.step_count}"
        )
    fixed_settings = {key: value for key, value in recipe.serialize_settings().items() if key not in _ADJUSTABLE_KEYS}
    changes = describe_changes(checkpoint.settings or _recover_settings(checkpoint), fixed_settings)
    if not changes:
        return
    problem = f"{checkpoint.path} was trained with another recipe ({changes})"
    if checkpoint.step >= last_step:
        raise RareError(f"{problem}, and no step is left to train after step {checkpoint.step}")
    if not allow_changes:
        raise RareError(f"{problem}. --allow-changes resumes it with the new values")
    log.warning("Resuming with a changed recipe: %s", changes)


def _restore_run(directory: Path, recipe: Recipe, train_step: TrainStep, last_step: int, policy: ResumePolicy) -> int:
    if not (directory / CHECKPOINT_FILENAME).exists():
        for filename in (MODEL_FILENAME, BEFORE_DECAY_FILENAME):
            if os.path.lexists(directory / filename):
                raise RareError(f"{directory / filename} already exists, without a {CHECKPOINT_FILENAME} to resume")
        return 0
    checkpoint = read_checkpoint(directory / CHECKPOINT_FILENAME)
    _check_recipe(checkpoint, recipe, last_step, allow_changes=policy.allow_changes)
    restore_checkpoint(checkpoint, train_step.network, train_step.optimizers)
    return checkpoint.step


def resume_run(directory: Path, recipe: Recipe, train_step: TrainStep, last_step: int, policy: ResumePolicy) -> int:
    """Restore the run in `directory` into `train_step`, and return its step: 0 for a new run. Writes nothing.

    Raises:
        RareError: The directory holds files that `recipe` cannot resume, and `policy.overwrite` is false.
    """
    try:
        return _restore_run(directory, recipe, train_step, last_step, policy)
    except RareError as error:
        if not policy.overwrite:
            hint = "To start at step 0, choose another output directory, or pass --overwrite to replace this run"
            raise type(error)(f"{error}. {hint}") from error
        log.warning("Replacing the run in %s", directory)
        return 0


def clear_run(directory: Path) -> None:
    """Delete the state of a previous run. Its model may be `start_from`, so it stays until the export replaces it."""
    for filename in (CHECKPOINT_FILENAME, BEFORE_DECAY_FILENAME, METRICS_FILENAME):
        (directory / filename).unlink(missing_ok=True)
