"""Writing a page as labels that annotation tools open, and that `rare finetune` reads."""

import json
from pathlib import PurePath

from rare_ocr.inference.page import Page

_LABELME_VERSION = "5.5.0"


def format_paddleocr_line(page: Page, image_path: PurePath) -> str:
    """One line of PaddleOCR's `Label.txt`, without its line ending. Readings without a match are omitted."""
    regions = [
        {
            "transcription": reading.text,
            "points": [[round(x), round(y)] for x, y in reading.polygon],
            "difficult": False,
        }
        for reading in page.readings
        if reading.text and reading.polygon
    ]
    return f"{image_path.as_posix()}\t{json.dumps(regions, ensure_ascii=False)}"


def format_labelme(page: Page, image_path: PurePath) -> str:
    """A LabelMe file. `image_path` is relative to that file. Readings without a match are omitted."""
    shapes: list[dict[str, object]] = [
        {"label": reading.text, "points": reading.polygon, "group_id": None, "shape_type": "polygon", "flags": {}}
        for reading in page.readings
        if reading.text and reading.polygon
    ]
    content = {
        "version": _LABELME_VERSION,
        "flags": {},
        "shapes": shapes,
        "imagePath": image_path.as_posix(),
        "imageData": None,
        "imageHeight": page.pixels.shape[0],
        "imageWidth": page.pixels.shape[1],
    }
    return json.dumps(content, ensure_ascii=False, indent=2) + "\n"
