"""The public `Lexicon`, and its cache of compiled constraints."""

import logging
import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from rare_ocr.common.errors import ConstraintError
from rare_ocr.common.fork_safety import ForkSafeLock
from rare_ocr.decoding.constraints.lexicon_constraint import LexiconConstraint
from rare_ocr.decoding.constraints.regex import build_transition_table, check_allowlist
from rare_ocr.decoding.constraints.trie import encode_group_ids
from rare_ocr.decoding.constraints.word_lists import MAX_ENTRIES, read_entries
from rare_ocr.model.charset import EOS_ID, Charset

MAX_ENTRY_LENGTH = 500

_MAX_CACHED_CONSTRAINTS = 4

_logger = logging.getLogger(__name__)


class _ConstraintKey(NamedTuple):
    characters: str
    pattern: str | None
    allow: str | None


def _filter_by_pattern(entries: Sequence[str], pattern: str) -> Iterator[str]:
    """Yield the entries that match `pattern`. The DFA takes linear time, where `re` could backtrack exponentially."""
    characters = "".join(sorted(set("".join(entries))))
    table, accepting = build_transition_table(pattern, characters)
    transitions = [dict(zip(characters, row, strict=True)) for row in table.tolist()]
    for entry in entries:
        state = 0
        for character in entry:
            state = transitions[state][character]
            if state < 0:
                break
        if state >= 0 and accepting[state]:
            yield entry


def _normalize_entries(entries: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct, non-empty entries in order, in NFC and with single spaces."""
    if isinstance(entries, str | bytes | os.PathLike):
        raise ConstraintError("a Lexicon takes a list of entries; for a file, use Lexicon.from_file")
    distinct_entries: dict[str, None] = {}
    try:
        for entry in entries:
            normalized = " ".join(unicodedata.normalize("NFC", entry).split())
            if len(normalized) > MAX_ENTRY_LENGTH:
                raise ConstraintError(
                    f"the entry {normalized[:40]!r}… is over the limit of {MAX_ENTRY_LENGTH} characters"
                )
            if normalized:
                distinct_entries[normalized] = None
            if len(distinct_entries) > MAX_ENTRIES:
                raise ConstraintError(f"the lexicon is over the limit of {MAX_ENTRIES:,} entries")
    except TypeError as error:
        raise ConstraintError(f"a lexicon's entries must be strings: {error}") from error
    if not distinct_entries:
        raise ConstraintError("the lexicon is empty")
    return tuple(distinct_entries)


class Lexicon:
    """The set of possible answers. A reading under a lexicon is always one of its entries, as it was listed.

    A lexicon builds its trie on first use and caches it, so reuse the object. It can be pickled and shared between
    threads.

    Args:
        entries: The answers. They may hold spaces, digits and punctuation. Each is normalized to NFC with single
            spaces; empty entries and duplicates are dropped.
        ignore_case: If True, case and accents only choose between entries that are otherwise equal. If False, they
            must match the image.

    Attributes:
        entries: The normalized entries, in order.
        ignore_case: The value given to the constructor.

    Raises:
        ConstraintError: `entries` is not an iterable of strings, is empty, has more than 5,000,000 distinct entries,
            or has an entry of more than 500 characters.
    """

    def __init__(self, entries: Iterable[str], *, ignore_case: bool = True) -> None:
        self.entries = _normalize_entries(entries)
        self.ignore_case = ignore_case
        self._constraints: dict[_ConstraintKey, LexiconConstraint] = {}
        self._lock = ForkSafeLock()

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], *, ignore_case: bool = True) -> Self:
        """Load a lexicon from a file.

        Args:
            path: A UTF-8 list with one entry on each line; a `.csv` or `.tsv` table with one column, or with a header
                such as `word`; or a Hunspell `.dic` file with its `.aff` file in the same directory.
            ignore_case: As in the constructor.

        Returns:
            The lexicon of the file's entries.

        Raises:
            ConstraintError: The file cannot be read, is ambiguous, is empty or exceeds a limit.
        """
        entries = read_entries(Path(path))
        try:
            return cls(entries, ignore_case=ignore_case)
        except ConstraintError as error:
            raise ConstraintError(f"{path}: {error}") from error

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        return f"<Lexicon of {len(self):,} entries>"

    def __getstate__(self) -> dict[str, Any]:
        return {"entries": self.entries, "ignore_case": self.ignore_case}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _constraints={}, _lock=ForkSafeLock())

    def unspellable(self, characters: str) -> list[str]:
        """List the entries that a model cannot output.

        Args:
            characters: The model's charset, as in `reader.charset.characters`.

        Returns:
            The entries with a character that has no equivalent in `characters`, in order.
        """
        group_ids, lengths = encode_group_ids(self.entries, Charset(characters))
        unknown_offsets = np.flatnonzero(group_ids == EOS_ID)
        entry_indices = np.searchsorted(np.cumsum(lengths), unknown_offsets, side="right")
        return [self.entries[index] for index in np.unique(entry_indices).tolist()]

    def _get_constraint(self, charset: Charset, pattern: str | None, allow: str | None) -> LexiconConstraint:
        key = _ConstraintKey(charset.characters, pattern, allow)
        with self._lock:
            if key not in self._constraints:
                if len(self._constraints) == _MAX_CACHED_CONSTRAINTS:
                    oldest_key = next(iter(self._constraints))
                    del self._constraints[oldest_key]
                entries = self._filter_usable_entries(charset, pattern, allow)
                self._constraints[key] = LexiconConstraint(entries, charset, ignore_case=self.ignore_case)
            return self._constraints[key]

    def _filter_usable_entries(self, charset: Charset, pattern: str | None, allow: str | None) -> Sequence[str]:
        entries: Sequence[str] = self.entries
        if unspellable_entries := self.unspellable(charset.characters):
            examples = ", ".join(map(repr, unspellable_entries[:5]))
            if len(unspellable_entries) == len(entries):
                raise ConstraintError(f"the model cannot spell any entry of the lexicon, such as {examples}")
            _logger.warning("The model cannot spell %d lexicon entries, such as %s", len(unspellable_entries), examples)
            excluded_entries = set(unspellable_entries)
            entries = [entry for entry in entries if entry not in excluded_entries]
        if allow is not None:
            entries = list(filter(check_allowlist(allow).issuperset, entries))
        if pattern is not None and entries:
            entries = list(_filter_by_pattern(entries, pattern))
        if not entries:
            raise ConstraintError("no entry of the lexicon satisfies the pattern and the allowlist")
        return entries


def get_lexicon_constraint(
    lexicon: Lexicon, charset: Charset, pattern: str | None = None, allow: str | None = None
) -> LexiconConstraint:
    """The cached constraint over the entries that `charset` can spell and that satisfy `pattern` and `allow`."""
    return lexicon._get_constraint(charset, pattern, allow)
