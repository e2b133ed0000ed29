"""Options and helpers that several commands share."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from click import Choice, IntRange, argument, option

from rare_ocr.common.errors import RareError
from rare_ocr.decoding.constraints.lexicon import Lexicon
from rare_ocr.decoding.options import BeamSize

training_device_option = option(
    "--device", type=Choice(["auto", "cpu", "cuda"]), default="auto", help="'auto' uses a GPU if there is one."
)
processes_option = option(
    "--processes", type=IntRange(1, 256), metavar="N", help="By default one for each core, up to 4."
)

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def _combine_options(*options: Decorator) -> Decorator:
    def decorate_command(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(options):
            command = decorator(command)
        return command

    return decorate_command


def create_output_option(metavar: str, help_text: str) -> Decorator:
    return option("--output", "-o", type=Path, required=True, metavar=metavar, help=help_text)


overwrite_option = option("--overwrite", is_flag=True, help="Replace the output if it exists.")


def create_format_option(*names: str, help_text: str | None = None) -> Decorator:
    return option("--format", "output_format", type=Choice(names), default=names[0], help=help_text)


model_option = option("--model", type=Path, metavar="FILE", help="A .rare model to use instead of the default.")
reader_options = _combine_options(
    model_option,
    option("--threads", type=int, metavar="N", help="The thread count; by default, one for each core."),
    option("--prior/--no-prior", default=True, help="Apply the English word prior to degraded text."),
    option("--second-look/--no-second-look", default=True, help="Run a second pass on low-confidence crops."),
    option("--device", type=Choice(["cpu", "cuda"]), default="cpu", help="'cuda' needs the package onnxruntime-gpu."),
)
"""The arguments of `Reader`."""
constraint_options = _combine_options(
    option("--lexicon", type=Path, metavar="FILE", help="The text must be an entry of this lexicon."),
    option("--pattern", metavar="REGEX", help="The whole text must match this regular expression."),
    option("--allow", metavar="CHARS", help="The text may contain only these characters."),
)
search_options = _combine_options(
    option("--match-case", is_flag=True, help="A lexicon entry's case must match the crop's."),
    option("--beam", metavar="N", help="The beam size: 1 is greedy, 'exact' scores a whole lexicon."),
)
datasets_argument = argument("datasets", type=Path, nargs=-1, required=True, metavar="DATASET...")

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def escape_control_characters(text: str) -> str:
    """Escape control characters, so that a file name cannot inject line breaks or terminal sequences."""
    return _CONTROL_CHARACTER.sub(lambda match: repr(match[0])[1:-1], text)


def load_lexicon(path: Path | None, *, match_case: bool = False) -> Lexicon | None:
    return None if path is None else Lexicon.from_file(path, ignore_case=not match_case)


def parse_beam(beam: str | None) -> BeamSize:
    if beam is None or beam == "exact":
        return None if beam is None else "exact"
    if not beam.isdecimal():
        raise RareError(f"--beam must be a number or 'exact', not {beam!r}")
    return int(beam)


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Raise a failed import as a `RareError` that names the `extra` to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise RareError(
            f"this command needs the extra '{extra}' ({error.name} is missing): pip install 'rare-ocr[{extra}]'"
        ) from error


def check_output_differs(output: Path, source: Path) -> None:
    if output.exists() and source.exists() and output.samefile(source):
        raise RareError(f"{output} is also the input; choose another name for the output")


def check_output_file(output: Path, *, overwrite: bool) -> None:
    """Raise `RareError`, which exits with status 2, if `output` is a directory, or exists and `overwrite` is false."""
    if output.is_dir():
        raise RareError(f"{output} is a directory; --output must name a file")
    if os.path.lexists(output) and not overwrite:
        raise RareError(f"{output} already exists; pass --overwrite to replace it")
