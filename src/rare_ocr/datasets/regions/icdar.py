"""ICDAR's `gt_NAME.txt`, as also used by MLT, SROIE and CTW1500: on each line, coordinates and then the text."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from rare_ocr.common.errors import RegionError
from rare_ocr.datasets.label_dialect import detect_label_dialect
from rare_ocr.datasets.regions.annotations import Annotation, Region, create_annotation
from rare_ocr.datasets.regions.coordinate_count import BOX_COUNT, QUADRILATERAL_COUNT, NumericRow, count_coordinates
from rare_ocr.datasets.text_rows import Line


def _compile_field(decimal_marks: str, terminator: str) -> re.Pattern[str]:
    number = rf"[-+]?\d++(?:[{decimal_marks}]\d++)?(?:[eE][-+]?\d++)?"
    return re.compile(rf' *+(?P<quote>"?)(?P<number>{number})(?P=quote)(?:{terminator}| *+\t| *+$)')


_NUMERIC_FIELDS = {
    ",": _compile_field(".", " *+,"),
    ";": _compile_field(".,", " *+;"),
    "\t": _compile_field(".,", r"\t"),
    " ": _compile_field(".", " "),
}
"""For each delimiter, a number and the delimiter after it."""
_ZERO_PADDED_NUMBER = re.compile(r"0[0-9]")
_DELIMITED_DIGIT = re.compile(r"[0-9] ?[,;\t] ?[0-9]")
_MIN_DELIMITED_DIGITS = 3
"""With this many, a line above the first row is a malformed row, not a title."""


def _scan_row(line: Line, delimiter: str) -> NumericRow:
    """Split off the numbers that start a row. Some of them may belong to its text."""
    numbers: list[float] = []
    offsets = [0]
    while match := _NUMERIC_FIELDS[delimiter].match(line.text, offsets[-1]):
        if len(numbers) >= QUADRILATERAL_COUNT and _ZERO_PADDED_NUMBER.match(match["number"]):
            break  # a digit group, as in 1,250,000
        numbers.append(float(match["number"].replace(",", ".")))
        offsets.append(match.end())
    return NumericRow(line, numbers, offsets)


def _starts_with_box(line: Line, delimiter: str) -> bool:
    return len(_scan_row(line, delimiter).numbers) >= BOX_COUNT


def is_icdar_row(line: Line) -> bool:
    return any(_starts_with_box(line, delimiter) for delimiter in _NUMERIC_FIELDS)


def _is_title(line: Line) -> bool:
    return not is_icdar_row(line) and len(_DELIMITED_DIGIT.findall(line.text)) < _MIN_DELIMITED_DIGITS


def _remove_empty_column(lines: list[Line], delimiter: str, *, has_header: bool) -> list[Line]:
    """Remove a delimiter that ends every row of a spreadsheet export. In ICDAR's own files, it ends the text."""
    is_export = has_header or delimiter == ";" or all(line.text.endswith(f'"{delimiter}') for line in lines)
    if is_export and len(lines) > 1 and all(line.text.endswith(delimiter) for line in lines):
        return [Line(line.number, line.text[:-1]) for line in lines]
    return lines


def parse_icdar(path: Path, lines: Sequence[Line]) -> list[Annotation]:
    """Parse the lines that are not blank. The delimiter, coordinate count and quoting are those of the whole file."""
    row_lines = [Line(line.number, line.text.strip()) for line in itertools.dropwhile(_is_title, lines)]
    if lines and not row_lines:
        raise RegionError(f"{path} is not a PaddleOCR, ICDAR, Total-Text or LabelMe region file")
    delimiter = max(_NUMERIC_FIELDS, key=lambda mark: sum(_starts_with_box(line, mark) for line in row_lines))
    title_lines = lines[: len(lines) - len(row_lines)]
    has_header = any(line.text.count(delimiter) >= BOX_COUNT for line in title_lines)
    rows = [_scan_row(line, delimiter) for line in _remove_empty_column(row_lines, delimiter, has_header=has_header)]
    counts = count_coordinates(path, rows)
    fields = [row.get_text_after(count) if count else "" for row, count in zip(rows, counts, strict=True)]
    is_spreadsheet = any(line.text.startswith('"') for line in row_lines)
    dialect = detect_label_dialect(lambda: fields, delimiter, is_spreadsheet=is_spreadsheet)
    regions = []
    for row, count, field in zip(rows, counts, fields, strict=True):
        if count is None:
            error = f"{path}, line {row.line.number}: the last numbers could be coordinates or text; quote every text"
            regions.append(Region(error=error))
        else:
            regions.append(Region(row.numbers[:count], dialect.decode_label(field) or None))
    return [create_annotation(path, None, regions)]
