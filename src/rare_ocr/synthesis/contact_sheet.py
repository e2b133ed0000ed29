"""An overview image of samples."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

from rare_ocr.geometry.transforms import denormalize_points
from rare_ocr.imaging.label_fonts import load_label_font
from rare_ocr.synthesis.sample import Sample

_SHEET_WIDTH = 1400
_CROP_HEIGHT = 48
_ROW_PITCH = _CROP_HEIGHT + 28
_MARGIN = 8


def render_contact_sheet(samples: Sequence[Sample]) -> Image.Image:
    """The crops in rows, with their labels and their true fiducial points."""
    sheet = Image.new("RGB", (_SHEET_WIDTH, (len(samples) + 1) * _ROW_PITCH), "white")
    drawing = ImageDraw.Draw(sheet)
    font = load_label_font(13)
    x = y = _MARGIN
    for sample in samples:
        width = min(max(1, _CROP_HEIGHT * sample.pixels.shape[1] // len(sample.pixels)), _SHEET_WIDTH - 2 * _MARGIN)
        cell_width = max(width, round(font.getlength(sample.text))) + 2 * _MARGIN
        if x + cell_width > _SHEET_WIDTH and x > _MARGIN:
            x = _MARGIN
            y += _ROW_PITCH
        sheet.paste(Image.fromarray(sample.pixels).resize((width, _CROP_HEIGHT)), (x, y))
        drawing.text((x, y + _CROP_HEIGHT + 5), sample.text, "black", font)
        if sample.fiducials is not None:
            for point_x, point_y in denormalize_points(sample.fiducials, (width, _CROP_HEIGHT)).tolist():
                drawing.circle((x + point_x, y + point_y), 1, "lime")
        x += cell_width
    return sheet.crop((0, 0, _SHEET_WIDTH, y + _ROW_PITCH))
