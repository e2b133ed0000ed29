"""Which characters a font renders legibly. Free fonts often map symbols, or capitals, to the letters' code points."""

import logging
import string
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from fontTools import agl
from fontTools.ttLib import TTFont
from PIL import ImageFont

from rare_ocr.common.array_types import Pixels
from rare_ocr.model.charset import EUROPEAN_CHARACTERS, fold_case_and_accents
from rare_ocr.synthesis.glyphs import CAP_HEIGHT, CURSIVE_DIRECTORY, Face, Glyph, render_glyph

_MAX_CLEAR_CONFUSION = 0.19
_MAX_ORNATE_CONFUSION = 0.25
"""Confusion is the fraction of other characters that a glyph resembles more than its own: about 0.5 in a symbol font.
A face needs one clear alphabet; its others may then be ornate, as the capitals of a cursive face are."""

_DISTINCT_LOWERCASE = "abdeghnqrt"
"""Letters whose lowercase shape differs from the capital's."""
_DESCRIPTOR_SIZE = 16
_MIN_SYMBOL_PLAINNESS = 0.7
"""Less plain faces often have ornaments at the code points of rare symbols."""

logging.getLogger("fontTools").setLevel(logging.ERROR)


def _compute_descriptors(glyphs: Iterable[Glyph], slant: float = 0.0, dilation: int = 0) -> Pixels:
    """Blurred thumbnails of unit norm, so that a dot product is the cosine similarity of two glyphs."""
    rows = []
    for glyph in glyphs:
        mask = cv2.copyMakeBorder(glyph.mask, 2, 2, 2, 2 + int(slant * len(glyph.mask)), cv2.BORDER_CONSTANT)
        if slant or dilation:
            shear = np.array([[1, -slant, slant * len(mask)], [0, 1, 0]])
            kernel = np.ones((dilation + 1, dilation + 1), np.uint8)
            mask = cv2.dilate(cv2.warpAffine(mask, shear, mask.shape[::-1]), kernel)
        x, y, width, height = cv2.boundingRect(mask)
        padding = max(1, (height // 2 - width) // 2)
        mask = cv2.copyMakeBorder(mask[y : y + height, x : x + width], 1, 1, padding, padding, cv2.BORDER_CONSTANT)
        size = (_DESCRIPTOR_SIZE, _DESCRIPTOR_SIZE)
        thumbnail = cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        rows.append(cv2.GaussianBlur(thumbnail, (0, 0), 1.0).ravel())
    descriptors = np.array(rows) - np.mean(rows, axis=1, keepdims=True)
    return descriptors / (np.linalg.norm(descriptors, axis=1, keepdims=True) + 1e-6)


@cache
def _render_reference(character: str) -> Glyph:
    font = ImageFont.load_default(CAP_HEIGHT / 0.7)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return render_glyph(font, character)


@cache
def _build_templates(alphabet: str) -> Pixels:
    glyphs = [_render_reference(character) for character in alphabet]
    return np.stack([_compute_descriptors(glyphs, slant, bold) for slant in (0.0, 0.25, 0.5) for bold in (0, 3)])


def _compute_similarity(glyphs: dict[str, Glyph], alphabet: str, reference: str) -> Pixels:
    """The similarity of each glyph of `alphabet` (rows) to each character of `reference` (columns) in a plain face."""
    descriptors = _compute_descriptors(glyphs[character] for character in alphabet)
    return np.asarray((descriptors @ _build_templates(reference).transpose(0, 2, 1)).max(axis=0))


def _has_small_capitals(glyphs: dict[str, Glyph]) -> bool:
    letters = "".join(character for character in _DISTINCT_LOWERCASE if character in glyphs)
    if not letters:
        return False
    as_lowercase = _compute_similarity(glyphs, letters, letters).diagonal()
    as_uppercase = _compute_similarity(glyphs, letters, letters.upper()).diagonal()
    return bool((as_uppercase > as_lowercase + 0.05).sum() > 4)


def _validate_alphabets(glyphs: dict[str, Glyph], *, allow_gaps: bool, is_cursive: bool) -> tuple[str, float]:
    """The legible ASCII letters and digits, and the face's plainness."""
    confusion = {}
    plainness = []
    for alphabet in (string.ascii_uppercase, string.ascii_lowercase, string.digits):
        present = "".join(character for character in alphabet if character in glyphs)
        if len(present) < (5 if allow_gaps else len(alphabet)):
            continue
        if present.islower() and not is_cursive and _has_small_capitals(glyphs):
            continue
        if sum(glyphs[c].advance for c in present) > 0.6 * sum(glyphs[c].mask.shape[1] for c in present):
            similarity = _compute_similarity(glyphs, present, present)
            confusion[present] = 0.0 if is_cursive else float((similarity > similarity.diagonal()[:, None]).mean())
            plainness.append(float(similarity.diagonal().mean()))
    if min(confusion.values(), default=1.0) > (_MAX_ORNATE_CONFUSION if allow_gaps else _MAX_CLEAR_CONFUSION):
        return "", 0.0
    legible = "".join(alphabet for alphabet, fraction in confusion.items() if fraction <= _MAX_ORNATE_CONFUSION)
    return legible, sum(plainness) / len(plainness)


def _is_legible(character: str, glyphs: dict[str, Glyph], alphanumerics: str, plainness: float) -> bool:
    """For a character other than an ASCII letter or digit, given the legible ones among those."""
    glyph = glyphs[character]
    height, width = glyph.mask.shape
    if character in string.punctuation:
        reference = _render_reference(character)
        edge_offsets = (glyph.top - reference.top, glyph.top + height - reference.top - len(reference.mask))
        return max(map(abs, edge_offsets)) < 0.4 * CAP_HEIGHT and width < reference.mask.shape[1] + 0.6 * CAP_HEIGHT
    base = fold_case_and_accents(character).upper() if character.isupper() else fold_case_and_accents(character)
    if base.isascii():  # the accent must show: above or below, beside the stem as in ď, or in place of the dot of i
        if base not in alphanumerics:
            return False
        return height > len(glyphs[base].mask) + 2 or base in "dtlLi"
    if unicodedata.name(character, "").startswith("LATIN"):
        return ("A" if character.isupper() else "a") in alphanumerics and width < 2 * CAP_HEIGHT
    if character in "²³" and glyph.top + height > -CAP_HEIGHT / 4:
        return False
    return width < 2 * CAP_HEIGHT and (character in "¿¡€£¥°" or plainness > _MIN_SYMBOL_PLAINNESS)


def _drop_homoglyphs(characters: Iterable[str], glyphs: dict[str, Glyph]) -> str:
    """Leave out a non-ASCII character that has an earlier one's mask, such as an italic и that is a u."""
    masks = set()
    distinct = ""
    for character in characters:
        mask = glyphs[character].mask
        key = (mask.shape, glyphs[character].top, mask.tobytes())
        if character.isascii() or key not in masks or character == "Đ":  # Icelandic Ð and Croatian Đ are one shape
            distinct += character
        masks.add(key)
    return distinct


def _list_mapped(path: Path, characters: str, trusted: str) -> list[str]:
    """The characters that the file has a glyph for. A glyph named after another letter is a symbol."""
    with TTFont(path, lazy=True, fontNumber=0) as tables:
        names = tables.getBestCmap() or {}
    mapped = [c for c in characters if names.get(ord(c), ".notdef") != ".notdef"]
    is_checked = set(EUROPEAN_CHARACTERS).difference(trusted, "ĐđȘșȚțµ")  # these have several standard names
    return [c for c in mapped if not c.isalpha() or c not in is_checked or agl.toUnicode(names[ord(c)])[:1] in ("", c)]


def validate_font(
    paths: Sequence[Path], characters: str, trusted: str = "", *, allow_gaps: bool = False
) -> Face | None:
    """The face in `paths` with the legible ones of `characters`, or None for a symbol font or a corrupt file.

    There is no reference to compare the `trusted` characters with, so any glyph passes for them. With `allow_gaps`,
    alphabets may be incomplete, as those of fonts for plates are.
    """
    glyphs: dict[str, Glyph] = {}
    try:
        mapped = {path: _list_mapped(path, characters, trusted) for path in paths}
        probe = ImageFont.truetype(paths[0], 100)
        size = 100 * CAP_HEIGHT / next((len(render_glyph(probe, c).mask) for c in "H8" if c in mapped[paths[0]]), 72)
        for path in paths:
            font = ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
            mapped[path] = [c for c in mapped[path] if c not in glyphs]
            glyphs |= {c: render_glyph(font, c) for c in mapped[path]}
    except Exception:  # fontTools and FreeType raise errors of every type on a corrupt file
        return None
    visible = {c: glyph for c, glyph in glyphs.items() if glyph.mask.size and len(glyph.mask) < 2.2 * CAP_HEIGHT}
    is_cursive = paths[0].parent.name == CURSIVE_DIRECTORY
    legible, plainness = _validate_alphabets(visible, allow_gaps=allow_gaps, is_cursive=is_cursive)
    if legible:
        others = (c for c in characters if c in visible and not (c.isascii() and c.isalnum()) and c != " ")
        legible += "".join(c for c in others if _is_legible(c, visible, legible, plainness))
        legible = _drop_homoglyphs(legible, visible)
    legible += "".join(c for c in trusted if c in glyphs and (glyphs[c].mask.size or unicodedata.category(c) == "Cf"))
    if not legible:
        return None
    files = {str(path): "".join(c for c in mapped[path] if c in legible and c != " ") for path in paths}
    files[str(paths[0])] += " "
    coverages = [glyphs[c].mask.mean() for c in legible if c.isalnum() and c.isascii()]
    ink = float(np.mean(coverages or [100])) / 255
    return Face(files, probe.getname()[0] or paths[0].stem, size, plainness or 0.8, ink)
