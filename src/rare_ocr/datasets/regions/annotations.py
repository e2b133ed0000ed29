"""What every region file parser returns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from rare_ocr.datasets.records import ILLEGIBLE_LABEL

FILE_NAME_PREFIX = re.compile(r"^((poly_|rect_)?gt|res)_", re.IGNORECASE)
"""What ICDAR and Total-Text put before the image's name, in the name of its region file."""


@dataclass(frozen=True, slots=True)
class Region:
    points: Any = ()
    """As in the file. They are validated when the region is cropped."""
    text: object = None
    error: str | None = None
    """Why the shape cannot be used. The file's other regions are unaffected."""
    index: int = 0
    """The index among the annotation's legible regions."""


@dataclass(frozen=True, slots=True)
class Annotation:
    """The regions of one photo."""

    source: Path
    image: PurePosixPath
    """As the file names it; without a suffix if it comes from the file's own name."""
    regions: list[Region]


def create_annotation(source: Path, image: str | None, regions: Iterable[Region]) -> Annotation:
    """Drop the illegible regions and number the rest. Without `image`, the name of `source` identifies the photo."""
    image = image or FILE_NAME_PREFIX.sub("", source.stem)
    legible_regions = (region for region in regions if str(region.text).strip() != ILLEGIBLE_LABEL)
    indexed_regions = [replace(region, index=index) for index, region in enumerate(legible_regions)]
    return Annotation(source, PurePosixPath(image.replace("\\", "/")), indexed_regions)
