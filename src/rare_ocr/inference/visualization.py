"""A visualization of one reading: fiducial points and grid, the rectified crop, attention and confidences."""

import io
from typing import NamedTuple, Protocol

import cv2
import numpy as np
from PIL import Image, ImageDraw

from rare_ocr.common.array_types import Pixels, Points
from rare_ocr.common.errors import RareError
from rare_ocr.geometry import tps
from rare_ocr.geometry.polygons import is_valid_region
from rare_ocr.imaging.cropping import rectify_region
from rare_ocr.imaging.label_fonts import load_label_font
from rare_ocr.imaging.loading import load_pixels
from rare_ocr.inference.trace import DecodingTrace

_TEXT_COLOR = "#1c2330"
_CAPTION_COLOR = "#667085"
_HIGHLIGHT_COLOR = "#ff3d71"
_GRID_COLOR = (0, 229, 255, 170)
_MIN_ATTENTION_COLOR = (241, 244, 249)
_MAX_ATTENTION_COLOR = (37, 99, 235)
_LOW_CONFIDENCE = 0.8

# The layout, in pixels.
_PADDING = 24
_PANEL_TOP = _PADDING + 82
_INPUT_PANEL_SIZE = (440, 330)
_CHARACTER_LABEL_WIDTH = 28
_CONFIDENCE_LABEL_WIDTH = 56
_OUTPUT_PANEL_LEFT = 2 * _PADDING + _INPUT_PANEL_SIZE[0] + _CHARACTER_LABEL_WIDTH
_OUTPUT_WIDTH_RANGE = (440, 1400)
_OUTPUT_WIDTH_PER_CHARACTER = 14
_RECTIFIED_HEIGHT_RANGE = (24, 150)
_PANEL_GAP = 34
_CAPTION_OFFSET = 20
_CAPTION_FONT_SIZE = 13
_MAX_LARGE_TITLE_LENGTH = 44
_MAX_LARGE_ROW_COUNT = 24

_RECTIFIED_HEIGHT = 96
_SUPERSAMPLING = 3
_POINT_RADIUS = 4.5
_INPUT_MARGIN_FRACTION = 0.03
_HORIZONTAL_LINE_COUNT = 4
_POINTS_PER_HORIZONTAL_LINE = 33
_POINTS_PER_VERTICAL_LINE = 5


class _RowStyle(NamedTuple):
    height: int
    character_font_size: int
    confidence_font_size: int


_LARGE_ROWS = _RowStyle(height=22, character_font_size=16, confidence_font_size=13)
_SMALL_ROWS = _RowStyle(height=13, character_font_size=10, confidence_font_size=10)


class TracedReading(Protocol):
    """The fields of a `Reading` that its explanation shows. `results` imports this module, so it cannot be imported."""

    @property
    def text(self) -> str | None: ...
    @property
    def confidence(self) -> float: ...
    @property
    def angle(self) -> int: ...
    @property
    def unconstrained(self) -> str | None: ...
    @property
    def trace(self) -> DecodingTrace | None: ...


def compute_grid_lines(trace: DecodingTrace) -> list[Points]:
    """The rectified image's grid, as polylines in the input's pixels."""
    horizontal_lines = [
        np.linspace((-1, y), (1, y), _POINTS_PER_HORIZONTAL_LINE) for y in np.linspace(-1, 1, _HORIZONTAL_LINE_COUNT)
    ]
    vertical_lines = [
        np.linspace((x, -1), (x, 1), _POINTS_PER_VERTICAL_LINE) for x in np.linspace(-1, 1, len(trace.fiducials) // 2)
    ]
    return [trace.map_to_input(line) for line in horizontal_lines + vertical_lines]


def compute_fiducial_points(trace: DecodingTrace) -> Points:
    return trace.transform.map_to_input(trace.fiducials)


def render_rectified_image(trace: DecodingTrace, pixels: Pixels) -> Image.Image:
    """The rectifier's output, in color and at the text's aspect ratio. `pixels` are those of `trace.source`."""
    control_points = _map_to_source(trace, pixels, compute_fiducial_points(trace))
    if not is_valid_region(control_points):
        return Image.new("RGB", (96, 32), "white")
    return Image.fromarray(rectify_region(pixels, control_points, _RECTIFIED_HEIGHT)).convert("RGB")


def render_fiducials(trace: DecodingTrace, pixels: Pixels, max_size: tuple[int, int]) -> Image.Image:
    """The input around the text, with the grid and the fiducial points. `pixels` are those of `trace.source`."""
    fiducials = _map_to_source(trace, pixels, compute_fiducial_points(trace))
    crop_outline = _map_to_source(trace, pixels, trace.transform.map_to_input(tps.compute_base_points(8)))
    visible_points = np.vstack([fiducials, crop_outline])
    margin = _INPUT_MARGIN_FRACTION * np.ptp(visible_points, axis=0).max()
    origin = visible_points.min(0) - margin
    extent = np.ptp(visible_points, axis=0) + 2 * margin
    scale = float(min(max_size / extent)) * _SUPERSAMPLING
    size = np.maximum(extent * scale, _SUPERSAMPLING).astype(int).tolist()

    factor = max(1, int(1 / scale))
    source = Image.fromarray(pixels).reduce(factor).convert("RGB")
    window = (np.concatenate([origin, origin + extent]) / factor).tolist()
    image = source.transform(size, Image.Transform.EXTENT, window, Image.Resampling.BICUBIC, fillcolor="white")

    draw = ImageDraw.Draw(image, "RGBA")
    for line in compute_grid_lines(trace):
        line_points = (_map_to_source(trace, pixels, line) - origin) * scale
        draw.line(line_points.ravel().tolist(), _GRID_COLOR, _SUPERSAMPLING)
    for point in ((fiducials - origin) * scale).tolist():
        draw.circle(point, _POINT_RADIUS * _SUPERSAMPLING, _HIGHLIGHT_COLOR, "white", _SUPERSAMPLING)
    return image.reduce(_SUPERSAMPLING)


def render_explanation(reading: TracedReading) -> Image.Image:
    """The image that `rare explain` writes and a notebook displays."""
    trace = reading.trace
    if trace is None or trace.source is None:
        raise RareError("this reading has no pixels to show; read the crop with Reader.read")
    pixels = load_pixels(trace.source)
    character_count = len(reading.text or "")
    row_style = _LARGE_ROWS if character_count <= _MAX_LARGE_ROW_COUNT else _SMALL_ROWS
    input_image = render_fiducials(trace, pixels, _INPUT_PANEL_SIZE)
    rectified_image = render_rectified_image(trace, pixels)
    width = int(np.clip(_OUTPUT_WIDTH_PER_CHARACTER * character_count, *_OUTPUT_WIDTH_RANGE))
    height = int(np.clip(round(width * rectified_image.height / rectified_image.width), *_RECTIFIED_HEIGHT_RANGE))
    rectified_image = rectified_image.resize((width, height), Image.Resampling.BICUBIC)

    attention_top = _PANEL_TOP + height + _PANEL_GAP
    right = _OUTPUT_PANEL_LEFT + width + _CONFIDENCE_LABEL_WIDTH
    bottom = max(_PANEL_TOP + input_image.height, attention_top + row_style.height * character_count)
    canvas = Image.new("RGB", (right + _PADDING, bottom + _PADDING), "white")
    _draw_header(canvas, reading)
    _paste_panel(canvas, input_image, (_PADDING, _PANEL_TOP), "Input, with fiducial points and grid")
    _paste_panel(canvas, rectified_image, (_OUTPUT_PANEL_LEFT, _PANEL_TOP), "Rectified")
    if reading.text:
        heatmap = _render_attention(trace, width, row_style.height)
        caption = "Attention and confidence for each character"
        _paste_panel(canvas, heatmap, (_OUTPUT_PANEL_LEFT, attention_top), caption)
        _draw_row_labels(canvas, trace, attention_top, row_style)
    return canvas


def encode_png(image: Image.Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "PNG", compress_level=3)
    return content.getvalue()


def _map_to_source(trace: DecodingTrace, pixels: Pixels, points: Points) -> Points:
    """From the input's pixel coordinates to those of `pixels`, which may be a snapshot of a part of it."""
    box = trace.transform.source_box
    if box is None:
        return points
    return (points - (box.left, box.top)) * (pixels.shape[1] / box.width, pixels.shape[0] / box.height)


def _render_attention(trace: DecodingTrace, width: int, row_height: int) -> Image.Image:
    """A heatmap with one row for each character."""
    weights = trace.attention_weights[trace.get_step_indices()]
    intensity = cv2.resize(weights / weights.max(axis=1, keepdims=True), (width, len(weights)))[..., None]
    colors = np.array(_MIN_ATTENTION_COLOR) * (1 - intensity) + np.array(_MAX_ATTENTION_COLOR) * intensity
    heatmap = colors.astype(np.uint8).repeat(row_height, axis=0)
    heatmap[row_height - 1 :: row_height] = 255
    return Image.fromarray(heatmap)


def _draw_header(canvas: Image.Image, reading: TracedReading) -> None:
    title = "no match" if reading.text is None else reading.text or "no text"
    details = [f"confidence {reading.confidence:.2f}"]
    if reading.angle:
        details.append(f"rotated by {reading.angle} degrees")
    if reading.unconstrained not in (None, reading.text):
        details.append(f"unconstrained: {reading.unconstrained}")
    title_font = load_label_font(28 if len(title) <= _MAX_LARGE_TITLE_LENGTH else 16)
    draw = ImageDraw.Draw(canvas)
    draw.text((_PADDING, _PADDING - 6), title, _TEXT_COLOR, title_font)
    draw.text((_PADDING, _PADDING + 32), "   ".join(details), _TEXT_COLOR, load_label_font(_CAPTION_FONT_SIZE))


def _paste_panel(canvas: Image.Image, panel: Image.Image, origin: tuple[int, int], caption: str) -> None:
    left, top = origin
    font = load_label_font(_CAPTION_FONT_SIZE)
    ImageDraw.Draw(canvas).text((left, top - _CAPTION_OFFSET), caption, _CAPTION_COLOR, font)
    canvas.paste(panel, origin)


def _draw_row_labels(canvas: Image.Image, trace: DecodingTrace, top: int, style: _RowStyle) -> None:
    """Draw each character to the left of its heatmap row, and its confidence to the right."""
    draw = ImageDraw.Draw(canvas)
    character_font = load_label_font(style.character_font_size)
    confidence_font = load_label_font(style.confidence_font_size)
    for index, (character, confidence) in enumerate(zip(trace.text, trace.compute_confidences(), strict=True)):
        y = top + style.height * index + style.height // 2
        color = _CAPTION_COLOR if confidence >= _LOW_CONFIDENCE else _HIGHLIGHT_COLOR
        draw.text((_OUTPUT_PANEL_LEFT - _CHARACTER_LABEL_WIDTH // 2, y), character, _TEXT_COLOR, character_font, "mm")
        draw.text((canvas.width - _PADDING, y), f"{confidence:.2f}", color, confidence_font, "rm")
