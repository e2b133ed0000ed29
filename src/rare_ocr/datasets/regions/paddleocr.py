"""PaddleOCR's detection labels: on each line, an image path, a tab and a JSON list of regions."""

import itertools
import json
import re
from collections.abc import Sequence
from pathlib import Path

from rare_ocr.common.errors import RegionError
from rare_ocr.datasets.regions.annotations import Annotation, Region, create_annotation
from rare_ocr.datasets.text_rows import Line

LIST_START = re.compile(r'[\t ,;](?=(?:" *+)?\[\s*(?:\{|\] *+"?[\s,;]*$))')
"""The delimiter before a list of objects or an empty list."""

_IGNORED_TRANSCRIPTION = "*"
"""PaddleOCR ignores this as it does ###."""


def _parse_item(location: str, item: object) -> Region:
    if not isinstance(item, dict) or "points" not in item:
        return Region(error=f"{location}: a region has no points")
    return Region(item["points"], item.get("transcription"))


def _parse_line(path: Path, line: Line) -> Annotation:
    location = f"{path}, line {line.number}"
    delimiter = LIST_START.search(line.text)
    if delimiter is None:
        raise RegionError(f"{location}: expected an image path, a tab and a JSON list of regions")
    image = line.text[: delimiter.start()].strip(' \t,;"')
    field = line.text[delimiter.end() :].partition("\t")[0].rstrip(" ,;")
    if field.startswith('"'):  # quoted by a spreadsheet
        field = field[1:-1].replace('""', '"')
    try:
        items = json.loads(field)
    except (ValueError, RecursionError) as error:
        raise RegionError(f"{location}: the list of regions is not valid JSON: {error}") from error
    regions = (_parse_item(location, item) for item in items)
    return create_annotation(path, image, (region for region in regions if region.text != _IGNORED_TRANSCRIPTION))


def parse_paddleocr(path: Path, lines: Sequence[Line]) -> list[Annotation]:
    """Parse the lines that are not blank. Titles above the first row are skipped."""
    rows = itertools.dropwhile(lambda line: not LIST_START.search(line.text) and "{" not in line.text, lines)
    return [_parse_line(path, line) for line in rows]
