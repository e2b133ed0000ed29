"""The font for labels in visualizations."""

from contextlib import suppress
from functools import cache

from PIL import ImageFont


@cache
def load_label_font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Load a system font with accented letters, or else Pillow's built-in ASCII font."""
    for name in ("DejaVuSans.ttf", "Arial.ttf", "arial.ttf"):
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)
