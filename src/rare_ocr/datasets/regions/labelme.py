"""LabelMe's JSON, and its variants from AnyLabeling and X-AnyLabeling."""

import json
from pathlib import Path
from typing import Any

from rare_ocr.common.errors import RegionError
from rare_ocr.datasets.regions.annotations import Annotation, Region, create_annotation

_POLYGON_TYPES = ("polygon", "rectangle", "rotation", "oriented_rectangle", "quadrilateral")
_TRANSCRIPTION_KEYS = ("description", "text")
"""Where X-AnyLabeling and AnyLabeling store the text. Their `label` is a class name."""
_X_ANYLABELING_KEYS = frozenset(("kie_linking", "difficult", "attributes"))
_TEXT_CLASS = "text"


def _detect_text_key(shapes: list[dict[str, Any]]) -> str:
    """Return the key that holds the text in this file. In LabelMe itself, `description` is only a note."""
    labels = {str(shape.get("label")) for shape in shapes}
    is_x_anylabeling = any(not _X_ANYLABELING_KEYS.isdisjoint(shape) for shape in shapes)
    for key in _TRANSCRIPTION_KEYS:
        values = [str(shape[key]) for shape in shapes if shape.get(key)]
        if not values:
            continue
        is_mostly_filled = 2 * len(values) > len(shapes)
        has_class_labels = is_x_anylabeling or _TEXT_CLASS in labels or (len(labels) == 1 and len(set(values)) > 1)
        if labels == {_TEXT_CLASS} or (is_mostly_filled and has_class_labels):
            return key
    if is_x_anylabeling and labels == {_TEXT_CLASS}:
        return _TRANSCRIPTION_KEYS[0]  # detection only: no region has a text
    return "label"


def _parse_shape(path: Path, shape: object, text_key: str) -> Region:
    if not isinstance(shape, dict) or "points" not in shape:
        return Region(error=f"{path}: a shape has no points")
    text = shape.get(text_key) or None
    shape_type = shape.get("shape_type") or "polygon"
    if shape_type not in _POLYGON_TYPES:
        return Region(text=text, error=f"{path}: shape_type is {shape_type!r}, not a polygon or a rectangle")
    return Region(shape["points"], text)


def parse_labelme(path: Path, text: str) -> list[Annotation]:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RegionError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(content, dict) or not isinstance(content.get("shapes"), list):
        raise RegionError(f"{path} is not a LabelMe file: it has no list of 'shapes'")
    shapes = content["shapes"]
    text_key = _detect_text_key([shape for shape in shapes if isinstance(shape, dict)])
    image = content.get("imagePath")
    if not image or not isinstance(image, str):
        image = path.stem
    return [create_annotation(path, image, (_parse_shape(path, shape, text_key) for shape in shapes))]
