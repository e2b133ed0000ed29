"""The usual names of the image and label columns, in tables, JSON records and Parquet files."""

import re
from collections.abc import Iterable, Sequence

IMAGE_COLUMNS = ("filename", "imgpath", "imagepath", "filepath", "path", "image", "imagename", "img", "file")
LABEL_COLUMNS = (
    *("text", "words", "transcription", "groundtruth", "gt"),
    *("label", "labels", "word", "sentence", "caption"),
)


def find_column(names: Iterable[str], candidates: Sequence[str]) -> str | None:
    """Return the name that matches the earliest candidate, ignoring case, spaces and punctuation."""
    names_by_key = {re.sub(r"[\W_]", "", name).lower(): name for name in names}
    return next((names_by_key[candidate] for candidate in candidates if candidate in names_by_key), None)
