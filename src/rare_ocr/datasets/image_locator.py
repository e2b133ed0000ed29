"""Resolving the image paths of a label file."""

import os
import re
import unicodedata
from pathlib import Path

from rare_ocr.datasets.records import DatasetRecord, InvalidRecord, create_record


class ImageLocator:
    """Finds images in the label file's directory, or in the directories where the usual layouts keep them."""

    def __init__(self, label_path: Path) -> None:
        self._label_path = label_path
        directory = label_path.absolute().parent
        self._roots = [
            label_path.parent,
            directory / "images",
            directory / "imgs",
            directory / label_path.stem,
            directory.parent,
            directory.parent.parent,
        ]
        self._roots += [directory / part for part in re.split(r"[\W_]", label_path.stem) if part]

    def create_invalid_record(self, row_number: int, reason: str) -> InvalidRecord:
        return InvalidRecord(f"{self._label_path}:{row_number}", reason)

    def locate_record(self, row_number: int, path: object, label: object, *, is_exact: bool = True) -> DatasetRecord:
        """Create the record of a row whose image is at `path`, in composed or decomposed Unicode."""
        if not isinstance(path, str) or not path.strip():
            return self.create_invalid_record(row_number, "no image path")
        posix_path = path.strip().replace("\\", "/")
        spellings = [posix_path]
        if not posix_path.isascii():
            spellings += [unicodedata.normalize("NFC", posix_path), unicodedata.normalize("NFD", posix_path)]
        for root in self._roots:
            for spelling in spellings:
                image_path = root / spelling
                if not os.path.isfile(image_path):
                    continue
                if not os.path.isabs(spelling):
                    # The first match fixes the root, so that a file in another root cannot replace a missing image.
                    self._roots = [root]
                return create_record(str(image_path), image_path, label, is_exact=is_exact)
        return self.create_invalid_record(row_number, f"image not found: {posix_path}")
