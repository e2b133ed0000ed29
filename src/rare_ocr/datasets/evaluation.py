"""Scoring a reader on a dataset."""

import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from rare_ocr.common.array_types import FloatArray
from rare_ocr.datasets.records import DatasetRecord, InvalidRecord, LabeledCrop
from rare_ocr.decoding.options import DecodingOptions
from rare_ocr.inference.batch_executor import CropFailure, CropTask
from rare_ocr.inference.reader import Reader, get_batch_executor
from rare_ocr.inference.results import Reading
from rare_ocr.model.charset import fold_case_and_accents

_CALIBRATION_BIN_COUNT = 15
_MAX_MISREADINGS = 100

OptionsFactory = Callable[[LabeledCrop], DecodingOptions]


def normalize_alphanumeric(text: str) -> str:
    """Apply the standard benchmark protocol: letters and digits only, without case or accents."""
    return "".join(filter(str.isalnum, fold_case_and_accents(text)))


class Misreading(NamedTuple):
    """A reading that differs from its label. Misreadings sort by severity."""

    severity: float
    name: str
    label: str
    text: str
    confidence: float

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "label": self.label, "text": self.text, "confidence": round(self.confidence, 4)}


@dataclass
class EvaluationReport:
    """Accumulated metrics. Every record is a sample; one that cannot be read counts as wrong."""

    sample_count: int = 0
    exact_count: int = 0
    caseless_count: int = 0
    alphanumeric_count: int = 0
    edit_count: int = 0
    character_count: int = 0
    invalid_records: list[InvalidRecord] = field(default_factory=list)
    misreadings: list[Misreading] = field(default_factory=list)
    """A min-heap of the most severe misreadings."""
    _confidence_gaps: FloatArray = field(default_factory=lambda: np.zeros(_CALIBRATION_BIN_COUNT))
    """For each confidence bin, the sum of confidences minus the count of exact matches."""

    def add_reading(self, record: DatasetRecord, reading: Reading) -> None:
        self.sample_count += 1
        if isinstance(record, InvalidRecord):
            self.invalid_records.append(record)
            return
        text = reading.text or ""
        self.edit_count += Levenshtein.distance(record.text, text)
        self.character_count += len(record.text)
        if reading.error is not None:
            self.invalid_records.append(InvalidRecord(record.name, reading.error))
            return
        is_exact = text == record.text
        self.exact_count += is_exact
        self.caseless_count += text.casefold() == record.text.casefold()
        self.alphanumeric_count += normalize_alphanumeric(text) == normalize_alphanumeric(record.text)
        bin_index = min(_CALIBRATION_BIN_COUNT - 1, int(reading.confidence * _CALIBRATION_BIN_COUNT))
        self._confidence_gaps[bin_index] += reading.confidence - is_exact
        if not is_exact:
            self._add_misreading(record, text, reading.confidence)

    def _add_misreading(self, record: LabeledCrop, text: str, confidence: float) -> None:
        """Severity is the normalized edit distance plus the confidence, and 0 if only case or accents differ."""
        distance = Levenshtein.normalized_distance(fold_case_and_accents(record.text), fold_case_and_accents(text))
        severity = distance + confidence if distance > 0 else 0.0
        heapq.heappush(self.misreadings, Misreading(severity, record.name, record.text, text, confidence))
        if len(self.misreadings) > _MAX_MISREADINGS:
            heapq.heappop(self.misreadings)

    def to_percent(self, count: int) -> float:
        return round(100 * count / max(self.sample_count, 1), 2)

    @property
    def calibration_error(self) -> float:
        """The expected calibration error for exact matches, over equal-width confidence bins."""
        reading_count = self.sample_count - len(self.invalid_records)
        return float(np.abs(self._confidence_gaps).sum() / max(reading_count, 1))

    def to_dict(self, misreading_count: int = 0) -> dict[str, Any]:
        return {
            "samples": self.sample_count,
            "exact": self.to_percent(self.exact_count),
            "alphanumeric": self.to_percent(self.alphanumeric_count),
            "caseless": self.to_percent(self.caseless_count),
            "character_error_rate": round(100 * self.edit_count / max(self.character_count, 1), 2),
            "calibration_error": round(self.calibration_error, 4),
            "unusable": [{"name": record.name, "reason": record.reason} for record in self.invalid_records],
            "mistakes": [misreading.to_dict() for misreading in heapq.nlargest(misreading_count, self.misreadings)],
        }


def read_records(
    reader: Reader, records: Iterable[DatasetRecord], get_options: OptionsFactory = lambda _: DecodingOptions()
) -> Iterator[tuple[DatasetRecord, Reading]]:
    """Stream each record with its reading. The reading of an `InvalidRecord` has `error` set."""

    def create_task(record: DatasetRecord) -> CropTask:
        if isinstance(record, InvalidRecord):
            return CropTask(CropFailure(record.reason), DecodingOptions())
        return CropTask(record.load_crop, get_options(record))

    task_records, output_records = itertools.tee(records)
    readings = get_batch_executor(reader).run_tasks(map(create_task, task_records))
    for reading, record in zip(readings, output_records, strict=True):
        yield record, reading


def evaluate_reader(
    reader: Reader, records: Iterable[DatasetRecord], get_options: OptionsFactory = lambda _: DecodingOptions()
) -> EvaluationReport:
    report = EvaluationReport()
    for record, reading in read_records(reader, records, get_options):
        report.add_reading(record, reading)
    return report
