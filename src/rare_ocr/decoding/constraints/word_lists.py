"""Lexicon files: plain lists and tables."""

import csv
import io
import itertools
import logging
import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from rare_ocr.common.errors import ConstraintError
from rare_ocr.common.file_io import read_text
from rare_ocr.common.formula_escaping import has_reading_columns, unescape_formulas
from rare_ocr.decoding.constraints.hunspell import expand_dictionary, find_dictionary

MAX_ENTRIES = 5_000_000

_DELIMITERS = "\t;,"
_COMMENT_PREFIXES = ("# ", "```")
"""A comment, or a Markdown code fence."""
_MAX_HEADER_ROWS = 10
_ENTRY_COLUMN = re.compile(r"words?|word ?list|entry|entries|names?|terms?|texts?|labels?|lexicon|values?", re.I)
_DELIMITER_DIRECTIVE = re.compile(r'"?sep=([\t;,|])"?[;,]*\r?\n')
"""Excel's optional first line."""

_logger = logging.getLogger(__name__)


class _Row(NamedTuple):
    line_number: int
    cells: list[str]

    def get_filled_cells(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]


class _Header(NamedTuple):
    row: _Row
    delimiter: str
    entry_index: int


def read_entries(path: Path) -> list[str]:
    """Read a Hunspell dictionary, or any file that `parse_entries` accepts."""
    if dictionary := find_dictionary(path):
        return expand_dictionary(dictionary, MAX_ENTRIES)
    return parse_entries(read_text(path, ConstraintError), str(path))


def parse_entries(text: str, name: str) -> list[str]:
    """Parse the text of a lexicon file or upload.

    Args:
        text: One entry on each line, or a table.
        name: The file name, for messages. The suffixes `.csv` and `.tsv` select the table parser.

    Raises:
        ConstraintError: The text is malformed or ambiguous.
    """
    suffix = PurePath(name).suffix.lower()
    if suffix == ".dic" and re.match(r"\s*\d+\s*\n", text):
        raise ConstraintError(
            f"{name} is a Hunspell dictionary, which needs {PurePath(name).stem}.aff in the same directory"
        )
    try:
        if suffix in (".csv", ".tsv"):
            return _parse_table(text, name)
        return _parse_list(text, name)
    except csv.Error as error:
        raise ConstraintError(f"{name}, {error}") from error


def _parse_list(text: str, name: str) -> list[str]:
    if "\t" in text:
        return _get_only_column(_read_rows(text, "\t", is_quoted=False), name)
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith(_COMMENT_PREFIXES)]
    if len(lines) == 1 and len(re.findall(r"[^\d\s][,;]", lines[0])) > 1:
        raise ConstraintError(f"{name}: the entries are all on one line; put each on a line of its own")
    return lines


def _parse_table(text: str, name: str) -> list[str]:
    delimiters = _DELIMITERS
    if directive := _DELIMITER_DIRECTIVE.match(text):
        delimiters = directive[1]
        text = "\n" + text[directive.end() :]
    headers = [header for delimiter in delimiters if (header := _find_header(text, delimiter))]
    if not headers:
        delimiter = delimiters if directive else _detect_delimiter(text)
        return _get_only_column(_read_rows(text, delimiter), name)
    header = max(headers, key=lambda header: len(header.row.cells))
    _logger.warning("%s: line %d is read as the header", name, header.row.line_number)
    if len(header.row.cells) == 1:
        return _read_single_column(text, header)
    return _read_entry_column(text, header, name)


def _read_rows(text: str, delimiter: str, *, is_quoted: bool = True) -> Iterator[_Row]:
    """Yield the rows that are not comments. A `csv.Error` names the line on which its row starts."""
    reader = csv.reader(
        io.StringIO(text, newline=None),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line_number = 1
    try:
        for cells in reader:
            if not "".join(cells).startswith(_COMMENT_PREFIXES):
                yield _Row(line_number, cells)
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line_number}: not valid CSV ({error}); a .txt list needs no quoting") from error


def _find_header(text: str, delimiter: str) -> _Header | None:
    """Find the row that names one entry column. It may follow titles, or a row of column groups with empty cells."""
    header = None
    follows_blank_row = True
    try:
        for row in itertools.islice(_read_rows(text, delimiter), _MAX_HEADER_ROWS):
            indices = [index for index, cell in enumerate(row.cells) if _ENTRY_COLUMN.fullmatch(cell.strip())]
            filled_count = len(row.get_filled_cells())
            is_header = len(indices) == 1 and (follows_blank_row or filled_count > 1)
            if header is not None:
                is_subheader = is_header and filled_count > len(header.row.get_filled_cells())
                return _Header(row, delimiter, indices[0]) if is_subheader else header
            if is_header:
                header = _Header(row, delimiter, indices[0])
            follows_blank_row = filled_count == 0
    except csv.Error:
        pass  # The quoting does not fit this delimiter.
    return header


def _detect_delimiter(text: str) -> str:
    """For a table without a header: a tab that splits any row, a semicolon that splits most rows, or a comma."""
    for delimiter, min_fraction in (("\t", 0.0), (";", 0.5)):
        try:
            is_split = [len(row.cells) > 1 for row in _read_rows(text, delimiter) if row.cells]
        except csv.Error:
            continue
        if sum(is_split) > min_fraction * len(is_split):
            return delimiter
    return ","


def _read_single_column(text: str, header: _Header) -> list[str]:
    """Under a header of one cell, commas and semicolons belong to the entries."""
    rows = (row for row in _read_rows(text, "\t") if row.line_number > header.row.line_number)
    entries = (" ".join(row.cells) for row in rows)
    return [entry for entry in entries if entry.strip(" ,;")]


def _read_entry_column(text: str, header: _Header, name: str) -> list[str]:
    column_count = len(header.row.cells)
    entries: list[str] = []
    for row in _read_rows(text, header.delimiter):
        if row.line_number <= header.row.line_number or row.cells == header.row.cells:
            continue
        if any(row.cells[column_count:]):
            raise ConstraintError(
                f"{name}, line {row.line_number}: {len(row.cells)} columns, but the header has {column_count}; "
                f"quote the cells that contain {header.delimiter!r}"
            )
        entries += row.cells[header.entry_index : header.entry_index + 1]
    if has_reading_columns(header.row.cells):
        return list(map(unescape_formulas, entries))
    return entries


def _get_only_column(rows: Iterator[_Row], name: str) -> list[str]:
    entries: list[str] = []
    for row in rows:
        cells = row.get_filled_cells()
        if len(cells) > 1:
            raise ConstraintError(
                f"{name}, line {row.line_number}: {len(cells)} columns, starting with {cells[0][:40]!r}; "
                "keep only the entries, or use a .csv file whose header names their column 'word'"
            )
        entries += cells
    return entries
