"""Parquet files, which hold both images and labels."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rare_ocr.common.errors import DatasetError
from rare_ocr.datasets.columns import IMAGE_COLUMNS, LABEL_COLUMNS, find_column
from rare_ocr.datasets.image_locator import ImageLocator
from rare_ocr.datasets.records import DatasetRecord, create_record

_EXACT_COLUMN = "exact_label"
_BATCH_SIZE = 256
_BUFFER_BYTES = 1 << 20


def _get_class_names(schema: Any, column: str) -> dict[int, object] | None:
    """Return the name of each class index, if Hugging Face's metadata declares `column` a `ClassLabel`."""
    try:
        feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"][column]
        return dict(enumerate(feature["names"])) if feature["_type"] == "ClassLabel" else None
    except KeyError, TypeError, ValueError:
        return None


def _read_records(path: Path, file: Any) -> Iterator[DatasetRecord]:
    names = file.schema_arrow.names
    image_column = find_column(names, ("image", "img", "bytes", *IMAGE_COLUMNS))
    label_column = find_column(names, LABEL_COLUMNS)
    if not image_column or not label_column:
        raise DatasetError(f"{path} needs columns such as 'image' and 'text', but has {', '.join(names)}")
    columns = [name for name in (image_column, label_column, _EXACT_COLUMN) if name in names]
    class_names = _get_class_names(file.schema_arrow, label_column)
    locator = ImageLocator(path)
    batches = file.iter_batches(_BATCH_SIZE, columns=columns, use_threads=False)
    for row_number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
        image = row[image_column]
        if isinstance(image, dict):
            image = image.get("bytes") or image.get("path")
        label = row[label_column]
        if class_names is not None and isinstance(label, int):
            label = class_names.get(label)
        is_exact = row.get(_EXACT_COLUMN) is not False
        if isinstance(image, bytes):
            yield create_record(f"{path}:{row_number}", image, label, is_exact=is_exact)
        else:
            yield locator.locate_record(row_number, image, label, is_exact=is_exact)


def read_parquet(path: Path) -> Iterator[DatasetRecord]:
    """Stream a file whose images are bytes, paths, or Hugging Face's {bytes, path}."""
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path, buffer_size=_BUFFER_BYTES) as file:
            yield from _read_records(path, file)
    except (OSError, UnicodeDecodeError, pyarrow.ArrowException) as error:
        raise DatasetError(f"{path} is not a readable Parquet file: {error}") from error
