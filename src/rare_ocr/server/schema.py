"""The OpenAPI schemas of the responses: the records of `Reading.to_dict`, plus the server's fields."""

from typing import NotRequired

from pydantic import with_config

from rare_ocr.inference.results import FailureRecord, ReadingRecord


@with_config(use_attribute_docstrings=True)
class Record(ReadingRecord):
    """The reading of one crop or region."""

    path: str
    """The uploaded file's name."""


@with_config(use_attribute_docstrings=True)
class Explanation(Record):
    """A reading with its rectification and attention. Points are [x, y] in the input's pixels."""

    fiducials: list[list[float]]
    grid: list[list[list[float]]]
    """The lines of the rectified image's grid."""
    rectified: str
    """A PNG, as a data URL."""
    columns: list[list[float]]
    """The center of each of the encoder's columns."""
    attention: list[list[float]]
    """For each character, its weight on each column."""


class Failure(FailureRecord):
    """An invalid request, image or region."""

    path: NotRequired[str]
