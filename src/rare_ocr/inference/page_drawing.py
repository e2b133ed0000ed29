"""Drawing readings on their photo."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

from rare_ocr.common.array_types import Pixels
from rare_ocr.imaging.label_fonts import load_label_font
from rare_ocr.inference.results import Reading

_CONFIDENT_COLOR = (0, 140, 70)
_LOW_CONFIDENCE_COLOR = (215, 100, 0)
_NO_MATCH_COLOR = (130, 130, 130)
_LOW_CONFIDENCE = 0.5
_LABEL_OPACITY = 215
_MIN_FONT_SIZE = 9
_IMAGE_SIDE_PER_FONT_SIZE = 45
_IMAGE_SIDE_PER_LINE_WIDTH = 450


def render_annotated_image(pixels: Pixels, readings: Sequence[Reading]) -> Image.Image:
    """Outline each reading, with its text above: green, orange at low confidence, or gray without a match."""
    image = Image.fromarray(pixels).convert("RGB")
    draw = ImageDraw.Draw(image, "RGBA")
    line_width = max(1, round(max(image.size) / _IMAGE_SIDE_PER_LINE_WIDTH))
    for reading in readings:
        if reading.polygon:
            outline = [*reading.polygon, reading.polygon[0]]
            draw.line(outline, "white", line_width + 2, joint="curve")
            draw.line(outline, _select_color(reading), line_width, joint="curve")
    for reading in readings:
        _draw_label(draw, reading, image.size)
    return image


def _select_color(reading: Reading) -> tuple[int, int, int]:
    if not reading.text:
        return _NO_MATCH_COLOR
    return _LOW_CONFIDENCE_COLOR if reading.confidence < _LOW_CONFIDENCE else _CONFIDENT_COLOR


def _draw_label(draw: ImageDraw.ImageDraw, reading: Reading, image_size: tuple[int, int]) -> None:
    if not reading.polygon or not reading.text:
        return
    xs, ys = zip(*reading.polygon, strict=True)
    character_width = max(max(xs) - min(xs), max(ys) - min(ys)) / len(reading.text)
    font_size = max(_MIN_FONT_SIZE, round(min(character_width, max(image_size) / _IMAGE_SIDE_PER_FONT_SIZE)))
    font = load_label_font(font_size)
    _, _, width, height = draw.textbbox((0, 0), f" {reading.text} ", font)
    anchor_x, anchor_y = min(reading.polygon, key=lambda point: point[1] + point[0] / 4)
    left = max(0, min(anchor_x, image_size[0] - width))
    top = max(0, anchor_y - height - 2)
    draw.rectangle((left, top, left + width, top + height + 2), (*_select_color(reading), _LABEL_OPACITY))
    draw.text((left, top), f" {reading.text} ", "white", font)
