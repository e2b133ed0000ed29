"""Total-Text's polygons: `x: [[1 9 9]], y: [[1 1 9]], ornt: [u'h'], transcriptions: [u'text']`."""

import codecs
import re
from pathlib import Path

from rare_ocr.datasets.records import ILLEGIBLE_LABEL
from rare_ocr.datasets.regions.annotations import Annotation, Region, create_annotation

RECORD_START = re.compile(r"^[ \t]*x: ?\[\[", re.MULTILINE)

_COORDINATES = re.compile(r"(?P<x>[^\]]*)\]\],\s*y: ?\[\[(?P<y>[^\]]*)\]\]")
_TRANSCRIPTION = re.compile(r"""transcriptions: ?\[u?(?P<quote>['"])(?P<text>.*)(?P=quote)""")
_ESCAPE = re.compile(r"""\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|[\\'"])""")
_ILLEGIBLE_TRANSCRIPTION = "#"
_ILLEGIBLE_ORIENTATION = re.compile(r"ornt: ?\[u?'#'")


def _parse_transcription(record: str) -> str | None:
    """The text is a Python 2 string literal."""
    match = _TRANSCRIPTION.search(record)
    if match is None:
        return ILLEGIBLE_LABEL if _ILLEGIBLE_ORIENTATION.search(record) else None
    text = _ESCAPE.sub(lambda escape: codecs.decode(escape[0], "unicode_escape"), match["text"])
    return ILLEGIBLE_LABEL if text == _ILLEGIBLE_TRANSCRIPTION else text


def _parse_record(path: Path, record: str) -> Region:
    text = _parse_transcription(record)
    match = _COORDINATES.match(record)
    if match is None:
        return Region(text=text, error=f"{path}: a record has no x and y lists")
    x_values, y_values = (match[axis].replace(",", " ").split() for axis in "xy")
    try:
        return Region([[float(x), float(y)] for x, y in zip(x_values, y_values, strict=True)], text)
    except ValueError:
        return Region(text=text, error=f"{path}: x and y must be lists of numbers of equal length")


def parse_total_text(path: Path, text: str) -> list[Annotation]:
    """Parse a file whose records may wrap over several lines."""
    records = RECORD_START.split(text)[1:]
    return [create_annotation(path, None, (_parse_record(path, record) for record in records))]
