"""How a file writes the label at the end of each row: its script column and its quoting."""

import re
from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import NamedTuple

from rare_ocr.datasets.records import ILLEGIBLE_LABEL

_PREFIX = re.compile(r"(?:Latin|Arabic|Bangla|Chinese|Hindi|Japanese|Korean|Mixed|Symbols|None),(?! )|####(?=.)")
"""MLT's script column, or CTW1500's four hashes."""


class Quoting(Enum):
    NONE = auto()
    """Quotes belong to the label."""
    BACKSLASH = auto()
    """ICDAR: every label is quoted, and a backslash escapes quotes and backslashes."""
    CSV = auto()
    """A label may be quoted, with its own quotes doubled."""


class LabelDialect(NamedTuple):
    has_prefix: bool
    quoting: Quoting

    def decode_label(self, field: str) -> str:
        if self.has_prefix:
            field = _remove_prefix(field)
        if self.quoting is Quoting.CSV and is_csv_quoted(field):
            return field[1:-1].replace('""', '"')
        if self.quoting is Quoting.BACKSLASH and _is_quoted(field):
            return re.sub(r'\\(["\\])', r"\1", field[1:-1])
        return field


def _remove_prefix(field: str) -> str:
    prefix = _PREFIX.match(field)
    return field[prefix.end() :] if prefix else field


def _is_quoted(field: str) -> bool:
    return len(field) > 1 and field[0] == field[-1] == '"'


def is_csv_quoted(field: str) -> bool:
    return _is_quoted(field) and '"' not in field[1:-1].replace('""', "")


def detect_label_dialect(
    read_fields: Callable[[], Iterable[str]], delimiter: str, *, is_spreadsheet: bool = False
) -> LabelDialect:
    """Decide the dialect from all labels of a file.

    Args:
        read_fields: Returns the label field of each row, as written. It is called more than once.
        delimiter: The character before each field. After a tab, enclosing quotes alone do not imply quoting.
        is_spreadsheet: Whether the rest of the file is known to be CSV.
    """

    def read_legible_fields() -> Iterable[str]:
        return (field for field in read_fields() if field not in ("", ILLEGIBLE_LABEL))

    has_prefix = delimiter == "," and all(map(_PREFIX.match, read_legible_fields()))
    if is_spreadsheet:
        return LabelDialect(has_prefix, Quoting.CSV)
    fields = map(_remove_prefix, read_legible_fields()) if has_prefix else read_legible_fields()
    return LabelDialect(has_prefix, detect_quoting(fields, delimiter))


def detect_quoting(fields: Iterable[str], delimiter: str) -> Quoting:
    """Quotes are syntax if every field has them, or if exactly the fields that need them in CSV have them."""
    all_quoted = True
    all_csv_quoted = True
    is_minimal_csv = True
    has_csv_syntax = False
    for field in fields:
        is_cell = is_csv_quoted(field)
        content = field[1:-1] if is_cell else field
        all_quoted &= _is_quoted(field)
        all_csv_quoted &= is_cell
        is_minimal_csv &= is_cell == ('"' in content or "\n" in content or delimiter in content)
        has_csv_syntax |= is_cell and ('"' in content or "\n" in content)
        if not all_quoted and not is_minimal_csv:
            return Quoting.NONE
    if not all_quoted or (all_csv_quoted and has_csv_syntax):
        return Quoting.CSV
    return Quoting.NONE if delimiter == "\t" else Quoting.BACKSLASH
