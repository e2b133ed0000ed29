"""End-to-end evaluation of whole photos, by the words that they hold."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rare_ocr.common.errors import DatasetError, ImageError
from rare_ocr.datasets.evaluation import normalize_alphanumeric
from rare_ocr.datasets.region_files import RegionIndex
from rare_ocr.inference.page import Page

MIN_WORD_LENGTH = 3
"""In letters and digits, as in ICDAR's word spotting protocol."""


def split_scored_words(texts: Iterable[str]) -> list[str]:
    """The words that count, reduced to their letters and digits, without case or accents."""
    words = (normalize_alphanumeric(word) for text in texts for word in text.split())
    return [word for word in words if len(word) >= MIN_WORD_LENGTH]


@dataclass
class PhotoReport:
    """Word counts over photos. A word matches wherever it lies in its photo, and each label matches once."""

    photo_count: int = 0
    expected_count: int = 0
    predicted_count: int = 0
    matched_count: int = 0
    mistakes: list[dict[str, Any]] = field(default_factory=list)
    failures: list[dict[str, str]] = field(default_factory=list)

    def add_photo(self, name: str, labels: Iterable[str], predictions: Iterable[str]) -> None:
        expected = Counter(split_scored_words(labels))
        predicted = Counter(split_scored_words(predictions))
        self.photo_count += 1
        self.expected_count += expected.total()
        self.predicted_count += predicted.total()
        self.matched_count += (expected & predicted).total()
        if expected != predicted:
            missed = list((expected - predicted).elements())
            self.mistakes.append({"name": name, "missed": missed, "extra": list((predicted - expected).elements())})

    @property
    def f_score(self) -> float:
        """In percent."""
        return 200 * self.matched_count / max(1, self.expected_count + self.predicted_count)

    def to_dict(self, mistake_count: int) -> dict[str, Any]:
        mistakes = sorted(self.mistakes, key=lambda mistake: -len(mistake["missed"] + mistake["extra"]))
        return {
            "photos": self.photo_count,
            "words": self.expected_count,
            "precision": round(100 * self.matched_count / max(1, self.predicted_count), 2),
            "recall": round(100 * self.matched_count / max(1, self.expected_count), 2),
            "f_score": round(self.f_score, 2),
            "unusable": self.failures,
            "mistakes": mistakes[:mistake_count],
        }


def evaluate_photos(path: Path, read_page: Callable[[Path], Page]) -> PhotoReport:
    """Score the photos of a region file, or of a directory of them. The words of an unreadable photo count as missed.

    Raises:
        DatasetError: No region has a text.
        RegionError: `path` holds no valid region file.
    """
    index = RegionIndex([path])
    if not any(region.text for annotation in index.annotations for region in annotation.regions):
        raise DatasetError(f"{path} has no region with a text to compare with")
    report = PhotoReport()
    for annotation, image_path in index.match_images():
        name = str(image_path or annotation.image)
        text = ""
        try:
            if image_path is None:
                raise ImageError("the image is missing, or several files match its name")
            text = read_page(image_path).text
        except ImageError as error:
            report.failures.append({"name": name, "reason": str(error)})
        report.add_photo(name, [str(region.text) for region in annotation.regions if region.text is not None], [text])
    return report
