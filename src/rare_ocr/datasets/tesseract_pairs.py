"""Tesseract's layout: `line.png`, `line.bin.png` or `line.nrm.png` next to `line.gt.txt`."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from rare_ocr.common.errors import DatasetError
from rare_ocr.common.file_io import read_text
from rare_ocr.datasets.records import DatasetRecord, InvalidRecord, create_record
from rare_ocr.imaging.loading import IMAGE_SUFFIXES

_INNER_SUFFIX = re.compile(r"\.(gt|bin|nrm|raw)$", re.IGNORECASE)


def is_transcript(path: Path) -> bool:
    return path.name.lower().endswith(".gt.txt")


def _get_pair_name(path: Path) -> str:
    return unicodedata.normalize("NFC", _INNER_SUFFIX.sub("", path.stem))


def read_tesseract_pairs(files: Sequence[Path]) -> Iterator[DatasetRecord]:
    """Pair the files of one directory. A file without its counterpart is an `InvalidRecord`."""
    unpaired_images = {_get_pair_name(path): path for path in files if path.suffix.lower() in IMAGE_SUFFIXES}
    for transcript_path in filter(is_transcript, files):
        image_path = unpaired_images.pop(_get_pair_name(transcript_path), None)
        if image_path is None:
            yield InvalidRecord(str(transcript_path), "image not found")
            continue
        try:
            yield create_record(str(image_path), image_path, read_text(transcript_path, DatasetError))
        except DatasetError as error:
            yield InvalidRecord(str(transcript_path), str(error))
    for image_path in unpaired_images.values():
        yield InvalidRecord(str(image_path), "no label")
