"""Render the example images with the generator. Needs the installed assets."""

import json
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from rare_ocr.geometry.tps import compute_base_points
from rare_ocr.geometry.transforms import denormalize_points
from rare_ocr.synthesis.generator import Generator
from rare_ocr.synthesis.glyphs import Face
from rare_ocr.synthesis.warp import Warp, WarpParameters

FONT_SCALE = 2.3
REPOSITORY_ROOT = Path(__file__).parent.parent
EXAMPLE_DIRECTORY = REPOSITORY_ROOT / "examples"
WEB_UI_DIRECTORY = REPOSITORY_ROOT / "src/rare_ocr/server/page/examples"


class Example(NamedTuple):
    text: str
    font_name: str
    warp_parameters: WarpParameters
    background_color: tuple[int, int, int]
    text_color: tuple[int, int, int]


EXAMPLES = {
    "arch": Example("RIVERSIDE", "Montserrat-Bold.otf", WarpParameters(arc=2.1), (18, 60, 105), (255, 224, 130)),
    "seal": Example("CERTIFIED", "texgyrebonum-bold.otf", WarpParameters(arc=-1.9), (246, 238, 220), (150, 30, 40)),
    "slant": Example(
        "Bakery", "lobster.otf", WarpParameters(rotation=-0.38, shear=-0.1), (120, 55, 35), (255, 240, 215)
    ),
    "plate": Example(
        "KXT-4821",
        "Roboto-Medium.ttf",
        WarpParameters(rotation=0.2, shear=0.2, perspective=(0.28, 0.0)),
        (245, 205, 50),
        (25, 25, 30),
    ),
    "line": Example(
        "No parking after 6pm",
        "texgyreheros-bold.otf",
        WarpParameters(rotation=-0.04, perspective=(0.1, 0.0)),
        (20, 110, 75),
        (250, 250, 250),
    ),
}
WALL_POSITIONS = {"arch": (30, 25), "slant": (560, 20), "plate": (40, 330), "seal": (480, 300)}


def render_example(generator: Generator, example: Example) -> tuple[np.ndarray, np.ndarray]:
    """The example in color, and its true fiducial points in pixels."""
    face = next(face for face in generator.faces if face.path.name.lower() == example.font_name.lower())
    large_face = Face(face.files, face.family, face.size * FONT_SCALE, face.plainness, face.ink)
    mask = cv2.copyMakeBorder(large_face.shape_text(example.text).mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    warp = Warp(example.warp_parameters, (0, 0, *mask.shape[::-1]))
    base_points = denormalize_points(compute_base_points(20) * (1.04, 1.25), mask.shape[::-1])
    fiducials = warp.transform_points(base_points.astype(np.float32))
    origin = fiducials.min(0) - 8
    width, height = (np.ptp(fiducials, axis=0) + 16).astype(int).tolist()
    mask = warp.transform_image(mask, origin.tolist(), (width, height), cv2.BORDER_CONSTANT)
    rng = np.random.default_rng(len(example.text))
    light = cv2.resize(rng.normal(1, 0.08, (3, 4)), (width, height), interpolation=cv2.INTER_CUBIC)[..., None]
    alpha = cv2.GaussianBlur(mask, (0, 0), 0.8)[..., None] / 255
    colors = np.array(example.background_color) * (1 - alpha) + np.array(example.text_color) * alpha
    image = colors * light + rng.normal(0, 4, (height, width, 1))
    return image.clip(0, 255).astype(np.uint8), fiducials - origin


def main() -> None:
    generator = Generator()
    gradient = np.linspace((196, 188, 176), (150, 142, 132), 900)
    wall = Image.fromarray((np.random.default_rng(0).normal(0, 3, (560, 900, 1)) + gradient).astype(np.uint8))
    index = []
    polygons = {}
    for name, example in EXAMPLES.items():
        image, fiducials = render_example(generator, example)
        for directory in (EXAMPLE_DIRECTORY, WEB_UI_DIRECTORY):
            Image.fromarray(image).save(directory / f"{name}.jpg", quality=85)
        index.append({"file": f"{name}.jpg", "title": f"Example: {name}"})
        if position := WALL_POSITIONS.get(name):
            scale = min(1.0, 390 / image.shape[1], 250 / image.shape[0])
            wall.paste(Image.fromarray(cv2.resize(image, None, fx=scale, fy=scale)), position)
            top, bottom = (fiducials * scale + position).round().astype(int).reshape(2, -1, 2)[:, ::3].tolist()
            polygons[name] = top + bottom[::-1]
    wall.save(WEB_UI_DIRECTORY / "wall.jpg", quality=80)
    index.append({"file": "wall.jpg", "title": "Example: a photo with several signs", "region": polygons["seal"]})
    (WEB_UI_DIRECTORY / "index.json").write_text(json.dumps(index) + "\n")
    labels = (f"{name}.jpg\t{example.text}\n" for name, example in EXAMPLES.items())
    (EXAMPLE_DIRECTORY / "gt.tsv").write_text("".join(labels))


if __name__ == "__main__":
    main()
