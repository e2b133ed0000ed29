"""License plates: a code among things that its label leaves out, such as emblems, country bands, captions and bolts."""

import string
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

import cv2
import numpy as np

from rare_ocr.common.array_types import Pixels
from rare_ocr.synthesis.emblems import draw_emblem
from rare_ocr.synthesis.glyphs import CAP_HEIGHT, Face
from rare_ocr.synthesis.layout import Box, Line
from rare_ocr.synthesis.print_layout import create_space, layout_glyphs, scale_glyph
from rare_ocr.synthesis.sampling import sample_option
from rare_ocr.synthesis.text_mask import TextMask, build_plain_mask
from rare_ocr.synthesis.texts import fill_template

type CaptionSampler = Callable[[int], Pixels]
"""Renders a random caption of at most this many characters."""

_LONG_FORMATS = [
    "@@## @@@",
    "@@-###-@@",
    "@@ ###@@",
    "@@ ###-@@",
    "@@-###@@",
    "@@ ####-@@",
    "#### @@@",
    "@ @@ ####",
    "@@ @ ###",
    "@@ @@ ###",
    "@@@ @@ ##",
    "##-@@@-#",
    "#@# ####",
    "#@@ ####",
    "@@ #####",
    "@@@ ####@",
    "@@ ####@",
    "@ ###@@",
    "@@ @#-###",
    "@@ ### ###",
    "##-@@-##",
    "##-@@-@@",
    "@@-###-@",
    "#-@@@-###",
    "@@@ ###",
    "@@@-###",
    "@@@ ##@",
    "@@ ## @@@",
    "@## @@@",
    "@@ #### @@",
    "##-@-#####",
    "## @@@ ###",
    "@@ ## @@ ####",
    "@@##@@####",
    "@@ ## @ ####",
    "@@##@ ####",
    "##@-###.##",
    "@@ ###@@",
    "@@-###@@",
]
_REGION_FORMATS = ("## @ ### @@", "## ### @@@", "@ ### @@ ##", "@###@@ ###")
"""The group of digits at one end is a region code, smaller and in a cell of its own."""
_TALL_FORMATS = [
    "@@@-####",
    "@@@-####",
    "@@@-####",
    "@@@ ####",
    "@@@ ####",
    "@@@#@##",
    "@@@#@##",
    "#@@@###",
    "@@@ ###",
    "### @@@",
    "###-@@@",
    "@@@-###",
    "@@# @#@",
    "@@ #####",
    "@## @@@",
    "@@####",
    "@@@####",
    "#@@ @##",
    "@@#-@###",
    "@## ####",
    "### ###",
    "######",
    "#@ #####",
    "@@ ### @@",
    "@@ @@ ##",
    "###@@#",
    "@#@ #@#",
]
"""# stands for a digit and @ for a capital. Long plates are as in Europe, tall ones as in the Americas."""

_UNAMBIGUOUS_CAPITALS = "ABCDEFGHJKLMNPRSTUVWXYZ"
_PADDING = (4 * CAP_HEIGHT, 4 * CAP_HEIGHT)


@dataclass(frozen=True)
class PlateCode:
    text: str
    is_tall: bool
    region_indices: range


def sample_plate_code(rng: Random, *, is_tall: bool) -> PlateCode:
    capitals = string.ascii_uppercase if rng.random() < 0.35 else _UNAMBIGUOUS_CAPITALS
    if is_tall and rng.random() < 0.08:  # a vanity plate
        template = "".join(rng.choices("@@@#", k=rng.randint(4, 7)))
    elif is_tall or rng.random() < 0.9:
        template = rng.choice(_TALL_FORMATS if is_tall else _LONG_FORMATS)
    else:
        template = rng.choice(_REGION_FORMATS)
        region = range(2) if template.startswith("##") else range(template.rindex(" ") + 1, len(template))
        return PlateCode(fill_template(template, rng, capitals), is_tall, region)
    return PlateCode(fill_template(template, rng, capitals), is_tall, range(0))


def layout_plate_code(code: PlateCode, face: Face, rng: Random) -> Line:
    """Wide gaps between the groups, and often a fixed pitch and a short hyphen."""
    pitch = face.get_glyph("H").advance * rng.uniform(1.0, 1.12) if rng.random() < 0.4 else 0.0
    gap_width = CAP_HEIGHT * rng.uniform(0.25, 1.15 if code.text.count(" ") == 1 else 0.6)
    region_scale = rng.uniform(0.65, 0.85)
    has_short_hyphen = rng.random() < 0.5
    glyphs = []
    for index, character in enumerate(code.text):
        glyph = create_space(gap_width) if character == " " else face.get_glyph(character)
        height, width = glyph.mask.shape
        if character == "-":
            mask = cv2.resize(glyph.mask, (5, 4)) if has_short_hyphen else glyph.mask
            glyph = replace(glyph, mask=mask, left=2, top=-(CAP_HEIGHT + len(mask)) // 2, advance=mask.shape[1] + 4)
        elif pitch and character.isalnum():
            width = min(width, round(0.92 * pitch))
            mask = cv2.resize(glyph.mask, (width, height), interpolation=cv2.INTER_AREA)
            glyph = replace(glyph, mask=mask, left=round((pitch - width) / 2), advance=pitch)
        if index in code.region_indices:
            baseline = -CAP_HEIGHT * (1 - region_scale) * (1 if code.region_indices.start else 0.5)
            glyph = scale_glyph(glyph, region_scale, baseline)
        glyphs.append(glyph)
    return layout_glyphs(glyphs, CAP_HEIGHT * rng.uniform(-0.02, 0.12))


def _draw_caption(canvas: Pixels, caption: Pixels, center: tuple[float, float], size: tuple[float, float]) -> None:
    """Draw `caption` at most `size` (width, height) large: dark on a filled area, and bright elsewhere."""
    height = max(3, round(size[1]))
    width = max(3, round(min(size[0], 1.2 * caption.shape[1] * height / len(caption))))
    x = round(center[0] - width / 2)
    y = round(center[1] - height / 2)
    target = canvas[y : y + height, x : x + width]
    target[:] = cv2.absdiff(target, cv2.resize(caption, (width, height), interpolation=cv2.INTER_AREA))


def _draw_gap_marks(plate: TextMask, code: PlateCode, rng: Random) -> None:
    """An emblem, a pair of stickers or a region cell's edge between the groups."""
    _, top, _, bottom = plate.bounds
    center_y = (top + bottom) / 2
    for index, (left, _, right, _) in enumerate(plate.boxes.tolist()):
        if code.text[index] != " ":
            continue
        x = (left + right) / 2
        width = right - left
        mark = sample_option({"emblem": 45, "stickers": 20, "none": 35}, rng)
        if index - 1 in code.region_indices or index + 1 in code.region_indices:
            cv2.line(plate.mask, (round(x), round(top) - 5), (round(x), round(bottom) + 5), 255, rng.randint(1, 2))
        elif mark == "emblem" and width > 0.4 * CAP_HEIGHT:
            size = (width * rng.uniform(0.6, 0.95), CAP_HEIGHT * rng.uniform(0.3, 0.9))
            draw_emblem(plate.mask, (x, center_y + rng.uniform(-4, 2)), size, rng)
        elif mark == "stickers":
            for y in (center_y - 0.27 * CAP_HEIGHT, center_y + 0.27 * CAP_HEIGHT):
                side = min(0.8 * width, CAP_HEIGHT * rng.uniform(0.3, 0.5))
                draw_emblem(plate.mask, (x, y), (side, side), rng)


def _draw_country_band(canvas: Pixels, band: Box, sample_caption: CaptionSampler, rng: Random) -> None:
    """A ring of stars or a flag, above the country's code."""
    left, top, right, bottom = band
    width = right - left
    x = (left + right) / 2
    symbol_y = top + 0.3 * (bottom - top)
    is_filled = rng.random() < 0.7
    if is_filled:
        cv2.rectangle(canvas, (left, top), (right, bottom), rng.randint(90, 245), -1)
    if is_filled and rng.random() < 0.7:
        axes = (round(0.3 * width), round(0.2 * CAP_HEIGHT))
        cv2.ellipse(canvas, (round(x), round(symbol_y)), axes, 0, 0, 360, rng.randint(20, 160), 1)
    else:
        draw_emblem(canvas, (x, symbol_y), (0.8 * width, 0.4 * CAP_HEIGHT), rng)
    size = (0.85 * width, CAP_HEIGHT * rng.uniform(0.22, 0.4))
    _draw_caption(canvas, sample_caption(rng.randint(1, 3)), (x, top + 0.75 * (bottom - top)), size)


def _draw_margin(canvas: Pixels, margin: Box, sample_caption: CaptionSampler, rng: Random) -> None:
    """Above or below a tall plate's code: a state's name or a slogan, at times on a band, and stickers."""
    left, top, right, bottom = margin
    y = (top + bottom) / 2
    if rng.random() < 0.2:
        cv2.rectangle(canvas, (left, top + 2), (right, bottom - 2), rng.randint(60, 240), -1)
    if rng.random() < 0.85:
        size = ((right - left) * rng.uniform(0.45, 0.85), min((bottom - top) * rng.uniform(0.45, 0.85), 13))
        _draw_caption(canvas, sample_caption(18), ((left + right) / 2 + rng.uniform(-6, 6), y), size)
    for x in (left + 0.6 * CAP_HEIGHT, right - 0.6 * CAP_HEIGHT):
        if rng.random() < 0.35:
            draw_emblem(canvas, (x, y), (CAP_HEIGHT * rng.uniform(0.5, 0.9), 0.7 * (bottom - top)), rng)
            if rng.random() < 0.6:
                _draw_caption(canvas, sample_caption(3), (x, y), (0.6 * CAP_HEIGHT, 0.45 * (bottom - top)))


def _draw_background_graphic(plate: TextMask, rng: Random) -> None:
    left, top, right, bottom = plate.bounds
    graphic = np.zeros_like(plate.mask)
    size = (CAP_HEIGHT * rng.uniform(0.6, 3.5), CAP_HEIGHT * rng.uniform(0.8, 1.8))
    draw_emblem(graphic, (rng.uniform(left, right), (top + bottom) / 2), size, rng)
    np.maximum(plate.mask, cv2.convertScaleAbs(cv2.blur(graphic, (3, 3)), alpha=rng.uniform(0.2, 0.55)), out=plate.mask)


def _draw_surroundings(canvas: Pixels, outline: Box, rng: Random) -> None:
    """The plate's border, its holder, and the vehicle's grille and bumper."""
    left, top, right, bottom = outline
    vehicle = np.full_like(canvas, rng.choice((0, 80, 160, 240)))
    for _ in range(rng.choice((0, 2, 5))):
        y = rng.randint(top - CAP_HEIGHT, bottom + CAP_HEIGHT)
        cv2.line(vehicle, (0, y), (canvas.shape[1], y + rng.randint(-20, 20)), rng.randint(0, 255), rng.randint(2, 14))
    holder = rng.choice((0, 0, 3, 6))
    cv2.rectangle(vehicle, (left - holder, top - holder), (right + holder, bottom + holder), rng.randint(150, 255), -1)
    cv2.rectangle(vehicle, (left, top), (right, bottom), 0, -1)
    cv2.rectangle(vehicle, (left, top), (right, bottom), rng.choice((0, 120, 255)), rng.randint(1, 3))
    np.maximum(canvas, vehicle, out=canvas)


def _sample_visible_box(outline: Box, rng: Random) -> Box | None:
    """The code alone, the plate, or the plate with some of the vehicle."""
    extent = sample_option({"code": 15, "plate": 65, "vehicle": 20}, rng)
    if extent == "code":
        return None
    left, top, right, bottom = outline
    if extent == "plate":
        return left + 2, top + 2, right - 2, bottom - 2
    x_margins = [round(CAP_HEIGHT * rng.uniform(0, 1.8)) for _ in range(2)]
    y_margins = [round(CAP_HEIGHT * rng.uniform(0, 0.5)) for _ in range(2)]
    return left - x_margins[0], top - y_margins[0], right + x_margins[1], bottom + y_margins[1]


def build_plate(code: PlateCode, line: Line, sample_caption: CaptionSampler, rng: Random) -> TextMask:
    """A tall plate with captions above and below `line`, or a long one with a country band beside it."""
    plate = build_plain_mask(line, _PADDING)
    canvas = plate.mask
    left, top, right, bottom = map(round, plate.bounds)
    _draw_gap_marks(plate, code, rng)
    margin_range = (0.25, 0.7) if code.is_tall else (0.12, 0.3)
    outer_top = top - round(CAP_HEIGHT * rng.uniform(*margin_range))
    outer_bottom = bottom + round(CAP_HEIGHT * rng.uniform(*margin_range) * rng.choice((0.6, 1)))
    side_margin = round(CAP_HEIGHT * rng.uniform(0.1, 0.4))
    edges = [left - side_margin, right + side_margin]
    for side, probability in enumerate((0.14, 0.05) if code.is_tall else (0.7, 0.2)):
        if rng.random() >= probability:
            continue
        inner_edge = edges[side]
        edges[side] += round(CAP_HEIGHT * rng.uniform(0.5, 0.95)) * (1 if side else -1)
        band_left, band_right = sorted((inner_edge, edges[side]))
        if code.is_tall:
            size = (band_right - band_left, CAP_HEIGHT * rng.uniform(0.4, 1.0))
            draw_emblem(canvas, ((band_left + band_right) / 2, (top + bottom) / 2), size, rng)
        else:
            _draw_country_band(canvas, (band_left, outer_top, band_right, outer_bottom), sample_caption, rng)
    outline = (edges[0], outer_top, edges[1], outer_bottom)
    if code.is_tall:
        if rng.random() < 0.35:
            _draw_background_graphic(plate, rng)
        _draw_margin(canvas, (edges[0], outer_top, edges[1], top), sample_caption, rng)
        if outer_bottom - bottom > 0.3 * CAP_HEIGHT:
            _draw_margin(canvas, (edges[0], bottom, edges[1], outer_bottom), sample_caption, rng)
    for _ in range(rng.choice((0, 0, 2, 2, 4))):  # bolts
        center = (rng.randint(*edges), rng.choice((top - 3, top - 3, bottom + 3, (top + bottom) // 2)))
        cv2.circle(canvas, center, rng.randint(1, 2), rng.randint(60, 220), -1, cv2.LINE_AA)
    _draw_surroundings(canvas, outline, rng)
    if not code.is_tall and rng.random() < 0.3:  # a dealer's name on the holder
        center_y = outer_bottom + 0.16 * CAP_HEIGHT
        _draw_caption(canvas, sample_caption(24), ((left + right) / 2, center_y), (right - left, 0.2 * CAP_HEIGHT))
    return replace(plate, has_neighbors=True, visible_box=_sample_visible_box(outline, rng))
