"""Real crops, decoded once into a memory-mapped Arrow file, so that a dataset of any size needs little memory."""

import hashlib
import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
from pyarrow import ipc

from rare_ocr.common.array_types import FloatArray
from rare_ocr.common.errors import DatasetError, ImageError, RegionError
from rare_ocr.common.file_io import open_atomic_path
from rare_ocr.datasets import InvalidRecord, LabeledCrop, read_dataset
from rare_ocr.model.charset import Charset, is_right_to_left
from rare_ocr.synthesis.sample import Sample
from rare_ocr.training.recipe import RealDatasetConfig

log = logging.getLogger(__name__)

_SCHEMA = pyarrow.schema(
    {
        "pixels": pyarrow.binary(),
        "height": pyarrow.int32(),
        "width": pyarrow.int32(),
        "text": pyarrow.string(),
        "cased": pyarrow.bool_(),
        "punctuated": pyarrow.bool_(),
    }
)
_ROWS_PER_RECORD_BATCH = 2048
_MAX_PHRASE_ROWS = 100_000

_MIN_HORIZONTAL_ASPECT = 0.7
"""A narrower crop of three or more characters holds vertical text."""

_MIN_JOINABLE_HEIGHT = 22
_MAX_JOINABLE_ASPECT = 5
_JOINABLE_CHARACTER_ASPECTS = (0.5, 1.1)
"""Outside this range of aspect ratio per character, a word is probably slanted, curved or loosely cropped."""


def _is_joinable(height: int, width: int, text: str, *, cased: bool, punctuated: bool) -> bool:
    if not (cased and punctuated and text.isalnum() and len(text) > 2 and height >= _MIN_JOINABLE_HEIGHT):
        return False
    min_aspect, max_aspect = (len(text) * aspect for aspect in _JOINABLE_CHARACTER_ASPECTS)
    return min_aspect < width / height < min(max_aspect, _MAX_JOINABLE_ASPECT)


class CropStore:
    """Random access to samples on disk. It pickles as its path."""

    def __init__(self, path: Path, repeat: int = 1) -> None:
        self.repeat = repeat
        self._path = path
        self._table = ipc.open_file(pyarrow.memory_map(str(path))).read_all()
        self._columns = self._table.columns

    @staticmethod
    def write_samples(path: Path, samples: Iterable[Sample]) -> None:
        rows = (
            (sample.pixels.tobytes(), *sample.pixels.shape, sample.text, sample.cased, sample.punctuated)
            for sample in samples
        )
        with open_atomic_path(path) as temporary_path, ipc.new_file(str(temporary_path), _SCHEMA) as file:
            for chunk in itertools.batched(rows, _ROWS_PER_RECORD_BATCH, strict=False):
                columns = [list(column) for column in zip(*chunk, strict=True)]
                file.write_batch(pyarrow.record_batch(columns, schema=_SCHEMA))

    def __reduce__(self) -> tuple[Any, ...]:
        return CropStore, (self._path, self.repeat)

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, index: int) -> Sample:
        pixels, height, width, text, cased, punctuated = (column[index].as_py() for column in self._columns)
        return Sample(np.frombuffer(pixels, np.uint8).reshape(height, width), text, cased=cased, punctuated=punctuated)

    def get_aspect_ratios(self) -> FloatArray:
        return self._table["width"].to_numpy() / self._table["height"].to_numpy()

    def find_joinable_words(self) -> list[int]:
        """Return the indices of horizontal, legible words with exact labels, which can be joined into lines."""
        batches = self._table.drop_columns("pixels").to_batches()
        rows = (row for batch in batches for row in batch.to_pylist())
        return [index for index, row in enumerate(rows) if _is_joinable(**row)]

    def list_phrases(self) -> list[str]:
        """Return the labels of several words, which the generator mixes into its lines."""
        return [text for text in self._table["text"][:_MAX_PHRASE_ROWS].to_pylist() if " " in text.strip()]


def convert_to_sample(
    record: LabeledCrop | InvalidRecord, charset: Charset, *, cased: bool = True, punctuated: bool = True
) -> Sample | InvalidRecord:
    """Decode a record, or return the reason why it cannot be trained on."""
    if isinstance(record, InvalidRecord):
        return record
    if not record.text:  # more often an unlabeled crop than a blank one
        return InvalidRecord(record.name, "the label is empty")
    if is_right_to_left(record.text):
        return InvalidRecord(record.name, "right-to-left text is not supported")
    text = charset.map_to_charset(record.text)
    if text is None:
        return InvalidRecord(record.name, "the label has characters outside the charset")
    try:
        gray = record.load_crop().gray
    except (ImageError, RegionError) as error:
        return InvalidRecord(record.name, str(error))
    height, width = gray.shape
    if len(text) > 2 and width < _MIN_HORIZONTAL_ASPECT * height:
        return InvalidRecord(record.name, "the text is vertical; rotate the crop")
    is_punctuated = (punctuated and record.is_exact) or not text.isalnum()
    return Sample(gray, text, cased=cased and record.is_exact, punctuated=is_punctuated)


def log_invalid_records(dataset_name: str, records: list[InvalidRecord], max_listed_count: int = 5) -> None:
    if not records:
        return
    reason_counts = Counter(record.reason.split(":")[0] for record in records)
    summary = "; ".join(f"{count} × {reason}" for reason, count in reason_counts.most_common())
    log.warning("%s: skipped %d rows (%s)", dataset_name, len(records), summary)
    for record in records[:max_listed_count]:
        log.warning("  %s: %s", record.name, record.reason)


def _compute_fingerprint(config: RealDatasetConfig, charset: Charset) -> str:
    """Hash everything that the store depends on. An image file counts by its modification time."""
    digest = hashlib.sha256(repr((config.cased, config.punctuated, charset.characters)).encode())
    for record in read_dataset(config.path):
        image = getattr(record, "image", None)
        image_state: object = None
        if isinstance(image, Path):
            image_state = image.stat().st_mtime_ns
        elif isinstance(image, tuple):
            image_state = image[1]  # the region
        digest.update(repr((record.name, getattr(record, "text", None), image_state)).encode())
        if isinstance(image, bytes):
            digest.update(image)
    return digest.hexdigest()[:16]


def open_crop_store(config: RealDatasetConfig, charset: Charset, cache_directory: Path) -> CropStore:
    """Open the dataset's store in `cache_directory`, after writing it if it is missing or stale."""
    path = cache_directory / f"{config.path.stem}-{_compute_fingerprint(config, charset)}.arrow"
    invalid_records: list[InvalidRecord] = []

    def generate_samples() -> Iterator[Sample]:
        for record in read_dataset(config.path):
            sample = convert_to_sample(record, charset, cased=config.cased, punctuated=config.punctuated)
            if isinstance(sample, InvalidRecord):
                invalid_records.append(sample)
            else:
                yield sample

    if not path.exists():
        CropStore.write_samples(path, generate_samples())
        log_invalid_records(str(config.path), invalid_records)
        if invalid_records:
            lines = [f"{record.name}\t{record.reason}\n" for record in invalid_records]
            path.with_suffix(".left-out.txt").write_text("".join(lines), "utf-8")
    store = CropStore(path, config.repeat)
    if not len(store):
        raise DatasetError(f"data.real: {config.path} has no usable sample")
    return store
