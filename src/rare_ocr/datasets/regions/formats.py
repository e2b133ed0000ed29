"""Detecting the format of a region file, and calling its parser."""

import itertools
import re
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path

from rare_ocr.common.errors import RegionError
from rare_ocr.common.file_io import read_text
from rare_ocr.datasets.regions.annotations import FILE_NAME_PREFIX, Annotation
from rare_ocr.datasets.regions.icdar import is_icdar_row, parse_icdar
from rare_ocr.datasets.regions.labelme import parse_labelme
from rare_ocr.datasets.regions.paddleocr import LIST_START, parse_paddleocr
from rare_ocr.datasets.regions.total_text import RECORD_START, parse_total_text
from rare_ocr.datasets.text_rows import IMAGE_NAME, Line, number_lines
from rare_ocr.imaging.loading import IMAGE_SUFFIXES

_SAMPLE_CHARACTER_COUNT = 1 << 16
_MAX_TITLE_LINES = 10
_LABELME_KEY = re.compile(r'"shapes"\s*:\s*\[|"imageData"\s*:')
_PADDLEOCR_KEY = re.compile(r'"points"|"transcription"')
_PPOCRLABEL_NAME = "label.txt"
_EXCLUDED_SUFFIXES = IMAGE_SUFFIXES | {".cach", ".jsonl"}
"""PPOCRLabel's `Cache.cach` holds unconfirmed copies of the regions."""


class RegionFormat(Enum):
    ICDAR = auto()
    LABELME = auto()
    PADDLEOCR = auto()
    TOTAL_TEXT = auto()


def _split_lines(text: str) -> list[Line]:
    return [line for line in number_lines(text.split("\n")) if not line.is_blank]


def _detect_text_format(text: str) -> RegionFormat | None:
    if text.lstrip().startswith("{"):
        return RegionFormat.LABELME if _LABELME_KEY.search(text) else None
    if RECORD_START.search(text):
        return RegionFormat.TOTAL_TEXT
    lines = _split_lines(text)
    if any(is_icdar_row(line) and not IMAGE_NAME.search(line.text) for line in lines[:_MAX_TITLE_LINES]):
        return RegionFormat.ICDAR
    rows = list(itertools.dropwhile(lambda line: not IMAGE_NAME.search(line.text), lines)) or lines
    list_rows = [row for row in rows if LIST_START.search(row.text)]
    # A label file may have the label [] too, but not on most rows.
    if any(_PADDLEOCR_KEY.search(row.text) for row in list_rows) or 2 * len(list_rows) > len(rows):
        return RegionFormat.PADDLEOCR
    return None


def detect_region_format(path: Path) -> RegionFormat | None:
    """Detect the format from the start of a file. Return None for any other file, or an unreadable one."""
    if path.suffix.lower() == ".jsonl":
        return None
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            region_format = _detect_text_format(file.read(_SAMPLE_CHARACTER_COUNT))
    except OSError:
        return None
    if path.suffix.lower() == ".json" and region_format is not RegionFormat.LABELME:
        return None
    return region_format


def select_region_files(files: Sequence[Path], *, is_required: bool = False) -> dict[Path, RegionFormat]:
    """Select the region files among the files of one directory.

    Args:
        files: The candidates.
        is_required: Whether the directory is known to hold region files.
    """
    formats = {path: detect_region_format(path) for path in files if path.suffix.lower() not in _EXCLUDED_SUFFIXES}
    for path, region_format in formats.items():
        if region_format is RegionFormat.PADDLEOCR and path.name.lower() == _PPOCRLABEL_NAME:
            return {path: region_format}  # Other lists in the directory are splits of this one.
    includes_prefixed_files = is_required or any(formats.values())
    selected_files = {}
    for path, region_format in formats.items():
        if region_format is not None:
            selected_files[path] = region_format
        elif includes_prefixed_files and path.suffix.lower() == ".txt" and FILE_NAME_PREFIX.match(path.name):
            selected_files[path] = RegionFormat.ICDAR  # empty for a photo without text, or malformed
    return selected_files


def read_annotations(path: Path) -> list[Annotation]:
    """Parse a region file of any format.

    Raises:
        RegionError: The file is unreadable, malformed or ambiguous.
    """
    text = read_text(path, RegionError)
    if text.lstrip().startswith("{") or (path.suffix.lower() == ".json" and _LABELME_KEY.search(text)):
        return parse_labelme(path, text)
    match _detect_text_format(text[:_SAMPLE_CHARACTER_COUNT]):
        case RegionFormat.TOTAL_TEXT:
            return parse_total_text(path, text)
        case RegionFormat.PADDLEOCR:
            return parse_paddleocr(path, _split_lines(text))
        case _:
            return parse_icdar(path, _split_lines(text))
