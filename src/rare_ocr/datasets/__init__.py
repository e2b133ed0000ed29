"""Parsers of datasets and region files, and evaluation. docs/datasets.md lists the formats."""

from rare_ocr.datasets.discovery import read_dataset
from rare_ocr.datasets.records import InvalidRecord, LabeledCrop

__all__ = ["InvalidRecord", "LabeledCrop", "read_dataset"]
