"""`rare train`."""

from collections.abc import Sequence
from pathlib import Path

import click

from rare_ocr.cli import shared


@click.command("train")
@click.argument("recipe_path", type=Path, metavar="RECIPE")
@shared.create_output_option("DIRECTORY", "The run's directory, for its checkpoints, metrics and model.")
@click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Override a recipe key, such as schedule.steps=500, or the learning rate with schedule.rate=1e-3.",
)
@click.option("--minutes", type=click.FloatRange(0), metavar="M", help="Stop after this many minutes.")
@click.option("--until-step", type=click.IntRange(1), metavar="N", help="Stop after this step.")
@click.option("--allow-changes", is_flag=True, help="Resume even if the recipe differs from the checkpoint's.")
@click.option("--overwrite", is_flag=True, help="Replace a model or a run in DIRECTORY that cannot be resumed.")
@shared.training_device_option
@shared.processes_option
@click.option("--workers", type=click.IntRange(0, 256), metavar="N", help="Data loader processes for each rank.")
def train_command(
    *,
    recipe_path: Path,
    output: Path,
    overrides: Sequence[str],
    minutes: float | None,
    until_step: int | None,
    allow_changes: bool,
    overwrite: bool,
    device: str,
    processes: int | None,
    workers: int | None,
) -> None:
    """Train a model from a TOML recipe.

    Running the same command again resumes from the last checkpoint.
    """
    with shared.require_extra("train"):
        from rare_ocr.training.recipe import load_recipe
        from rare_ocr.training.trainer import train_model

    train_model(
        load_recipe(recipe_path, overrides),
        output,
        minutes=minutes,
        until_step=until_step,
        overwrite=overwrite,
        allow_changes=allow_changes,
        device=device,
        process_count=processes,
        worker_count=workers,
    )
