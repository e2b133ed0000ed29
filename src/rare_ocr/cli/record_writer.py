"""Writing readings to standard output as text, JSON lines or CSV."""

import csv
import json
import sys
from collections.abc import Mapping
from typing import Any, Literal

from rare_ocr.cli.shared import escape_control_characters
from rare_ocr.common.formula_escaping import escape_formulas
from rare_ocr.decoding.options import DecodingOptions
from rare_ocr.inference.results import CONFIDENCE_DECIMALS, Reading, build_failure_record, build_summary_record

OutputFormat = Literal["text", "jsonl", "csv"]


class RecordWriter:
    """`options` and `has_regions` select the CSV columns. `show_paths` applies to the text format."""

    def __init__(
        self, output_format: OutputFormat, options: DecodingOptions, *, show_paths: bool, has_regions: bool
    ) -> None:
        self._output_format = output_format
        self._show_paths = show_paths
        columns = ["path", "text", "confidence", "angle"]
        if has_regions:
            columns.append("region")
        if options.constraint is not None:
            columns.append("unconstrained")
        if options.n_best is not None:
            columns.append("alternatives")
        columns.append("error")
        self._csv_writer = csv.DictWriter(sys.stdout, columns, extrasaction="ignore", lineterminator="\n")
        if output_format == "csv":
            self._csv_writer.writeheader()

    def write_reading(self, path: str, reading: Reading) -> None:
        if self._output_format == "jsonl":
            print(json.dumps({"path": path, **reading.to_dict()}, ensure_ascii=False))
        elif self._output_format == "csv":
            self._write_csv_row(path, reading)
        elif reading.error is None:
            self._write_text_line(path, reading)

    def _write_text_line(self, path: str, reading: Reading) -> None:
        fields = [path] if self._show_paths else []
        if reading.region is not None:
            fields.append(str(reading.region))
        fields.append(reading.text or "")
        fields += [alternative.text for alternative in reading.alternatives[1:]]
        sys.stdout.write("\t".join(map(escape_control_characters, fields)) + "\n")

    def _write_csv_row(self, path: str, reading: Reading) -> None:
        record: Mapping[str, object]
        if reading.error is None:
            record = build_summary_record(reading)
        else:
            record = build_failure_record(reading.error, reading.region)
        values = {"path": path, **record}
        self._csv_writer.writerow({key: _format_cell(key, value) for key, value in values.items() if value is not None})


def _format_cell(column: str, value: Any) -> str:
    if column == "confidence":
        value = f"{value:.{CONFIDENCE_DECIMALS}f}"
    elif column == "alternatives":
        value = json.dumps([(item["text"], item["confidence"]) for item in value], ensure_ascii=False)
    return escape_formulas(escape_control_characters(str(value)))
