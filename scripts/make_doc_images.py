"""Render the images of the README and the docs with the shipped model. Needs the installed assets and Chromium."""

import os
import shutil
import sys
from pathlib import Path
from random import Random

from PIL import Image, ImageDraw
from playwright.sync_api import expect, sync_playwright

from rare_ocr import Reader, Reading
from rare_ocr.imaging.label_fonts import load_label_font
from rare_ocr.inference.visualization import render_explanation, render_fiducials, render_rectified_image
from rare_ocr.synthesis.contact_sheet import render_contact_sheet
from rare_ocr.synthesis.generator import Generator

REPOSITORY_ROOT = Path(__file__).parent.parent
IMAGE_DIRECTORY = REPOSITORY_ROOT / "docs/images"
COLUMN_WIDTH = 290


def render_overview(readings: list[Reading]) -> Image.Image:
    """A column for each crop: its fiducial points, its rectified image and its text."""
    image = Image.new("RGB", (COLUMN_WIDTH * len(readings), 285), "white")
    for index, reading in enumerate(readings):
        center_x = COLUMN_WIDTH * index + COLUMN_WIDTH // 2
        crop = render_fiducials(reading.trace, reading.trace.source, (270, 150))
        image.paste(crop, (center_x - crop.width // 2, 85 - crop.height // 2))
        rectified = render_rectified_image(reading.trace, reading.trace.source).resize((250, 62))
        image.paste(rectified, (center_x - 125, 172))
        ImageDraw.Draw(image).text((center_x, 260), reading.text, "#1c2330", load_label_font(22), "mm")
    return image


def capture_screenshot() -> None:
    sys.path.insert(0, str(REPOSITORY_ROOT))
    from tests.helpers.serving import start_server

    with start_server() as (_, port), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1160, "height": 655})
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator("#text")).not_to_be_empty()
        page.locator("#characters button").nth(2).hover()
        page.screenshot(path=IMAGE_DIRECTORY / "page.png")


def main() -> None:
    reader = Reader()
    readings = [reader.read(REPOSITORY_ROOT / f"examples/{name}.jpg") for name in ("arch", "seal", "slant", "plate")]
    render_overview(readings).save(IMAGE_DIRECTORY / "straightened.png")
    render_explanation(readings[0]).save(IMAGE_DIRECTORY / "explain.png")
    generator = Generator()
    rng = Random(3)
    samples = [sample for _ in range(60) if (sample := generator.generate_sample(rng)).text.strip()]
    render_contact_sheet(samples).save(IMAGE_DIRECTORY / "sheet.png")
    capture_screenshot()


if __name__ == "__main__":
    main()
