"""`rare synth`."""

import logging
from collections.abc import Sequence
from pathlib import Path

import click

from rare_ocr.cli import shared

_EXISTING_PATH = click.Path(exists=True, path_type=Path)


@click.command("synth")
@shared.create_output_option("DIRECTORY", "A new or empty directory.")
@shared.overwrite_option
@click.option(
    "--count", "-n", type=click.IntRange(1, 10_000_000), default=1000, metavar="N", help="The number of crops."
)
@click.option("--seed", default=0, metavar="N", help="The same seed gives the same crops.")
@click.option("--fonts", "--font", type=_EXISTING_PATH, multiple=True, help="A font or a directory of them.")
@click.option("--backgrounds", type=_EXISTING_PATH, multiple=True, help="A photo without text, or a directory of them.")
@click.option("--words", type=Path, metavar="FILE", help="Render the entries of this lexicon.")
@click.option("--pattern", metavar="REGEX", help="Render texts that match this.")
def synth_command(
    *,
    output: Path,
    overwrite: bool,
    count: int,
    seed: int,
    fonts: Sequence[Path],
    backgrounds: Sequence[Path],
    words: Path | None,
    pattern: str | None,
) -> None:
    """Write a synthetic labeled dataset, and a contact sheet."""
    with shared.require_extra("train"):
        from rare_ocr.synthesis.dataset_writer import write_dataset

    lexicon = shared.load_lexicon(words)
    write_dataset(
        output,
        count=count,
        seed=seed,
        fonts=fonts,
        backgrounds=backgrounds,
        words=lexicon,
        pattern=pattern,
        overwrite=overwrite,
    )
    logging.getLogger(__name__).info(
        "Wrote %d crops to %s; the contact sheet is %s", count, output, output / "sheet.png"
    )
