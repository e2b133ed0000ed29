"""Deciding how many of the numbers that start an ICDAR row are coordinates, when the text may be `1,250`.

The row with the fewest numbers bounds the count for the file. Where that leaves several counts, the geometry decides:
a truncated polygon, or one extended by a text's digits, does not return to its first point.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rare_ocr.common.errors import RegionError
from rare_ocr.datasets.text_rows import Line

BOX_COUNT = 4
QUADRILATERAL_COUNT = 8

_MAX_CLOSING_EDGE_RATIO = 1.7
"""A straight polygon without its last two points has a ratio above 2."""
_MAX_PARALLELOGRAM_ERROR = 0.3
"""The distance of the fourth corner from that of a parallelogram, as a fraction of the longer side."""
_MAX_TEXT_NUMBERS = 16
"""The most numbers at the start of a text that are tested as coordinates."""


@dataclass(frozen=True, slots=True)
class NumericRow:
    line: Line
    numbers: list[float]
    offsets: list[int]
    """Where each number's field starts in the line, and then where the rest starts."""

    @property
    def max_count(self) -> int:
        return len(self.numbers) // 2 * 2

    def get_text_after(self, count: int) -> str:
        return self.line.text[self.offsets[count] :].strip()

    def _get_point(self, index: int) -> tuple[float, float]:
        return self.numbers[2 * index], self.numbers[2 * index + 1]

    def _measure_edge(self, start_index: int, end_index: int) -> float:
        return math.dist(self._get_point(start_index), self._get_point(end_index))

    def has_word_after_pairs(self) -> bool:
        """Whether a letter follows an even count of numbers, which a text with digit groups rarely has."""
        return self.get_text_after(self.max_count).lstrip('"')[:1].isalpha()

    def is_box(self) -> bool:
        left, top, right, bottom = self.numbers[:BOX_COUNT]
        return left < right and top < bottom

    def is_parallelogram(self) -> bool:
        """Whether the first four points are close to a parallelogram, as the quadrilateral around a text is."""
        x0, y0, x1, y1, x2, y2, x3, y3 = self.numbers[:QUADRILATERAL_COUNT]
        error = math.hypot(x0 - x1 + x2 - x3, y0 - y1 + y2 - y3)
        return error <= _MAX_PARALLELOGRAM_ERROR * max(self._measure_edge(0, 1), self._measure_edge(1, 2))

    def is_closed(self, count: int) -> bool:
        """Whether the edge that closes the first `count` coordinates is at most about as long as its opposite."""
        point_count = count // 2
        middle_indices = {point_count // 2, (point_count + 1) // 2}
        opposite_length = max(self._measure_edge(index - 1, index) for index in middle_indices)
        return self._measure_edge(point_count - 1, 0) <= _MAX_CLOSING_EDGE_RATIO * opposite_length

    def is_ring(self, count: int) -> bool:
        """Whether the last point repeats the first."""
        return self._get_point(count // 2 - 1) == self._get_point(0)

    def continues_after(self, count: int) -> bool:
        """Whether the numbers after the first `count` are further points of the polygon."""
        if self.max_count == count or not self.is_closed(self.max_count):
            return False
        is_complete = self.is_parallelogram() if count == QUADRILATERAL_COUNT else self.is_closed(count)
        return not is_complete or self.has_word_after_pairs()


def count_coordinates(path: Path, rows: Sequence[NumericRow]) -> list[int | None]:
    """Return the coordinate count of each row, or None for an ambiguous row among polygons of varying length.

    Raises:
        RegionError: A row is malformed, or the file is ambiguous.
    """
    if not rows:
        return []
    shortest_row = min(rows, key=lambda row: len(row.numbers))
    if shortest_row.max_count < QUADRILATERAL_COUNT:
        _check_boxes(path, rows, shortest_row)
        return [BOX_COUNT] * len(rows)
    count = _select_polygon_count(path, rows, shortest_row.max_count)
    if any(row.continues_after(count) for row in rows):
        has_texts = any(row.get_text_after(row.max_count) for row in rows)
        return [_count_variable_polygon(row, has_texts=has_texts) for row in rows]
    return [count] * len(rows)


def _check_boxes(path: Path, rows: Sequence[NumericRow], shortest_row: NumericRow) -> None:
    line = shortest_row.line
    is_truncated = shortest_row.max_count > BOX_COUNT and shortest_row.has_word_after_pairs()
    if shortest_row.max_count < BOX_COUNT or is_truncated:
        raise RegionError(f"{path}, line {line.number}: expected 4, 8 or more coordinates, not {line.text[:60]!r}")
    for row in rows:
        if row.max_count >= QUADRILATERAL_COUNT and (row.is_parallelogram() or row.has_word_after_pairs()):
            raise RegionError(
                f"{path}, line {line.number}: starts with {len(shortest_row.numbers)} numbers, but line "
                f"{row.line.number} is a polygon; a file holds either boxes or polygons"
            )


def _select_polygon_count(path: Path, rows: Sequence[NumericRow], max_count: int) -> int:
    min_count = max(QUADRILATERAL_COUNT, max_count - _MAX_TEXT_NUMBERS)
    counts = range(max_count, min_count - 1, -2)
    closed_row_counts = {count: sum(row.is_closed(count) for row in rows) for count in counts}
    count = max(counts, key=closed_row_counts.__getitem__)
    alternative = None
    if count > QUADRILATERAL_COUNT and all(row.is_parallelogram() and not row.is_ring(count) for row in rows):
        if closed_row_counts[count] < len(rows):
            return QUADRILATERAL_COUNT
        alternative = QUADRILATERAL_COUNT
    elif closed_row_counts[count] == 0 and all(row.is_box() and not row.has_word_after_pairs() for row in rows):
        alternative = BOX_COUNT
    if alternative is not None:
        raise RegionError(
            f"{path}: the rows could have {count} coordinates, or {alternative} and a text that starts with numbers; "
            "quote every text"
        )
    return count


def _count_variable_polygon(row: NumericRow, *, has_texts: bool) -> int | None:
    count = row.max_count
    if count == QUADRILATERAL_COUNT or row.is_ring(count):
        return count
    lacks_text = has_texts and not row.get_text_after(count)
    is_open = not row.is_closed(count) and not row.has_word_after_pairs()
    if lacks_text or is_open or (row.is_parallelogram() and not row.has_word_after_pairs()):
        return None
    return count
