"""The result of reading a whole photo."""

from dataclasses import dataclass, field
from typing import Any, TypedDict

from PIL import Image

from rare_ocr.common.array_types import Pixels
from rare_ocr.inference.page_drawing import render_annotated_image
from rare_ocr.inference.results import Reading
from rare_ocr.inference.visualization import encode_png
from rare_ocr.inference.words import build_word_record

_NOTEBOOK_SIZE = (1600, 1600)


class PageRecord(TypedDict):
    """The text of a photo."""

    text: str
    width: int
    height: int
    readings: list[dict[str, Any]]
    """The record of each reading, in reading order, with its `row` index and its `words`."""
    rejected_count: int


@dataclass(frozen=True)
class Page:
    """The text lines of a photo. Coordinates refer to the photo after its EXIF orientation is applied."""

    rows: tuple[tuple[Reading, ...], ...]
    """The lines by row, from top to bottom, and from left to right within a row."""
    rejected: tuple[Reading, ...]
    """Detected regions that were left out, because their text is empty or illegible."""
    pixels: Pixels = field(repr=False, compare=False)
    """The photo: 8-bit gray or RGB."""

    @property
    def readings(self) -> tuple[Reading, ...]:
        """One reading for each line, in reading order. `region` is the index in this tuple."""
        return tuple(reading for row in self.rows for reading in row)

    @property
    def text(self) -> str:
        """One line for each row, with its cells separated by spaces. Readings without a match are omitted."""
        lines = (" ".join(reading.text for reading in row if reading.text) for row in self.rows)
        return "\n".join(filter(None, lines))

    def draw(self) -> Image.Image:
        """Draw each line's polygon and text on a copy of the photo.

        Returns:
            An RGB image of the photo's size.
        """
        return render_annotated_image(self.pixels, self.readings)

    def to_dict(self) -> PageRecord:
        """Convert the page to JSON types.

        Returns:
            The page's text and size, and each reading's `to_dict()` with `row` and `words`.
        """
        return {
            "text": self.text,
            "width": self.pixels.shape[1],
            "height": self.pixels.shape[0],
            "readings": [
                {**reading.to_dict(), "row": index, "words": list(map(build_word_record, reading.words))}
                for index, row in enumerate(self.rows)
                for reading in row
            ],
            "rejected_count": len(self.rejected),
        }

    def _repr_png_(self) -> bytes:
        """In a notebook, a page displays as its annotated image."""
        image = self.draw()
        image.thumbnail(_NOTEBOOK_SIZE)
        return encode_png(image)
