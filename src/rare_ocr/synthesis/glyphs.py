"""A font face, and the masks of its glyphs."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, features

from rare_ocr.common.array_types import Pixels
from rare_ocr.common.errors import RareError

CAP_HEIGHT = 26
"""Every face is rendered with capitals this many pixels high."""

CURSIVE_DIRECTORY = "scripts"
"""Faces in a directory of this name are cursive. Their letters are not validated, as they resemble no plain face's."""

_CURSIVE_FAMILY = re.compile(
    "script|lobster|leckerli|havana|kristi|miama|chorus|chancery|brush|bajaderka|elegan|coronation|boulevard|florencia"
    "|artiston|caligul|slogan|linostroke|blackforest|cloistered|merry",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Glyph:
    mask: Pixels
    left: int
    top: int
    """The mask's upper edge, from the baseline: negative above it."""
    advance: float


@lru_cache(maxsize=4096)
def load_font(path: str, size: float, layout: ImageFont.Layout = ImageFont.Layout.BASIC) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size, layout_engine=layout)


def render_glyph(font: ImageFont.FreeTypeFont, text: str) -> Glyph:
    """Render `text` as one mask, cropped to its nonzero pixels."""
    left, top, right, bottom = map(int, font.getbbox(text, anchor="ls"))
    image = Image.new("L", (max(1, right - left), max(1, bottom - top)))
    ImageDraw.Draw(image).text((-left, -top), text, 255, font, anchor="ls")
    mask = np.asarray(image)
    x, y, width, height = cv2.boundingRect(mask)
    return Glyph(mask[y : y + height, x : x + width].copy(), left + x, top + y, font.getlength(text))


def needs_shaping(text: str) -> bool:
    """Combining marks, joiners, and the scripts from Devanagari to Myanmar and Khmer cannot be set glyph by glyph."""
    return not text.isascii() and any(
        unicodedata.category(c) in ("Mn", "Mc", "Cf") or "\u0900" <= c <= "\u109f" or "\u1780" <= c <= "\u17ff"
        for c in text
    )


class Face:
    """One font face, with its glyphs cached.

    `files` maps each of its files to the legible characters there; a web font has one file for each Unicode subset.
    `plainness`, from 0 to 1, is the similarity to a plain sans-serif face, and `ink` the mean coverage of a glyph.
    """

    def __init__(self, files: Mapping[str, str], family: str, size: float, plainness: float, ink: float) -> None:
        self.files = files
        self.path = Path(next(iter(files)))
        self.family = family
        self.size = size
        self.plainness = plainness
        self.ink = ink
        self.characters = frozenset("".join(files.values()))
        self.is_cursive = bool(_CURSIVE_FAMILY.search(family)) or self.path.parent.name == CURSIVE_DIRECTORY
        self._glyphs: dict[str, Glyph] = {}

    def get_glyph(self, character: str) -> Glyph:
        if character not in self._glyphs:
            if character not in self.characters:
                raise KeyError(f"{self.path} has no legible glyph for {character!r}")
            path = next(path for path, characters in self.files.items() if character in characters)
            self._glyphs[character] = render_glyph(load_font(path, self.size), character)
        return self._glyphs[character]

    def shape_text(self, text: str) -> Glyph:
        """The whole text as one glyph, with the joins and reorderings that its script needs."""
        if not features.check("raqm"):
            raise RareError(f"{text!r} needs shaping, for which Pillow needs the FriBiDi library; install that")
        return render_glyph(load_font(str(self.path), self.size, ImageFont.Layout.RAQM), text)
