"""Matching paths by their longest common tail."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from rare_ocr.imaging.loading import IMAGE_SUFFIXES

_MAX_COMPARED_PARTS = 8


class _Key(NamedTuple):
    parts: tuple[str, ...]
    """The name without its image suffix, then the directories from the innermost."""
    suffix: str | None


def _list_keys(path: PurePath) -> list[_Key]:
    """List the keys of `path` from the most specific, without case and in composed Unicode."""
    suffix = path.suffix.lower()
    name = path.stem if suffix in IMAGE_SUFFIXES else path.name
    reversed_parts = [name, *reversed(path.parts[:-1])][:_MAX_COMPARED_PARTS]
    parts = tuple(unicodedata.normalize("NFC", part).casefold() for part in reversed_parts)
    return [_Key(parts[:length], key_suffix) for length in range(len(parts), 0, -1) for key_suffix in (suffix, None)]


class PathIndex[Item]:
    """Items by path. A match needs the same name; among those, more common directories win, then the same suffix."""

    def __init__(self) -> None:
        self._items: dict[_Key, list[Item]] = defaultdict(list)

    def add_item(self, path: PurePath, item: Item) -> None:
        for key in _list_keys(path):
            self._items[key].append(item)

    def find_best_matches(self, path: PurePath) -> Sequence[Item]:
        return next((self._items[key] for key in _list_keys(path) if key in self._items), ())
