"""Numbered lines of a text file, and the rows that they form when quoted cells span lines."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rare_ocr.imaging.loading import IMAGE_SUFFIXES

IMAGE_SUFFIX_PATTERN = "|".join(map(re.escape, sorted(IMAGE_SUFFIXES)))
IMAGE_NAME = re.compile(rf"(?:{IMAGE_SUFFIX_PATTERN})\b", re.IGNORECASE)

_MAX_ROW_LINES = 50


class Line(NamedTuple):
    number: int
    text: str

    @property
    def is_blank(self) -> bool:
        """Whether the line is empty, an empty spreadsheet row, or a Markdown code fence."""
        return not self.text.strip(" \t,;") or self.text.startswith("```")


def number_lines(texts: Iterable[str]) -> Iterator[Line]:
    return itertools.starmap(Line, enumerate(texts, 1))


def parse_csv_row(text: str, delimiter: str) -> list[str] | None:
    """Return the cells of one row, or None if its quoting is not valid CSV."""
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=True), [])
    except csv.Error:
        return None


def join_multiline_rows(lines: Iterable[Line], delimiter: str) -> Iterator[Line]:
    """Yield the rows that are not blank. A row with a quoted line break has the number of its first line."""
    remaining_lines = iter(lines)
    window = deque(itertools.islice(remaining_lines, _MAX_ROW_LINES))
    while window:
        line_count = _count_row_lines(window, delimiter)
        row = window.popleft()
        for _ in range(line_count - 1):
            row = Line(row.number, f"{row.text}\n{window.popleft().text}")
        window.extend(itertools.islice(remaining_lines, line_count))
        if not row.is_blank:
            yield row


def _count_row_lines(window: deque[Line], delimiter: str) -> int:
    """Count the lines of the first row. A quote that would enclose a later row's image path is literal."""
    if window[0].text.count('"') % 2 == 0:
        return 1
    texts = (f"{line.text}\n" for line in window)
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return 1
    if any(IMAGE_NAME.search(cell.partition("\n")[2]) for cell in cells):
        return 1
    return reader.line_num
