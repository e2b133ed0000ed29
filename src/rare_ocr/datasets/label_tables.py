"""Label files with a header: CSV and TSV, EasyOCR's unquoted `labels.csv`, and the CSV output of `rare read`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from rare_ocr.common.errors import DatasetError
from rare_ocr.common.formula_escaping import has_reading_columns, unescape_formulas
from rare_ocr.datasets.columns import IMAGE_COLUMNS, LABEL_COLUMNS, find_column
from rare_ocr.datasets.image_locator import ImageLocator
from rare_ocr.datasets.label_dialect import Quoting, detect_quoting, is_csv_quoted
from rare_ocr.datasets.records import DatasetRecord
from rare_ocr.datasets.text_rows import Line, join_multiline_rows, parse_csv_row

_DELIMITERS = "\t;,|"
_EASYOCR_HEADER = "filename,words"


@dataclass(frozen=True)
class TableHeader:
    text: str
    delimiter: str
    names: list[str]
    image_index: int
    label_index: int

    @property
    def defines_quoting(self) -> bool:
        """False for EasyOCR and TSV, which have quoting only if a spreadsheet added it."""
        return self.text != _EASYOCR_HEADER and self.delimiter != "\t"

    def split_unquoted_row(self, text: str) -> list[str]:
        """Split a row in which quotes are literal. A label in the last column may contain the delimiter."""
        if self.label_index == len(self.names) - 1:
            return text.split(self.delimiter, self.label_index)
        return self._remove_padding(text.split(self.delimiter))

    def split_csv_row(self, text: str) -> list[str] | None:
        """Split a row with CSV quoting, or return None if it is malformed or has surplus cells."""
        cells = parse_csv_row(text, self.delimiter)
        if cells is None:
            return None
        cells = self._remove_padding(cells)
        return cells if len(cells) <= len(self.names) else None

    def _remove_padding(self, cells: list[str]) -> list[str]:
        """Drop empty surplus cells, except in a table of two columns, where they end the label."""
        column_count = len(self.names)
        return cells[:column_count] if column_count > 2 and not any(cells[column_count:]) else cells


def parse_header(text: str) -> TableHeader | None:
    """Return the header, if `text` names an image column and a label column."""
    for delimiter in _DELIMITERS:
        names = parse_csv_row(text, delimiter) or []
        image_column = find_column(names, IMAGE_COLUMNS)
        label_column = find_column(names, LABEL_COLUMNS)
        if image_column and label_column:
            return TableHeader(text.strip(), delimiter, names, names.index(image_column), names.index(label_column))
    return None


def _uses_csv_quoting(header: TableHeader, read_rows: Callable[[], Iterator[Line]]) -> bool:
    """A table is CSV unless at least as many rows violate CSV as use its quoting."""
    if '"' in header.text:
        return True
    if not header.defines_quoting:
        if all(row.text.startswith('"') for row in read_rows()):
            return True
        fields = (field for row in read_rows() for field in header.split_unquoted_row(row.text))
        return detect_quoting(filter(None, fields), header.delimiter) is Quoting.CSV
    malformed_count = 0
    quoted_count = 0
    for row in read_rows():
        if header.split_csv_row(row.text) is None:
            malformed_count += 1
        elif any(field.lstrip().startswith('"') for field in row.text.split(header.delimiter)):
            quoted_count += 1
    return malformed_count == 0 or quoted_count > malformed_count


def _convert_reading(locator: ImageLocator, row_number: int, cells: dict[str, str]) -> DatasetRecord:
    """Convert a row that `rare read` wrote."""
    label = cells.get("text", "")
    if not label and cells.get("error"):
        return locator.create_invalid_record(row_number, f"no label: {cells['error']}")
    if not label and "unconstrained" in cells:
        return locator.create_invalid_record(row_number, "no label: the reading matched no constraint")
    return locator.locate_record(row_number, unescape_formulas(cells.get("path", "")), unescape_formulas(label))


def _split_row(header: TableHeader, text: str, *, is_csv: bool) -> list[str] | None:
    """Return the cells, or None if the row's quotes contradict the rest of the table."""
    if '"' not in text:
        return header.split_unquoted_row(text)
    if is_csv:
        return header.split_csv_row(text)
    cells = header.split_unquoted_row(text)
    if header.defines_quoting and any(is_csv_quoted(cell.strip()) for cell in cells):
        return None
    return cells


def read_label_table(
    path: Path, header: TableHeader, read_lines: Callable[[], Iterator[Line]]
) -> Iterator[DatasetRecord]:
    """Stream the records of the lines that `read_lines` returns. An earlier pass over them decides the quoting."""

    def read_rows() -> Iterator[Line]:
        rows = join_multiline_rows(read_lines(), header.delimiter)
        return (row for row in rows if row.text.strip() != header.text)

    names = [name.strip().lower() for name in header.names]
    holds_readings = has_reading_columns(names)
    if holds_readings and "region" in names:
        raise DatasetError(f"{path} has readings of regions without their polygons, so they cannot be labels")
    is_csv = holds_readings or _uses_csv_quoting(header, read_rows)
    locator = ImageLocator(path)
    for row in read_rows():
        cells = _split_row(header, row.text, is_csv=is_csv)
        if cells is None:
            reason = f"ambiguous quotes; quote every cell that contains {header.delimiter!r} or a quote, as in CSV"
            yield locator.create_invalid_record(row.number, reason)
        elif not max(header.image_index, header.label_index) < len(cells) <= len(names):
            yield locator.create_invalid_record(row.number, f"{len(cells)} columns, but the header has {len(names)}")
        elif holds_readings:
            yield _convert_reading(locator, row.number, dict(zip(names, cells, strict=False)))
        else:
            yield locator.locate_record(row.number, cells[header.image_index], cells[header.label_index])
