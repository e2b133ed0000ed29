"""Setting text as documents, screens and coders print it, and the marks of forms around it."""

from collections.abc import Container
from dataclasses import replace
from random import Random

import cv2
import numpy as np

from rare_ocr.common.array_types import Pixels
from rare_ocr.synthesis.glyphs import CAP_HEIGHT, Face, Glyph
from rare_ocr.synthesis.layout import Line, create_line
from rare_ocr.synthesis.text_mask import TextMask


def scale_glyph(glyph: Glyph, scale: float, baseline: float) -> Glyph:
    """The glyph scaled about its origin, which is then moved to y = `baseline`."""
    height, width = glyph.mask.shape
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    mask = cv2.resize(glyph.mask, size, interpolation=cv2.INTER_AREA)
    return Glyph(mask, round(glyph.left * scale), round(glyph.top * scale + baseline), glyph.advance * scale)


def create_space(advance: float) -> Glyph:
    return Glyph(np.zeros((0, 0), np.uint8), 0, -CAP_HEIGHT, advance)


def layout_glyphs(glyphs: list[Glyph], tracking: float = 0.0) -> Line:
    """Each glyph at its own advance plus `tracking`. An empty mask is a space."""
    boxes = []
    x = 0.0
    for glyph in glyphs:
        left = round(x) + glyph.left
        height, width = glyph.mask.shape if glyph.mask.size else (CAP_HEIGHT, round(glyph.advance))
        boxes.append((left, glyph.top, left + width, glyph.top + height))
        x += glyph.advance + tracking
    return create_line([glyph.mask for glyph in glyphs], boxes, 0.5 * CAP_HEIGHT)


def layout_print(text: str, face: Face, rng: Random, raised_indices: Container[int] = ()) -> Line:
    """The text with the face's own spacing, or nearly. The characters at `raised_indices` are superscripts."""
    tracking = CAP_HEIGHT * rng.choice((0.0, 0.0, rng.uniform(-0.04, 0.04), rng.uniform(0.0, 0.14)))
    space_width = min(max(face.get_glyph(" ").advance, 0.3 * CAP_HEIGHT), CAP_HEIGHT) * rng.uniform(0.95, 1.2)
    scale = rng.uniform(0.5, 0.72)
    raised_baseline = -CAP_HEIGHT * (1 - scale + rng.uniform(0.0, 0.2))
    glyphs = []
    for index, character in enumerate(text):
        glyph = create_space(space_width + max(tracking, 0)) if character == " " else face.get_glyph(character)
        glyphs.append(scale_glyph(glyph, scale, raised_baseline) if index in raised_indices else glyph)
    return layout_glyphs(glyphs, tracking)


def layout_cells(text: str, face: Face, rng: Random) -> Line:
    """One character to a cell of fixed pitch, as on a form."""
    pitch = CAP_HEIGHT * rng.uniform(1.25, 1.7)
    glyphs = [face.get_glyph(character) for character in text]
    return layout_glyphs([replace(glyph, left=-glyph.mask.shape[1] // 2, advance=pitch) for glyph in glyphs])


def _convert_to_dots(mask: Pixels, pitch: float, radius: float) -> Pixels:
    height, width = mask.shape
    row_count = max(1, round(height / pitch))
    column_count = max(1, round(width / pitch))
    grid = cv2.resize(mask, (column_count, row_count), interpolation=cv2.INTER_AREA)
    dots = np.zeros_like(mask)
    fraction_bits = 3
    for row, column in np.argwhere(grid > 0.45 * grid.max()).tolist():
        center = ((column + 0.5) * width / column_count - 0.5, (row + 0.5) * height / row_count - 0.5)
        x, y, scaled_radius = (round(value * 2**fraction_bits) for value in (*center, radius))
        cv2.circle(dots, (x, y), scaled_radius, 255, -1, cv2.LINE_AA, fraction_bits)
    return dots


def layout_dots(text: str, face: Face, rng: Random) -> Line:
    """Each glyph as a grid of separate round dots, as from an ink-jet coder or a dot-peen marker."""
    line = layout_print(text, face, rng)
    pitch = CAP_HEIGHT / rng.choice((7, 7, 7, 9))
    radius = rng.uniform(0.75, 1.3)
    return replace(line, masks=[_convert_to_dots(mask, pitch, radius) if mask.size else mask for mask in line.masks])


def _get_baseline(text_mask: TextMask) -> int:
    return int(np.median(text_mask.boxes[:, 3]))


def draw_strikethrough(text_mask: TextMask, rng: Random) -> TextMask:
    left, _, right, _ = map(round, text_mask.bounds)
    y = _get_baseline(text_mask) - round(CAP_HEIGHT * rng.uniform(0.25, 0.6))
    overhang = rng.randint(0, 8)
    rise = rng.choice((0, 0, 0, 0, rng.randint(-6, 6)))
    gray = rng.choice((255, 255, rng.randint(130, 255)))
    for offset in range(rng.choice((1, 2, 2, 2, 3, 3))):
        cv2.line(text_mask.mask, (left - overhang, y + offset + rise), (right + overhang, y + offset - rise), gray)
    return text_mask


def draw_cells(text_mask: TextMask, rng: Random) -> TextMask:
    """Boxes around the characters, or a comb's ticks between them."""
    left, top, right, bottom = map(round, text_mask.bounds)
    gray = rng.randint(110, 255)
    thickness = rng.choice((1, 1, 2))
    margin = rng.randint(4, 9)
    boxes = text_mask.boxes.astype(int)
    edges = [left - margin, *((boxes[1:, 0] + boxes[:-1, 2]) // 2).tolist(), right + margin]
    is_comb = rng.random() < 0.3
    edge_top = bottom - rng.randint(0, 8) if is_comb else top - margin
    for x in edges:
        cv2.line(text_mask.mask, (x, edge_top), (x, bottom + margin), gray, thickness)
    for y in (bottom + margin,) if is_comb else (bottom + margin, top - margin):
        cv2.line(text_mask.mask, (edges[0], y), (edges[-1], y), gray, thickness)
    return replace(text_mask, visible_box=(edges[0], top - margin, edges[-1], bottom + margin))


def draw_field(text_mask: TextMask, rng: Random) -> TextMask:
    """A form field's close underline, or its box."""
    left, top, right, bottom = map(round, text_mask.bounds)
    gray = rng.randint(110, 255)
    thickness = rng.choice((1, 1, 2))
    if rng.random() < 0.5:
        y = _get_baseline(text_mask) + rng.randint(1, 5)
        cv2.line(text_mask.mask, (left - rng.randint(0, 30), y), (right + rng.randint(0, 30), y), gray, thickness)
        return text_mask
    box = (left - rng.randint(3, 14), top - rng.randint(3, 14), right + rng.randint(3, 14), bottom + rng.randint(3, 14))
    cv2.rectangle(text_mask.mask, box[:2], box[2:], gray, thickness)
    return replace(text_mask, visible_box=box)
