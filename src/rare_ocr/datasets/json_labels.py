"""Label files in JSON and JSON Lines."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rare_ocr.common.errors import DatasetError
from rare_ocr.common.file_io import read_lines, read_text
from rare_ocr.common.formula_escaping import has_reading_columns
from rare_ocr.datasets.columns import IMAGE_COLUMNS, LABEL_COLUMNS, find_column
from rare_ocr.datasets.image_locator import ImageLocator
from rare_ocr.datasets.records import DatasetRecord
from rare_ocr.datasets.text_rows import number_lines


def _parse_json(text: str) -> Any:
    """Numbers stay strings, because a label such as 1.50 is text."""
    return json.loads(text, parse_int=str, parse_float=str)


def _get_label(row: dict[str, Any]) -> object:
    match row.get("instances"):  # MMOCR
        case [{"text": label}]:
            return label
        case [_, *_]:
            return None
    return row.get(find_column(row, LABEL_COLUMNS) or "")


def _convert_row(locator: ImageLocator, row_number: int, row: object) -> DatasetRecord:
    if not isinstance(row, dict):
        return locator.create_invalid_record(row_number, "not a JSON object with an image and a label")
    if has_reading_columns(row) and row.get("region") is not None:
        return locator.create_invalid_record(row_number, "the reading of a region, not a label of the whole image")
    return locator.locate_record(row_number, row.get(find_column(row, IMAGE_COLUMNS) or ""), _get_label(row))


def read_json_lines(path: Path) -> Iterator[DatasetRecord]:
    """Stream a file with one JSON object on each line."""
    locator = ImageLocator(path)
    for line in number_lines(read_lines(path, DatasetError)):
        if line.is_blank:
            continue
        try:
            row = _parse_json(line.text)
        except ValueError, RecursionError:
            row = None
        yield _convert_row(locator, line.number, row)


def read_json(path: Path) -> Iterator[DatasetRecord]:
    """Read MMOCR's `data_list`, a list of objects, or docTR's map from file names to labels."""
    text = read_text(path, DatasetError)
    try:
        content = _parse_json(text)
    except (ValueError, RecursionError) as error:
        raise DatasetError(f"{path} is not valid JSON: {error}") from error
    locator = ImageLocator(path)
    match content:
        case {"data_list": list(rows)} | list(rows):
            for row_number, row in enumerate(rows, 1):
                yield _convert_row(locator, row_number, row)
        case dict():
            for row_number, (image_name, label) in enumerate(content.items(), 1):
                yield locator.locate_record(row_number, image_name, label)
        case _:
            raise DatasetError(f"{path} is neither a JSON list nor a JSON object of images and labels")
