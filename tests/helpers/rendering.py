"""Test images, drawn with the font that Pillow carries, so that no test needs an installed font."""

import io
import math
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont


@cache
def load_font(size=40):
    return ImageFont.load_default(size)


def render_text(text, size=40, ink="black", ground="white", mode="RGB", margin=(10, 8)):
    left, top, right, bottom = load_font(size).getbbox(text)
    picture = Image.new(mode, (right - left + 2 * margin[0], bottom - top + 2 * margin[1]), ground)
    ImageDraw.Draw(picture).text((margin[0] - left, margin[1] - top), text, ink, load_font(size))
    return picture


def compute_character_boxes(text, size=40, margin=(10, 8)):
    """Each character's cell in `render(text)`: from its pen position to the next, over the text's height."""
    left, top, _, bottom = load_font(size).getbbox(text)
    edges = [margin[0] - left + load_font(size).getlength(text[:end]) for end in range(len(text) + 1)]
    return [(edges[i], margin[1], edges[i + 1], margin[1] + bottom - top) for i in range(len(text))]


def render_arc(text, degrees, size=40):
    """Text on a circle: along its top for positive degrees, along its bottom for negative. Also gives its outline."""
    length = load_font(size).getlength(text) * 1.08
    sign, radius = math.copysign(1, degrees), length / math.radians(abs(degrees))
    side = round(2 * (radius + 2 * size))
    picture = Image.new("L", (side, side))

    def compute_position(angle, up=0.0):
        reach = radius + sign * up
        return side / 2 + reach * math.sin(angle), side / 2 - sign * reach * math.cos(angle)

    for index, character in enumerate(text):
        middle = 1.08 * (load_font(size).getlength(text[:index]) + load_font(size).getlength(character) / 2)
        angle = (middle - length / 2) / radius
        tile = Image.new("L", (2 * size, 2 * size))
        ImageDraw.Draw(tile).text((size, size), character, 255, load_font(size), anchor="mm")
        tile = tile.rotate(-sign * math.degrees(angle), Image.Resampling.BICUBIC)
        picture.paste(255, tuple(round(value - size) for value in compute_position(angle)), tile)
    left, top, right, bottom = picture.getbbox()
    angles = np.linspace(-1, 1, 7) * length / 2 / radius
    outline = [compute_position(a, 0.5 * size) for a in angles] + [
        compute_position(a, -0.5 * size) for a in angles[::-1]
    ]
    crop = picture.crop((left - 8, top - 8, right + 8, bottom + 8)).point(lambda value: 255 - value)
    return crop.convert("RGB"), np.array(outline) - (left - 8, top - 8)


def render_stack(text, size=40):
    picture = Image.new("RGB", (size + 8, size * len(text) + 8), "white")
    for index, character in enumerate(text):
        ImageDraw.Draw(picture).text(
            (size / 2 + 4, size * (index + 0.5) + 4), character, "black", load_font(size), "mm"
        )
    return picture


def encode_image(picture, kind="PNG", **options):
    content = io.BytesIO()
    picture.save(content, kind, **options)
    return content.getvalue()


def write_dataset(folder, texts):
    """A labelled set with a tab-separated listing."""
    (folder / "images").mkdir(parents=True)
    for number, text in enumerate(texts):
        render_text(text).save(folder / f"images/{number}.png")
    (folder / "gt.tsv").write_text("".join(f"images/{n}.png\t{text}\n" for n, text in enumerate(texts)), "utf-8")
    return folder
