"""Drawing a line as a straight mask, with the rules, ornaments and other text around it."""

from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from rare_ocr.common.array_types import Pixels, Points
from rare_ocr.synthesis.glyphs import CAP_HEIGHT
from rare_ocr.synthesis.layout import Box, Line, draw_line
from rare_ocr.synthesis.sampling import sample_option
from rare_ocr.synthesis.warp import apply_elastic_distortion

_STROKE_STYLES = {"dot_matrix": 2.5, "bold": 12.5, "inline": 3, "elastic": 10, "regular": 66, "tiles": 6}
_RULE_PROBABILITIES = (0.5, 0.6, 0.2, 0.2)
"""Above, below, to the left and to the right."""
_BEYOND_CANVAS = 9999


@dataclass(frozen=True)
class TextMask:
    mask: Pixels
    boxes: Points
    """(characters, 4): left, top, right and bottom."""
    bounds: tuple[float, float, float, float]
    has_neighbors: bool
    """Other text stands beside or around this one."""
    visible_box: Box | None = None
    """What a crop holds, where that is more than the text."""


def _draw_rules(canvas: Pixels, bounds: Box, rng: Random) -> None:
    """Underlines, and the edges of a sign."""
    left = bounds[0] - round(CAP_HEIGHT * rng.uniform(0.25, 1.6))
    right = bounds[2] + round(CAP_HEIGHT * rng.uniform(0.25, 1.6))
    top = bounds[1] - round(CAP_HEIGHT * rng.uniform(0.1, 0.5))
    bottom = bounds[3] + round(CAP_HEIGHT * rng.uniform(0.1, 0.5))
    thickness = rng.choice((1, 2, 3, 5, 40))
    rules = (
        ((-_BEYOND_CANVAS, top - thickness), (_BEYOND_CANVAS, top)),
        ((-_BEYOND_CANVAS, bottom), (_BEYOND_CANVAS, bottom + thickness)),
        ((left - thickness, -_BEYOND_CANVAS), (left, _BEYOND_CANVAS)),
        ((right, -_BEYOND_CANVAS), (right + thickness, _BEYOND_CANVAS)),
    )
    for (start, end), probability in zip(rules, _RULE_PROBABILITIES, strict=True):
        if rng.random() < probability:
            cv2.rectangle(canvas, start, end, rng.randint(70, 255), -1)


def _draw_ornament(canvas: Pixels, bounds: Box, rng: Random) -> None:
    """A flourish below the text, or a ring after it, as of a trademark."""
    left, top, right, bottom = bounds
    if rng.random() < 0.3:
        radius = rng.randint(2, 4)
        center = (right + radius + rng.randint(1, 3), rng.choice((top + radius, top + radius, top)))
        cv2.circle(canvas, center, radius, rng.randint(120, 255), 1, cv2.LINE_AA)
        return
    fractions = np.linspace(0, 1, 12)
    x = left + (right - left) * (rng.uniform(-0.05, 0.3) + fractions * rng.uniform(0.6, 0.8))
    wave = np.sin(fractions * rng.uniform(2, 6) + rng.uniform(0, 6))
    y = bottom + CAP_HEIGHT * (rng.uniform(0.05, 0.25) + rng.uniform(0.05, 0.2) * wave)
    cv2.polylines(
        canvas,
        [np.column_stack([x, y]).astype(np.int32)],
        isClosed=False,
        color=255,
        thickness=rng.randint(1, 3),
        lineType=cv2.LINE_AA,
    )


def _draw_neighbors(canvas: Pixels, line: Line, neighbor: Line, origin: tuple[int, int], rng: Random) -> None:
    """Copies of `neighbor` above, below and beside `line`, each with a probability of one half."""
    left, top, right, bottom = line.bounds
    neighbor_left, neighbor_top, neighbor_right, neighbor_bottom = neighbor.bounds
    leading = round(CAP_HEIGHT * rng.uniform(0.1, 0.5))
    min_shift, max_shift = sorted((0, right - left - neighbor_right))
    offsets = (
        (left + rng.randint(min_shift - CAP_HEIGHT, max_shift + CAP_HEIGHT), top - leading - neighbor_bottom),
        (left + rng.randint(min_shift - CAP_HEIGHT, max_shift + CAP_HEIGHT), bottom + leading - neighbor_top),
        (round(left - line.space_width - neighbor_right), 0),
        (round(right + line.space_width - neighbor_left), 0),
    )
    for x, y in offsets:
        if rng.random() < 0.5:
            draw_line(canvas, neighbor, origin[0] + x, origin[1] + y)


def _draw_tiles(canvas: Pixels, boxes: list[list[int]], rng: Random) -> None:
    """Letters on tiles of their own, so that the polarity changes within a word."""
    probability = rng.choice((0.5, 1.0))
    border = rng.randint(1, 4)
    top = min(box[1] for box in boxes) - border
    bottom = max(box[3] for box in boxes) + border
    tiles = np.zeros_like(canvas)
    for left, _, right, _ in boxes:
        if rng.random() < probability:
            cv2.rectangle(tiles, (left - 2, top), (right + 1, bottom), rng.randint(190, 255), -1)
    cv2.absdiff(canvas, tiles, canvas)


def _convert_to_dot_matrix(mask: Pixels, rng: Random) -> Pixels:
    """The same text as a dot-matrix printer or an LED board shows it."""
    pitch = rng.choice((2, 3, 3))
    grid = cv2.resize(mask, None, fx=1 / pitch, fy=1 / pitch, interpolation=cv2.INTER_AREA)
    grid = cv2.threshold(grid, 0.38 * float(grid.max()), 255, cv2.THRESH_BINARY)[1]
    mask = cv2.resize(grid, None, fx=pitch, fy=pitch, interpolation=cv2.INTER_NEAREST)
    attenuation = rng.choice((2, 4, 255))
    mask[::pitch] //= attenuation
    mask[:, ::pitch] //= rng.choice((1, attenuation, attenuation))
    return mask


def _apply_stroke_style(canvas: Pixels, line: Line, boxes: Points, rng: Random) -> Pixels:
    style = sample_option(_STROKE_STYLES, rng)
    if style == "dot_matrix":
        return _convert_to_dot_matrix(canvas, rng)
    if style == "bold" and cv2.mean(line.masks[0])[0] < 150:
        return cv2.dilate(canvas, np.ones((rng.randint(1, 3), rng.randint(2, 3)), np.uint8))
    if style in ("bold", "inline"):  # a line along the middle of each thick stroke, as on neon and engraved letters
        kernel_size = rng.randint(3, 5)
        core = cv2.erode(canvas, np.ones((kernel_size, kernel_size), np.uint8))
        return cv2.addWeighted(canvas, 1, core, -rng.uniform(0.5, 1), 0)
    if style == "elastic":
        return apply_elastic_distortion(canvas, rng, CAP_HEIGHT)
    if style == "tiles" and len(boxes) > 2 and (boxes[1:, 0] - boxes[:-1, 2]).min() > 2:
        _draw_tiles(canvas, boxes.astype(int).tolist(), rng)
    return canvas


def build_plain_mask(line: Line, padding: tuple[int, int] = (CAP_HEIGHT, CAP_HEIGHT)) -> TextMask:
    """The line alone, with `padding` (x, y) pixels on each side."""
    left, top, right, bottom = line.bounds
    canvas = np.zeros((bottom - top + 2 * padding[1], right - left + 2 * padding[0]), np.uint8)
    x = padding[0] - left
    y = padding[1] - top
    draw_line(canvas, line, x, y)
    boxes = (np.array(line.boxes) + np.tile((x, y), 2)).astype(np.float32)
    return TextMask(canvas, boxes, (*padding, right + x, bottom + y), has_neighbors=False)


def build_sign_mask(line: Line, neighbor: Line | None, rng: Random) -> TextMask:
    """The line in a random stroke style, at times with rules or an ornament, and with `neighbor` around it."""
    plain = build_plain_mask(line, (2 * CAP_HEIGHT, 2 * CAP_HEIGHT if neighbor else CAP_HEIGHT))
    left, top, right, bottom = map(int, plain.bounds)
    canvas = np.zeros_like(plain.mask)
    if rng.random() < 0.18:
        _draw_rules(canvas, (left, top, right, bottom), rng)
    elif rng.random() < 0.05:
        _draw_ornament(canvas, (left, top, right, bottom), rng)
    np.maximum(canvas, plain.mask, out=canvas)
    if neighbor:
        _draw_neighbors(canvas, line, neighbor, (left - line.bounds[0], top - line.bounds[1]), rng)
    canvas = _apply_stroke_style(canvas, line, plain.boxes, rng)
    return TextMask(canvas, plain.boxes, plain.bounds, has_neighbors=neighbor is not None)


def build_paragraph_mask(lines: list[Line], rng: Random) -> Pixels:
    """The lines below each other, flush left or centered, with a margin that is sometimes very wide."""
    leading = round(CAP_HEIGHT * rng.uniform(0.15, 0.9))
    is_centered = rng.random() < 0.5
    max_margin = CAP_HEIGHT * (0.6 if rng.random() < 0.75 else 4)
    left_margin, y, right_margin, bottom_margin = (2 + round(rng.uniform(0, max_margin)) for _ in range(4))
    width = max(line.bounds[2] - line.bounds[0] for line in lines)
    height = sum(line.bounds[3] - line.bounds[1] + leading for line in lines) - leading
    canvas = np.zeros((y + height + bottom_margin, left_margin + width + right_margin), np.uint8)
    for line in lines:
        left, top, right, bottom = line.bounds
        indent = (width - right + left) // 2 if is_centered else 0
        draw_line(canvas, line, left_margin + indent - left, y - top)
        y += bottom - top + leading
    return canvas
