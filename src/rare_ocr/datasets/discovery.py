"""Detecting a dataset's layout from its files."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rare_ocr.common.errors import DatasetError
from rare_ocr.common.file_io import find_files
from rare_ocr.datasets.json_labels import read_json, read_json_lines
from rare_ocr.datasets.label_files import read_label_file
from rare_ocr.datasets.lmdb_databases import read_lmdb
from rare_ocr.datasets.parquet_files import read_parquet
from rare_ocr.datasets.records import DatasetRecord, InvalidRecord, LabeledCrop
from rare_ocr.datasets.region_datasets import read_region_records
from rare_ocr.datasets.regions.formats import RegionFormat, detect_region_format, select_region_files
from rare_ocr.datasets.regions.image_finder import ImageFinder
from rare_ocr.datasets.tesseract_pairs import is_transcript, read_tesseract_pairs

_LABEL_SUFFIXES = (".txt", ".tsv", ".csv", ".json", ".jsonl")
_CONVENTIONAL_STEM = re.compile(r"gt|labels?|metadata|annotations?|rec_gt", re.IGNORECASE)
_PPOCRLABEL_EXPORT = "rec_gt.txt"
"""The crops that PPOCRLabel exports from the regions of its `Label.txt`."""
_PROBE_RECORD_COUNT = 20
_PROBE_LINE_COUNT = 100


def read_dataset(path: Path) -> Iterator[DatasetRecord]:
    """Stream the records of a directory or a label file. A row that cannot be used is an `InvalidRecord`.

    Raises:
        DatasetError: `path` does not exist, holds no dataset, or has an ambiguous layout.
    """
    if not path.exists():
        raise DatasetError(f"{path}: no such file or directory")
    records = _read_tree(path) if path.is_dir() else _read_file(path)
    first_record = next(records, None)
    if first_record is None:
        raise DatasetError(f"{path}: found no labeled images; docs/datasets.md lists the supported layouts")
    return itertools.chain([first_record], records)


def _read_file(path: Path, max_lines: int | None = None) -> Iterator[DatasetRecord]:
    suffix = path.suffix.lower()
    if suffix == ".mdb":
        return read_lmdb(path.parent)
    if suffix == ".parquet":
        return read_parquet(path)
    if not path.is_file():
        raise DatasetError(f"{path} is not a regular file")
    if detect_region_format(path):
        return read_region_records([path], ImageFinder())
    if suffix == ".json":
        return read_json(path)
    if suffix == ".jsonl":
        return read_json_lines(path)
    return read_label_file(path, max_lines)


def _lists_images(path: Path) -> bool:
    try:
        records = itertools.islice(_read_file(path, _PROBE_LINE_COUNT), _PROBE_RECORD_COUNT)
        return any(isinstance(record, LabeledCrop) for record in records)
    except DatasetError:
        return False


def _read_tree(root: Path) -> Iterator[DatasetRecord]:
    """Read `root` and its subdirectories. A label file covers its whole subtree, which is not searched further."""
    image_finder = ImageFinder()
    records, covers_subtree = _read_directory(find_files(root, recursive=False).files, image_finder)
    yield from records
    if covers_subtree:
        return
    listing = find_files(root)
    covered_directories: set[Path] = set()
    for directory, files in itertools.groupby(listing.files, lambda path: path.parent):
        if directory == root or not covered_directories.isdisjoint(directory.parents):
            continue
        records, covers_subtree = _read_directory(list(files), image_finder)
        yield from records
        if covers_subtree:
            covered_directories.add(directory)
    for directory, error in listing.errors.items():
        yield InvalidRecord(str(directory), f"the directory cannot be listed: {error.strerror}")


def _read_directory(files: Sequence[Path], image_finder: ImageFinder) -> tuple[Iterator[DatasetRecord], bool]:
    """Return the records of one directory's files, and whether they cover its subdirectories."""
    if any(path.name == "data.mdb" for path in files):
        return read_lmdb(files[0].parent), False
    if any(map(is_transcript, files)):
        return read_tesseract_pairs(files), False
    text_files = [path for path in files if path.suffix.lower() in _LABEL_SUFFIXES]
    region_files = select_region_files(text_files)
    other_files = [path for path in text_files if path not in region_files]
    if label_file := _select_label_file(other_files, has_region_files=bool(region_files)):
        return _read_file(label_file), True
    if region_files:
        return read_region_records(list(region_files), image_finder), RegionFormat.PADDLEOCR in region_files.values()
    parquet_files = [path for path in files if path.suffix.lower() == ".parquet"]
    return itertools.chain.from_iterable(map(read_parquet, parquet_files)), False


def _select_label_file(files: Sequence[Path], *, has_region_files: bool) -> Path | None:
    """Only a conventionally named file that lists images takes precedence over region files."""
    conventional_files = [path for path in files if _CONVENTIONAL_STEM.fullmatch(path.stem)]
    if has_region_files:
        candidates = [path for path in conventional_files if path.name != _PPOCRLABEL_EXPORT and _lists_images(path)]
    elif len(conventional_files) == 1:
        candidates = conventional_files
    else:
        candidates = list(filter(_lists_images, files)) or conventional_files
    if len(candidates) > 1:
        names = ", ".join(path.name for path in candidates[:5])
        raise DatasetError(f"{candidates[0].parent} has several label files ({names}); name one")
    return candidates[0] if candidates else None
