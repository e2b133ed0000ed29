"""Label files without a header: PaddleOCR's and deep-text-recognition-benchmark's, ICDAR's, MLT's and MJSynth's."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from rare_ocr.datasets.image_locator import ImageLocator
from rare_ocr.datasets.label_dialect import LabelDialect, detect_label_dialect
from rare_ocr.datasets.records import DatasetRecord
from rare_ocr.datasets.text_rows import IMAGE_SUFFIX_PATTERN, Line, join_multiline_rows

_PATH = rf'(?P<quote>"?)(?P<path>.*?(?:{IMAGE_SUFFIX_PATTERN}))(?P=quote)'
LABEL_LINE = re.compile(rf" *+{_PATH}(?:(?P<gap> *\t|[,;|]| +[,;|] | )(?P<label>.*))?", re.IGNORECASE | re.DOTALL)
"""An image path and a label, with any delimiter."""

_WHITESPACE = "\t"
"""The delimiter of files whose rows are split at a tab or, without one, at the space after the image path."""
_MJSYNTH_PATH = re.compile(r"(?:^|[/\\])\d+[/\\]\d+[/\\]\d+_(?P<word>[^_/\\]+)_(?P<index>\d+)\.jpg$")
_SAMPLE_ROW_COUNT = 100


class _Row(NamedTuple):
    paths: list[str]
    field: str | None
    """The label as written, or None if the row ends after the path."""
    has_quoted_path: bool = False


def is_label_row(text: str) -> bool:
    return LABEL_LINE.fullmatch(text) is not None or _parse_path_list(text.partition("\t")[0]) is not None


def _parse_path_list(text: str) -> list[str] | None:
    """Parse PaddleOCR's JSON list of several images with one label."""
    if not text.startswith("["):
        return None
    try:
        paths = json.loads(text)
    except ValueError, RecursionError:
        return None
    return paths if paths and all(isinstance(path, str) for path in paths) else None


def _detect_delimiter(lines: Iterable[Line]) -> str:
    """Return the delimiter that follows the image path in most of the first rows."""
    matches = (LABEL_LINE.fullmatch(line.text) for line in itertools.islice(lines, _SAMPLE_ROW_COUNT))
    counts = Counter(match["gap"].strip() or _WHITESPACE for match in matches if match and match["gap"])
    return max(counts, key=counts.__getitem__, default=_WHITESPACE)


def _split_row(text: str, delimiter: str) -> _Row | None:
    if delimiter == _WHITESPACE and "\t" in text:
        path, _, field = text.partition("\t")
        path = path.strip()
        return _Row(_parse_path_list(path) or [path.strip('"')], field.strip(), path.startswith('"'))
    match = LABEL_LINE.fullmatch(text)
    if match is None:
        return None
    if match["gap"] is None:
        return _Row([match["path"]], None)
    if delimiter == _WHITESPACE and match["gap"].startswith(" "):
        field = text[match.start("gap") :]
    elif match["gap"].strip() == delimiter:
        field = match["label"]
    else:
        return None
    return _Row([match["path"]], field.strip(), bool(match["quote"]))


def _get_mjsynth_word(row: _Row) -> str | None:
    """MJSynth has the label in the file name. The field, if any, repeats the name's lexicon index."""
    match = _MJSYNTH_PATH.search(row.paths[0])
    if match and (not row.field or row.field == match["index"]):
        return match["word"]
    return None


def _create_records(
    locator: ImageLocator, line: Line, row: _Row | None, dialect: LabelDialect | None
) -> Iterator[DatasetRecord]:
    """`dialect` is None for MJSynth."""
    if row is None:
        yield locator.create_invalid_record(line.number, f"not an image path followed by a label: {line.text[:60]!r}")
    elif dialect is None:
        yield locator.locate_record(line.number, row.paths[0], _get_mjsynth_word(row))
    elif row.field is None:
        yield locator.create_invalid_record(line.number, "no label after the image path")
    elif "\t" in row.field:
        yield locator.create_invalid_record(line.number, "more than two columns, and no header that names the label")
    else:
        label = dialect.decode_label(row.field)
        for path in row.paths:
            yield locator.locate_record(line.number, path, label)


def read_label_list(path: Path, read_lines: Callable[[], Iterator[Line]]) -> Iterator[DatasetRecord]:
    """Stream the records of the lines that `read_lines` returns. Earlier passes over them decide the dialect."""
    delimiter = _detect_delimiter(read_lines())

    def read_rows() -> Iterator[tuple[Line, _Row | None]]:
        for line in join_multiline_rows(read_lines(), delimiter):
            yield line, _split_row(line.text, delimiter)

    def read_fields() -> Iterator[str]:
        return (row.field for _, row in read_rows() if row and row.field)

    first_rows = [row for _, row in itertools.islice(read_rows(), _SAMPLE_ROW_COUNT) if row]
    mjsynth_count = sum(_get_mjsynth_word(row) is not None for row in first_rows)
    dialect = None
    if 2 * mjsynth_count <= len(first_rows):
        is_spreadsheet = path.suffix.lower() == ".csv" or any(row.has_quoted_path for row in first_rows)
        dialect = detect_label_dialect(read_fields, delimiter, is_spreadsheet=is_spreadsheet)
    locator = ImageLocator(path)
    for line, row in read_rows():
        yield from _create_records(locator, line, row, dialect)
