"""A lexicon for each image, as in the 50-word protocols of SVT and IC03."""

import os
import re
import unicodedata
from pathlib import Path

from rare_ocr.common.errors import DatasetError
from rare_ocr.common.file_io import read_lines
from rare_ocr.datasets.label_lists import LABEL_LINE
from rare_ocr.datasets.records import LabeledCrop


def _normalize_path(path: str | Path) -> str:
    return unicodedata.normalize("NFC", os.path.realpath(path))


class ImageLexicons:
    """Each line has an image path, relative to the file's directory, and its words.

    The words are separated by tabs if there are any, otherwise by spaces, otherwise by commas or semicolons.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._fields: dict[str, str] = {}
        for line in read_lines(path, DatasetError):
            match = LABEL_LINE.fullmatch(line)
            if match and match["label"] and "\0" not in match["path"]:
                image_path = _normalize_path(path.parent / match["path"].replace("\\", "/"))
                self._fields[image_path] = match["label"].strip().strip('"')

    def get_words(self, record: LabeledCrop) -> list[str]:
        field = self._fields.get(_normalize_path(record.name))
        if not field:
            raise DatasetError(f"{self._path} has no word list for {record.name}")
        if "\t" in field:
            return field.split("\t")
        if len(field.split()) > 1:
            return re.split(r"[,;]?\s+", field)
        return re.split("[,;]", field)
