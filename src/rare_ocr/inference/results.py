"""The result of reading one crop, and its schema. JSON, CSV and HTTP output all derive from the `*Record` types."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NotRequired, TypedDict

from PIL import Image

from rare_ocr.common.errors import RareError
from rare_ocr.geometry.polygons import Polygon
from rare_ocr.imaging.loading import load_pixels
from rare_ocr.inference.trace import DecodingTrace
from rare_ocr.inference.words import Word, build_words

CONFIDENCE_DECIMALS = 4
COORDINATE_DECIMALS = 1


class AlternativeRecord(TypedDict):
    """One of the best readings."""

    text: str
    confidence: float


class CharacterRecord(TypedDict):
    """One character of a reading."""

    text: str
    confidence: float
    polygon: list[list[float]]
    """Four [x, y] corners in the input's pixels, clockwise from the character's own upper left."""


class SummaryRecord(TypedDict):
    """A reading without its geometry."""

    text: str | None
    """Empty for a crop without text, null for no match."""
    confidence: float
    """The calibrated probability that the text is exactly right."""
    angle: int
    """The text's counterclockwise rotation in the input: 0, 90, 180 or 270."""
    unconstrained: NotRequired[str]
    """Under a constraint: the text without it."""
    alternatives: NotRequired[list[AlternativeRecord]]
    """With `top`: the best readings, the answer first."""
    region: NotRequired[int]
    """For a region: its index."""


class ReadingRecord(SummaryRecord):
    """The reading of one crop or region."""

    polygon: NotRequired[list[list[float]]]
    """For a region: its [x, y] vertices."""
    characters: list[CharacterRecord]


class FailureRecord(TypedDict):
    """An input that could not be read."""

    region: NotRequired[int]
    """For a region: its index."""
    error: str


@dataclass(frozen=True, slots=True)
class Character:
    """One character of a reading."""

    text: str
    """The character."""
    confidence: float
    """The calibrated probability that the character is right."""
    polygon: Polygon
    """Four corners in the input's pixels, clockwise from the character's own upper left."""


@dataclass(frozen=True, slots=True)
class Alternative:
    """One of the best readings of a crop."""

    text: str
    """The alternative text."""
    confidence: float
    """The calibrated probability that this text is exactly right."""


@dataclass(frozen=True)
class Reading:
    """The result for one crop or region."""

    text: str | None
    """Empty for a crop without text; None for "no match", and for an input that failed."""
    confidence: float = 0.0
    """The calibrated probability that the text is exactly right."""
    angle: int = 0
    """The text's counterclockwise rotation in the input, to the nearest 90°: 0, 90, 180 or 270."""
    alternatives: tuple[Alternative, ...] = ()
    """With `top`: the best readings, the answer first."""
    unconstrained: str | None = None
    """Under a constraint: the text without it."""
    region: int | None = None
    """For a region: its index."""
    polygon: Polygon | None = None
    """For a region: its vertices."""
    error: str | None = None
    """Why the input could not be read."""
    trace: DecodingTrace | None = field(default=None, repr=False, compare=False)
    """Decoder outputs for `characters` and for visualization. Its fields are not a stable interface."""

    @cached_property
    def characters(self) -> tuple[Character, ...]:
        """Each character of `text`, with its confidence and position. Computed on first use."""
        if not self.text or not self.trace:
            return ()
        confidences = self.trace.compute_confidences()
        polygons = self.trace.compute_polygons().round(COORDINATE_DECIMALS).tolist()
        return tuple(
            Character(text, confidence, tuple(map(tuple, polygon)))
            for text, confidence, polygon in zip(self.text, confidences, polygons, strict=True)
        )

    @cached_property
    def words(self) -> tuple[Word, ...]:
        """Each word of `text`, with its confidence and polygon. Computed on first use."""
        return build_words(self.trace, self.confidence) if self.text and self.trace else ()

    def get_rectified_image(self) -> Image.Image:
        """Straighten the text along the fiducial points that the recognizer predicted.

        Returns:
            An upright RGB image, at most 96 pixels high.

        Raises:
            RareError: The reading has no pixels: its input failed, or was passed to `read_many` in memory.
        """
        from rare_ocr.inference.visualization import render_rectified_image

        if self.trace is None or self.trace.source is None:
            raise RareError("this reading has no pixels to rectify; read the crop with Reader.read")
        return render_rectified_image(self.trace, load_pixels(self.trace.source))

    def to_dict(self) -> ReadingRecord | FailureRecord:
        """Convert the reading to JSON types.

        Returns:
            The record that `rare read --format jsonl` prints, without `path`.
        """
        if self.error is not None:
            return build_failure_record(self.error, self.region)
        summary = build_summary_record(self)
        characters = [_build_character_record(character) for character in self.characters]
        if self.polygon is None:
            return {**summary, "characters": characters}  # type: ignore[typeddict-item]  # `polygon` is optional
        return {**summary, "polygon": list(map(list, self.polygon)), "characters": characters}

    def _repr_png_(self) -> bytes | None:
        """In a notebook, a reading displays as its explanation."""
        from rare_ocr.inference.visualization import encode_png, render_explanation

        if self.trace is None or self.trace.source is None:
            return None
        return encode_png(render_explanation(self))


def build_failure_record(error: str, region_index: int | None) -> FailureRecord:
    return {"error": error} if region_index is None else {"region": region_index, "error": error}


def build_summary_record(reading: Reading) -> SummaryRecord:
    """The record of a successful reading, without the cost of computing its characters."""
    record: SummaryRecord = {
        "text": reading.text,
        "confidence": round(reading.confidence, CONFIDENCE_DECIMALS),
        "angle": reading.angle,
    }
    if reading.unconstrained is not None:
        record["unconstrained"] = reading.unconstrained
    if reading.alternatives or (reading.trace and reading.trace.has_alternatives):
        record["alternatives"] = [
            {"text": alternative.text, "confidence": round(alternative.confidence, CONFIDENCE_DECIMALS)}
            for alternative in reading.alternatives
        ]
    if reading.region is not None:
        record["region"] = reading.region
    return record


def _build_character_record(character: Character) -> CharacterRecord:
    return {
        "text": character.text,
        "confidence": round(character.confidence, CONFIDENCE_DECIMALS),
        "polygon": list(map(list, character.polygon)),
    }
