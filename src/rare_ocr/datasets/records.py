"""The records of a dataset."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from rare_ocr.common.array_types import Pixels
from rare_ocr.geometry.polygons import RegionLike
from rare_ocr.imaging.cropping import Crop, crop_region, load_crop
from rare_ocr.imaging.loading import load_pixels

MAX_LABEL_LENGTH = 500
ILLEGIBLE_LABEL = "###"

_CONTROL_CHARACTER = re.compile(r"[\0-\x08\x0e-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True, eq=False)
class SourceImage:
    """A photo that consecutive records are cropped from. It hashes by identity, so each load decodes it again."""

    path: Path


ImageSource = Path | bytes | tuple[SourceImage, RegionLike]
"""An image file, an encoded image, or a region of a photo."""


@lru_cache(maxsize=4)
def _load_source_image(photo: SourceImage) -> Pixels:
    return load_pixels(photo.path)


@dataclass(frozen=True, slots=True)
class LabeledCrop:
    name: str
    """The location of the record, for messages."""
    image: ImageSource
    text: str
    is_exact: bool = True
    """The label's case and punctuation can be trusted."""

    def load_crop(self) -> Crop:
        if isinstance(self.image, tuple):
            photo, region = self.image
            return crop_region(_load_source_image(photo), region).detach_source()
        return load_crop(self.image)


@dataclass(frozen=True, slots=True)
class InvalidRecord:
    """A record that cannot be used, and the reason."""

    name: str
    reason: str


DatasetRecord = LabeledCrop | InvalidRecord


def create_record(name: str, image: ImageSource, label: object, *, is_exact: bool = True) -> DatasetRecord:
    """Validate `label`, and normalize it to NFC with single spaces."""
    if label is None:
        return InvalidRecord(name, "no label")
    if not isinstance(label, str):
        return InvalidRecord(
            name, f"the label is stored as {type(label).__name__}, not as text, and may have lost zeros"
        )
    if len(label) > MAX_LABEL_LENGTH:
        return InvalidRecord(name, f"the label is over the limit of {MAX_LABEL_LENGTH} characters")
    if _CONTROL_CHARACTER.search(label):
        return InvalidRecord(name, "the label holds control characters or unpaired surrogates")
    if label.strip() == ILLEGIBLE_LABEL:
        return InvalidRecord(name, "marked as illegible (###)")
    return LabeledCrop(name, image, " ".join(unicodedata.normalize("NFC", label).split()), is_exact)
