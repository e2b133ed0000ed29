"""Render the example of a whole photo, and its annotated copy. Needs the extra `detect`."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from rare_ocr import Reader

REPOSITORY_ROOT = Path(__file__).parent.parent
IMAGE_DIRECTORY = REPOSITORY_ROOT / "docs/images"


def paste_sign(photo: Image.Image, name: str, center: tuple[int, int], width: int, padding: int) -> None:
    """Paste an example crop, with its border color extended by `padding`, in a frame."""
    with Image.open(REPOSITORY_ROOT / f"examples/{name}.jpg") as crop:
        pixels = np.array(crop.resize((width, width * crop.height // crop.width), Image.Resampling.LANCZOS))
    color = np.median(pixels, axis=(0, 1)).tolist()
    sign = Image.fromarray(cv2.copyMakeBorder(pixels, *[padding] * 4, cv2.BORDER_CONSTANT, value=color))
    ImageDraw.Draw(sign).rectangle((0, 0, sign.width - 1, sign.height - 1), outline="#2b2b2b", width=3)
    photo.paste(sign, (center[0] - sign.width // 2, center[1] - sign.height // 2))


def render_street() -> Image.Image:
    photo = Image.new("RGB", (900, 600), "#c9b9a3")
    draw = ImageDraw.Draw(photo)
    for y in range(0, 520, 26):
        draw.line((0, y, 900, y), "#bba990", 2)
    draw.rectangle((0, 520, 900, 600), "#55565a")
    draw.rectangle((70, 300, 270, 520), "#8fb2c4", "#3a2a20", 8)
    draw.rectangle((295, 300, 410, 520), "#5b3a28", "#3a2a20", 8)
    draw.rounded_rectangle((580, 310, 800, 440), 40, "#a3262a")
    draw.rounded_rectangle((602, 326, 778, 392), 22, "#2d3e4a")
    for left in (560, 770):
        draw.rounded_rectangle((left, 500, left + 50, 570), 10, "#1b1b1b")
    draw.rounded_rectangle((540, 400, 840, 535), 26, "#b52b30")
    for x in (575, 805):
        draw.circle((x, 440), 17, "#fff4cf")
    paste_sign(photo, "arch", (240, 140), 320, 16)
    paste_sign(photo, "slant", (660, 100), 170, 12)
    paste_sign(photo, "line", (670, 245), 290, 10)
    paste_sign(photo, "plate", (690, 480), 130, 6)
    noise = np.random.default_rng(0).normal(0, 2, (photo.height, photo.width, 1))
    return Image.fromarray((np.array(photo) + noise).clip(0, 255).astype(np.uint8))


def main() -> None:
    render_street().save(IMAGE_DIRECTORY / "street.jpg", quality=85)
    page = Reader().detect_and_read(IMAGE_DIRECTORY / "street.jpg")
    page.draw().save(IMAGE_DIRECTORY / "street-annotated.jpg", quality=85)
    print(page.text)


if __name__ == "__main__":
    main()
