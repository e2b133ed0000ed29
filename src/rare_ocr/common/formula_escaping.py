"""Reversible escaping of CSV cells that a spreadsheet would evaluate as formulas."""

import re
from collections.abc import Iterable

_FORMULA_START = re.compile(r"\s*[=+\-@]")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)*")
_READING_COLUMNS = frozenset(("path", "text", "confidence"))


def _needs_escape(field: str) -> bool:
    """Leading apostrophes are ignored, so that a text that looks escaped is escaped again."""
    unescaped = field.lstrip("'")
    return _FORMULA_START.match(unescaped) is not None and _NUMBER.fullmatch(unescaped) is None


def escape_formulas(cell: str) -> str:
    """Prefix a formula with an apostrophe, also after each semicolon, where some locales start a new cell."""
    return ";".join(f"'{field}" if _needs_escape(field) else field for field in cell.split(";"))


def unescape_formulas(cell: str) -> str:
    """Invert `escape_formulas`."""
    return ";".join(field.removeprefix("'") if _needs_escape(field) else field for field in cell.split(";"))


def has_reading_columns(column_names: Iterable[str]) -> bool:
    """Whether these are the columns of `rare read`, whose CSV cells are escaped."""
    return _READING_COLUMNS.issubset(name.strip().lower() for name in column_names)
