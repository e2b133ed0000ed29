"""`rare finetune`."""

from collections.abc import Sequence
from pathlib import Path

import click

from rare_ocr.cli import shared
from rare_ocr.model.archive import DEFAULT_MODEL_PATH

DEFAULT_MINUTES = 8.0


@click.command("finetune")
@shared.datasets_argument
@shared.create_output_option("MODEL", "The model file to write.")
@shared.overwrite_option
@shared.model_option
@click.option(
    "--validation",
    "validation_paths",
    type=Path,
    multiple=True,
    metavar="DATASET",
    help="Validate on this dataset instead of holding out training crops. Repeatable.",
)
@click.option("--steps", type=click.IntRange(1), metavar="N", help="Training steps; by default, 30 epochs or 400.")
@click.option(
    "--minutes",
    type=click.FloatRange(0.01),
    metavar="M",
    help=f"The time limit of training; by default {DEFAULT_MINUTES:g}, or none with --steps.",
)
@shared.training_device_option
@shared.processes_option
def finetune_command(
    *,
    datasets: Sequence[Path],
    output: Path,
    overwrite: bool,
    model: Path | None,
    validation_paths: Sequence[Path],
    steps: int | None,
    minutes: float | None,
    device: str,
    processes: int | None,
) -> None:
    """Fine-tune a model on your own crops.

    DATASET is a directory or a label file of labeled crops.
    """
    shared.check_output_file(output, overwrite=overwrite)
    for path in (*datasets, *validation_paths):
        shared.check_output_differs(output, path)
    with shared.require_extra("train"):
        from rare_ocr.training.finetune import finetune_model

    if minutes is None and steps is None:
        minutes = DEFAULT_MINUTES
    result = finetune_model(
        datasets,
        output,
        model or DEFAULT_MODEL_PATH,
        validation_paths=validation_paths,
        step_count=steps,
        minutes=minutes,
        device=device,
        process_count=processes,
    )
    print(f"Trained for {result.step_count} of {result.planned_step_count} steps")
    print(f"On {result.before.sample_count} validation crops:")
    for name, report in (("before", result.before), ("after", result.after)):
        exact = report.to_percent(report.exact_count)
        alphanumeric = report.to_percent(report.alphanumeric_count)
        print(f"  {name:6} {exact:6.2f}% exact, {alphanumeric:6.2f}% alphanumeric")
    if result.added_characters:
        print(f"New characters: {shared.escape_control_characters(result.added_characters)}")
    if result.improved:
        print(f"Wrote {output}")
    else:
        print(f"Training did not help, so {output} is the base model, recalibrated")
