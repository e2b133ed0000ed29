"""LMDB databases, which hold both images and labels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rare_ocr.common.errors import DatasetError
from rare_ocr.datasets.records import DatasetRecord, InvalidRecord, create_record


def _read_record(transaction: Any, name: str, number: int) -> DatasetRecord:
    image = transaction.get(b"image-%09d" % number)
    label = transaction.get(b"label-%09d" % number)
    if image is None:
        return InvalidRecord(name, "no image")
    if label is None:
        return InvalidRecord(name, "no label")
    try:
        return create_record(name, image, label.decode())
    except UnicodeDecodeError:
        return InvalidRecord(name, "the label is not UTF-8")


def read_lmdb(directory: Path) -> Iterator[DatasetRecord]:
    """Stream a database with the keys `num-samples`, `image-000000001`, `label-000000001` and so on."""
    import lmdb

    try:
        with (
            lmdb.open(str(directory), readonly=True, lock=False, readahead=False) as database,
            database.begin() as transaction,
        ):
            sample_count = transaction.get(b"num-samples", b"").strip()
            if not sample_count.isdigit():
                raise DatasetError(f"{directory} is an LMDB database without the key 'num-samples'")
            for number in range(1, int(sample_count) + 1):
                yield _read_record(transaction, f"{directory}:{number}", number)
    except lmdb.Error as error:
        raise DatasetError(f"{directory} is not a readable LMDB database: {error}") from error
