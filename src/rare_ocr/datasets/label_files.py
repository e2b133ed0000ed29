"""Choosing the parser of a text file that lists images and labels."""

import itertools
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rare_ocr.common.errors import DatasetError
from rare_ocr.common.file_io import read_lines
from rare_ocr.datasets.label_lists import is_label_row, read_label_list
from rare_ocr.datasets.label_tables import parse_header, read_label_table
from rare_ocr.datasets.records import DatasetRecord
from rare_ocr.datasets.text_rows import Line, number_lines

_MAX_TITLE_LINES = 10


def read_label_file(path: Path, max_lines: int | None = None) -> Iterator[DatasetRecord]:
    """Stream a table with a header, or a list of paths and labels. Titles above either are skipped.

    Args:
        path: The label file.
        max_lines: If given, only this many lines are read, also to decide the dialect.
    """

    def read_lines_after(line_count: int) -> Iterator[Line]:
        return itertools.islice(number_lines(read_lines(path, DatasetError)), line_count, max_lines)

    filled_lines = (line for line in read_lines_after(0) if not line.is_blank)
    for line in itertools.islice(filled_lines, _MAX_TITLE_LINES):
        if is_label_row(line.text):
            return read_label_list(path, partial(read_lines_after, line.number - 1))
        if header := parse_header(line.text):
            return read_label_table(path, header, partial(read_lines_after, line.number))
        image_name, tab, _ = line.text.partition("\t")
        if tab and os.path.isfile(path.parent / image_name):  # an image without a suffix
            return read_label_list(path, partial(read_lines_after, line.number - 1))
    raise DatasetError(
        f"{path}: found neither lines of an image path and a label, nor a header such as 'filename,text'"
    )
