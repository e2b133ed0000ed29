"""Rendered receipts and screenshots of small print, each with its text in reading order. Needs the DejaVu fonts."""

import io
import random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from shared import list_english_words

SCREEN_SIZES = [(1280, 720), (1920, 1080), (750, 1334), (1440, 900)]


class Document(NamedTuple):
    content: bytes
    """An image file."""
    text: str


def render_receipt(seed):
    """A receipt of 25 to 40 rows on a table, tilted by up to 12 degrees, with blur, noise and JPEG compression."""
    rng = random.Random(seed)
    words = [word for word in list_english_words(3000) if 3 < len(word) < 9]
    size = rng.randint(14, 20)
    font = ImageFont.truetype(rng.choice(["DejaVuSansMono.ttf", "DejaVuSans.ttf"]), size)
    rows = [(" ".join(rng.sample(words, 2)).upper(), ""), (f"Invoice {rng.randrange(10**7)}", "2027-01-09")]
    for _ in range(rng.randint(23, 38)):
        name = " ".join(rng.sample(words, rng.randint(1, 3)))
        rows.append((rng.choice([str.upper, str.title])(name), f"{rng.uniform(1, 200):.2f}"))
    paper = Image.new("L", (27 * size, round(1.45 * size * (len(rows) + 2))), 240)
    draw = ImageDraw.Draw(paper)
    for index, (name, value) in enumerate(rows):
        y = 1.45 * size * (index + 1)
        draw.text((size, y), name, 40, font)
        draw.text((paper.width - size, y), value, 40, font, "ra")
    photo = paper.rotate(rng.uniform(-12, 12), Image.Resampling.BICUBIC, expand=True, fillcolor=110)
    pixels = np.pad(photo.filter(ImageFilter.GaussianBlur(0.6)), 80, constant_values=110)
    pixels = pixels + np.random.default_rng(seed).normal(0, 4, pixels.shape)
    content = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(content, "JPEG", quality=80)
    return Document(content.getvalue(), "\n".join(" ".join(row).strip() for row in rows))


def render_screenshot(seed):
    """A heading, a paragraph, a table and a status bar, in a font of 11 to 14 pixels, on light or dark."""
    rng = random.Random(seed)
    words = list_english_words(3000)
    width, height = SCREEN_SIZES[seed % len(SCREEN_SIZES)]
    size = rng.randint(11, 14)
    font = ImageFont.truetype(rng.choice(["DejaVuSans.ttf", "DejaVuSerif.ttf"]), size)
    text_color, background_color = rng.choice([("#222", "white"), ("#ddd", "#202428")])
    screen = Image.new("RGB", (width, height), background_color)
    draw = ImageDraw.Draw(screen)
    texts = []

    def draw_words(x, y, word_count, text_font=font):
        texts.append(" ".join(rng.sample(words, word_count)).capitalize())
        draw.text((x, y), texts[-1], text_color, text_font)

    draw_words(40, 30, 3, font.font_variant(size=32))
    for row in range(8):
        draw_words(40, 100 + 1.5 * size * row, rng.randint(6, 11))
    for row in range(10):
        y = 320 + 2.2 * size * row
        draw.line((40, y - 0.5 * size, width - 40, y - 0.5 * size), "#888")
        for column in range(3):
            draw_words(40 + column * (width - 80) / 3, y, rng.randint(1, 2))
    draw_words(width - 240, height - 24, 2)
    content = io.BytesIO()
    screen.save(content, "PNG")
    return Document(content.getvalue(), " ".join(texts))
