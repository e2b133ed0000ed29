"""The characters that a model reads, and their class and group IDs."""

import string
import unicodedata
from collections.abc import Iterable

import numpy as np

EOS_ID = 0
"""The class of end-of-text. As a decoder input it is the start token, and in the CTC head the blank."""

UNREADABLE_LABEL = " "
"""The label of a crop whose text cannot be read as it stands: rotated, mirrored, or in several lines.
No other label starts with a space. A crop without any text has the empty label."""

UNKNOWN_CHARACTER = "\ufffd"
"""In a charset that has it, the class of every glyph outside that charset."""

_ACCENTED = "àáâãäçèéêëìíîïñòóôõöùúûüÿæœ"
DEFAULT_CHARACTERS = (
    " " + string.digits + string.ascii_letters + string.punctuation + _ACCENTED + _ACCENTED.upper() + "ß¿¡€£¥°"
)
_EUROPEAN_LETTERS = "åøðþýāăąćċčďđēėęěğġģħīįķĺļľłńņňőŕřśşšťūůűųźżžșț"
EUROPEAN_CHARACTERS = DEFAULT_CHARACTERS + _EUROPEAN_LETTERS + _EUROPEAN_LETTERS.upper() + "ıİ₹²³µ±" + UNKNOWN_CHARACTER
"""The European model's charset: the European Union's Latin-script languages, Turkish, Norwegian and Icelandic."""

_LETTER_VARIANTS = dict(zip("łŁıøØđĐðÐħĦ", "lLioOdDdDhH", strict=True))
"""Letters that differ from a base letter as by an accent, though each has a group of its own."""

_BASE_LETTERS = _LETTER_VARIANTS | dict(zip("þÞ₹²³µ±", "pP£23u+", strict=True))
"""For the characters that Unicode does not decompose."""

TYPOGRAPHIC_TO_ASCII = str.maketrans("‘’“”–—−\u00a0", "''\"\"--- ")
"""Typographic marks, to the plain ones that stand for them."""


def fold_case_and_accents(text: str) -> str:
    """The text without case or accents."""
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c)).lower()


def get_base_letter(character: str) -> str:
    """The ASCII character that a Latin letter or sign most resembles, in the same case; else the character itself."""
    return _BASE_LETTERS.get(character) or unicodedata.normalize("NFD", character)[0]


def is_right_to_left(text: str) -> bool:
    return any(unicodedata.bidirectional(character) in ("R", "AL") for character in text)


class Charset:
    """Assigns class IDs from 1, and one group ID to characters that differ only in case or accent.

    The decoder is fed the group of the previous character, not the character. So all spellings of a word share
    one decoder state, and a search can add up their probabilities exactly.
    """

    def __init__(self, characters: str) -> None:
        if len(set(characters)) != len(characters):
            raise ValueError("a charset must not repeat a character")
        self.characters = characters
        self.class_ids = {character: class_id for class_id, character in enumerate(characters, 1)}
        folded_characters = [fold_case_and_accents(character) for character in characters]
        self._folded_group_ids = {folded: index for index, folded in enumerate(dict.fromkeys(folded_characters), 1)}
        self.group_ids = np.array([EOS_ID, *map(self._folded_group_ids.get, folded_characters)], np.int64)
        """The group of each class. The trained weights depend on this numbering, so it is a stored format."""
        self.group_count = len(self._folded_group_ids) + 1
        self.base_group_ids = np.arange(self.group_count)
        """For each group, the group that a lexicon treats it as: that of l for ł, and mostly itself."""
        for variant, base in _LETTER_VARIANTS.items():
            if variant in self._folded_group_ids and base in self._folded_group_ids:
                self.base_group_ids[self._folded_group_ids[variant]] = self._folded_group_ids[base]
        self.punctuation_mask = np.array([False] + [not c.isalnum() and c != UNKNOWN_CHARACTER for c in characters])
        """Which classes are spaces, punctuation or symbols."""

    def __len__(self) -> int:
        """The number of classes, end-of-text included."""
        return len(self.characters) + 1

    def get_group_id(self, character: str) -> int:
        """The group that stands for a character, which itself may be outside the charset; `EOS_ID` if none does."""
        folded = fold_case_and_accents(character)
        for key in (folded, _LETTER_VARIANTS.get(folded, folded), character.translate(TYPOGRAPHIC_TO_ASCII)):
            if key in self._folded_group_ids:
                return self._folded_group_ids[key]
        return EOS_ID

    def map_to_charset(self, text: str) -> str | None:
        """The text in this charset, changing case where only the other exists; None if that is impossible."""
        mapped = "".join(c if c in self.class_ids else c.translate(TYPOGRAPHIC_TO_ASCII).swapcase() for c in text)
        return mapped if self.class_ids.keys() >= set(mapped) else None

    def encode_text(self, text: str) -> list[int]:
        return [self.class_ids[character] for character in text]

    def decode_ids(self, class_ids: Iterable[int]) -> str:
        return "".join([self.characters[class_id - 1] for class_id in class_ids if class_id != EOS_ID])
