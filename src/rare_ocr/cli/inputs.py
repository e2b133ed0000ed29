"""From the PATH arguments of a command to the images to read."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rare_ocr.common.errors import ImageError
from rare_ocr.common.file_io import FileListing, SkipReason, find_files
from rare_ocr.imaging.file_formats import IMAGE_SUFFIXES
from rare_ocr.imaging.loading import EncodedImage, read_standard_input
from rare_ocr.inference.batch_executor import CropFailure

STANDARD_INPUT = "-"

_MAX_LISTED_SUFFIXES = 8

logger = logging.getLogger(__name__)


class NamedInput(NamedTuple):
    name: str
    """The path as the user spelled it, for records and messages."""
    source: str | EncodedImage | CropFailure


def expand_inputs(arguments: Sequence[str]) -> Iterator[NamedInput]:
    """Replace each directory with the images in it. What is skipped is counted on standard error."""
    for argument in arguments:
        if argument == STANDARD_INPUT:
            yield NamedInput(argument, _capture_standard_input())
        elif os.path.isdir(argument):
            yield from _expand_directory(argument)
        else:
            yield NamedInput(argument, argument)


def _capture_standard_input() -> EncodedImage | CropFailure:
    try:
        return EncodedImage(read_standard_input(), STANDARD_INPUT)
    except ImageError as error:
        return CropFailure(str(error))


def _expand_directory(argument: str) -> Iterator[NamedInput]:
    directory = Path(argument)
    listing = find_files(directory, IMAGE_SUFFIXES)
    if listing.skipped:
        logger.warning("rare: %s: skipped %s", argument, _summarize_skipped_paths(listing))
    for path in listing.files:
        name = os.path.join(argument, *path.parts[len(directory.parts) :])  # `Path` would drop a leading "./"
        yield NamedInput(name, name)
    for path, error in listing.errors.items():
        yield NamedInput(str(path), CropFailure(error.strerror or str(error)))
    if not listing.files and not listing.errors:
        yield NamedInput(argument, CropFailure("the directory holds no images"))


def _summarize_skipped_paths(listing: FileListing) -> str:
    """Such as "3 (unsupported file type: .pdf, .txt), 1 (hidden)"."""
    suffixes = {path.suffix.lower() for path, reason in listing.skipped.items() if reason is SkipReason.SUFFIX}
    suffix_list = ", ".join(suffix or "no extension" for suffix in sorted(suffixes)[:_MAX_LISTED_SUFFIXES])
    return ", ".join(
        f"{count} ({reason}: {suffix_list})" if reason is SkipReason.SUFFIX else f"{count} ({reason})"
        for reason, count in Counter(listing.skipped.values()).items()
    )
