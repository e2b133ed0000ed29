"""`rare info`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from rare_ocr.cli import shared
from rare_ocr.model.archive import DEFAULT_MODEL_PATH, load_model
from rare_ocr.model.stored_fields import serialize_fields


def _format_lines(description: dict[str, Any]) -> Iterator[str]:
    for name, value in description.items():
        if isinstance(value, dict):
            yield f"{name}:"
            yield from (f"  {key}: {item}" for key, item in value.items())
        else:
            yield f"{name}: {value}"


@click.command("info")
@click.argument("file", type=Path, required=False, metavar="[MODEL]")
@shared.model_option
@shared.create_format_option("text", "json")
def info_command(file: Path | None, model: Path | None, output_format: str) -> None:
    """Show a model's format version, charset, origin and architecture.

    MODEL is a .rare file; by default, the shipped one.
    """
    path = file or model or DEFAULT_MODEL_PATH
    archive = load_model(path)
    architecture = serialize_fields(archive.architecture)
    description = {
        "path": str(path),
        "format": archive.format_version,
        "charset": architecture.pop("characters"),
        "origin": archive.origin,
        "calibration": serialize_fields(archive.calibration),
        "sizes": architecture,
    }
    if output_format == "json":
        print(json.dumps(description, ensure_ascii=False))
        return
    for key in ("localizer", "encoder"):
        architecture[key] = "convolutions of " + ", ".join(str(layer["channels"]) for layer in architecture[key])
    for line in _format_lines(description):
        print(shared.escape_control_characters(line))
