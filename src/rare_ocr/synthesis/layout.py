"""Laying out a line of glyphs in the styles of signs."""

import math
from dataclasses import dataclass, replace
from random import Random

import cv2
import numpy as np

from rare_ocr.common.array_types import Pixels
from rare_ocr.synthesis.glyphs import CAP_HEIGHT, Face, Glyph

type Box = tuple[int, int, int, int]
"""Left, top, right and bottom."""


@dataclass(frozen=True)
class Line:
    """Glyph masks and their boxes, spaces included, with the baseline at y = 0."""

    masks: list[Pixels]
    boxes: list[Box]
    bounds: Box
    space_width: float

    @property
    def aspect(self) -> float:
        left, top, right, bottom = self.bounds
        return (right - left) / (bottom - top)


@dataclass(frozen=True)
class _Style:
    """Lengths are in pixels. A scale of 1 or a jitter of 0 leaves the glyphs as they are."""

    tracking: float
    space_width: float
    initial_scale: float
    baseline_jitter: float
    small_capital_scale: float
    is_tinted: bool
    gap: float
    """Between stacked letters; also how far a large initial drops."""
    rotation_jitter_degrees: float
    width_jitter: float


def create_line(masks: list[Pixels], boxes: list[Box], space_width: float) -> Line:
    """The line's bounds hold its baseline and its x-height, whatever its glyphs."""
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    bounds = (min(lefts), min(*tops, round(-0.65 * CAP_HEIGHT)), max(rights), max(*bottoms, 0))
    return Line(masks, boxes, bounds, space_width)


def _sample_tracking(text: str, face: Face, rng: Random) -> float:
    """In cap heights."""
    quantile = rng.random()
    if quantile < 0.15:
        tracking = rng.uniform(-0.12, -0.02)
    else:
        tracking = rng.uniform(-0.02, 0.1) if quantile < 0.87 else rng.uniform(0.1, 0.4)
    if face.is_cursive and quantile < 0.8:
        return rng.uniform(-0.03, 0.01)
    if quantile > 0.98 and " " not in text:
        return rng.uniform(0.4, 1.1)
    return tracking


def _sample_style(text: str, face: Face, rng: Random, *, is_stacked: bool) -> _Style:
    tracking = CAP_HEIGHT * _sample_tracking(text, face, rng)
    space_width = max(0.28 * CAP_HEIGHT, min(face.get_glyph(" ").advance, 0.9 * CAP_HEIGHT) * rng.uniform(0.75, 1.35))
    initial_scale = rng.uniform(1.15, 1.8) if text[0].isupper() and rng.random() < 0.06 else 1.0
    baseline_jitter = CAP_HEIGHT * rng.uniform(0.03, 0.12) if rng.random() < 0.04 else 0.0
    has_small_capitals = text.isupper() and not is_stacked and rng.random() < 0.02
    return _Style(
        tracking=tracking,
        space_width=space_width + 1.5 * max(tracking - 0.03 * CAP_HEIGHT, 0),
        initial_scale=initial_scale,
        baseline_jitter=baseline_jitter,
        small_capital_scale=rng.uniform(0.72, 0.85) if has_small_capitals else 1.0,
        is_tinted=rng.random() < 0.05,
        gap=CAP_HEIGHT * rng.uniform(0.08, 0.5),
        rotation_jitter_degrees=rng.uniform(4, 14) if rng.random() < (0.4 if baseline_jitter else 0.02) else 0.0,
        width_jitter=rng.uniform(0.1, 0.3) if rng.random() < 0.05 else 0.0,
    )


def _resize_glyph(glyph: Glyph, text: str, index: int, style: _Style, rng: Random) -> Glyph:
    """As a large initial, a small capital, or with a width of its own as in hand lettering."""
    height, width = glyph.mask.shape
    if style.initial_scale > 1 and (index == 0 or text[index - 1] == " "):
        scale = style.initial_scale
        mask = cv2.resize(glyph.mask, None, fx=scale, fy=scale)
        top = round(glyph.top * scale + style.gap * (scale - 1))
    elif style.small_capital_scale < 1 and index and text[index].isalpha():
        scale = style.small_capital_scale
        mask = cv2.resize(glyph.mask, None, fx=max(scale, 1 / width), fy=max(scale, 1 / height))
        top = round(glyph.top * scale)
    elif style.width_jitter:
        log_scale = rng.uniform(-style.width_jitter, style.width_jitter)
        scale = 1.0 if text[index] in "O0" else math.exp(log_scale)  # only the width tells these two apart
        mask = cv2.resize(glyph.mask, (max(1, round(width * scale)), height))
        top = glyph.top
    else:
        return glyph
    return Glyph(mask, round(glyph.left * scale), top, glyph.advance * scale)


def _rotate_glyph(glyph: Glyph, degrees: float) -> Glyph:
    padding = 1 + round(max(glyph.mask.shape) * abs(degrees) / 120)
    mask = cv2.copyMakeBorder(glyph.mask, padding, padding, padding, padding, cv2.BORDER_CONSTANT)
    height, width = mask.shape
    mask = cv2.warpAffine(mask, cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1), (width, height))
    return Glyph(mask, glyph.left - padding, glyph.top - padding, glyph.advance)


def _jitter_glyph(glyph: Glyph, character: str, style: _Style, rng: Random) -> Glyph:
    if style.rotation_jitter_degrees and character.isalnum():
        glyph = _rotate_glyph(glyph, rng.uniform(-style.rotation_jitter_degrees, style.rotation_jitter_degrees))
    if style.baseline_jitter:
        glyph = replace(glyph, top=glyph.top + round(rng.uniform(-style.baseline_jitter, style.baseline_jitter)))
    if style.is_tinted:
        glyph = replace(glyph, mask=cv2.convertScaleAbs(glyph.mask, alpha=rng.uniform(0.35, 1.0)))
    return glyph


def layout_line(text: str, face: Face, rng: Random, *, is_stacked: bool = False) -> Line:
    """A stack of upright letters is laid out as it looks once rotated a quarter turn counterclockwise."""
    style = _sample_style(text, face, rng, is_stacked=is_stacked)
    masks = []
    boxes = []
    x = 0.0
    for index, character in enumerate(text):
        glyph = face.get_glyph(character)
        if character == " ":
            advance = style.space_width * (rng.uniform(1.5, 3.5) if rng.random() < 0.06 else 1)
            masks.append(glyph.mask[:0])  # some fonts have a visible glyph for a space
            boxes.append((round(x), -CAP_HEIGHT, round(x + advance), 0))
            x += advance
            continue
        if is_stacked:
            mask = cv2.rotate(glyph.mask, cv2.ROTATE_90_COUNTERCLOCKWISE)
            glyph = Glyph(mask, 0, -(CAP_HEIGHT + len(mask)) // 2, mask.shape[1] + style.gap)
        else:
            glyph = Glyph(glyph.mask, glyph.left, glyph.top, glyph.advance + style.tracking)
            glyph = _resize_glyph(glyph, text, index, style, rng)
        glyph = _jitter_glyph(glyph, character, style, rng)
        height, width = glyph.mask.shape
        left = glyph.left + round(x)
        masks.append(glyph.mask)
        boxes.append((left, glyph.top, left + width, glyph.top + height))
        # Negative tracking must not hide a narrow glyph under the next one.
        x += max(glyph.advance, 0.8 * width if width < CAP_HEIGHT // 2 else 0)
    return create_line(masks, boxes, style.space_width + max(style.tracking, 0))


def layout_shaped(text: str, face: Face) -> Line:
    """Shaping merges and reorders the characters, so the line has one box for all of them."""
    glyph = face.shape_text(text)
    height, width = glyph.mask.shape
    box = (glyph.left, glyph.top, glyph.left + width, glyph.top + height)
    bounds = (glyph.left, min(glyph.top, -CAP_HEIGHT // 2), glyph.left + max(width, 1), max(glyph.top + height, 0))
    return Line([glyph.mask], [box], bounds, CAP_HEIGHT / 2)


def draw_line(canvas: Pixels, line: Line, x: int, y: int) -> None:
    """Draw the glyphs that lie wholly inside `canvas`, with the line's origin at (x, y)."""
    height, width = canvas.shape
    for mask, (left, top, right, bottom) in zip(line.masks, line.boxes, strict=True):
        if mask.size and left + x >= 0 and top + y >= 0 and right + x <= width and bottom + y <= height:
            target = canvas[top + y : bottom + y, left + x : right + x]
            np.maximum(target, mask, out=target)
