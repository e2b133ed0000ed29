"""`rare evaluate`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from rare_ocr.cli import shared
from rare_ocr.cli.evaluate_photos import print_photo_reports
from rare_ocr.cli.photo_options import create_page_function, detect_option, detector_option
from rare_ocr.cli.standard_streams import exit_on_interrupt
from rare_ocr.common.errors import ConstraintError
from rare_ocr.decoding.constraints.lexicon import Lexicon
from rare_ocr.decoding.options import DecodingOptions, build_decoding_options
from rare_ocr.inference.reader import Reader


def _print_report(result: dict[str, Any]) -> None:
    lines = [
        f"{result['dataset']}: {result['samples']} samples",
        f"  exact                 {result['exact']:6.2f}%",
        f"  ignoring case         {result['caseless']:6.2f}%",
        f"  alphanumeric          {result['alphanumeric']:6.2f}%  (letters and digits, case ignored)",
        f"  character error rate  {result['character_error_rate']:6.2f}%",
        f"  calibration error     {result['calibration_error']:6.3f}",
    ]
    if result["unusable"]:
        lines.append(f"  {len(result['unusable'])} could not be read, and count as wrong:")
        lines += [f"    {row['name']}: {row['reason']}" for row in result["unusable"]]
    if result["mistakes"]:
        lines.append("  worst mistakes:")
        lines += [
            f"    {row['name']}: {row['label']!r} read as {row['text']!r} ({row['confidence']:.2f})"
            for row in result["mistakes"]
        ]
    print("\n".join(map(shared.escape_control_characters, lines)))


@click.command("evaluate")
@shared.datasets_argument
@shared.create_format_option("text", "json", help_text="json prints one object for each dataset.")
@shared.constraint_options
@click.option("--lexicons", type=Path, metavar="FILE", help="A lexicon for each image: its path, a tab, its words.")
@shared.search_options
@click.option("--worst", type=click.IntRange(0, 100), default=5, metavar="N", help="The number of misreadings to show.")
@detect_option
@detector_option
@shared.reader_options
@exit_on_interrupt()
def evaluate_command(
    *,
    datasets: Sequence[Path],
    output_format: str,
    lexicon: Path | None,
    pattern: str | None,
    allow: str | None,
    lexicons: Path | None,
    match_case: bool,
    beam: str | None,
    worst: int,
    detect: bool,
    detector: Path | None,
    **reader_arguments: Any,
) -> None:
    """Measure accuracy on labeled crops.

    DATASET is a dataset directory or a label file. With --detect, it holds the region files of whole photos.
    """
    from rare_ocr.datasets import LabeledCrop, evaluation, read_dataset
    from rare_ocr.datasets.image_lexicons import ImageLexicons

    detect = detect or detector is not None
    if lexicons and (lexicon or detect):
        raise ConstraintError(f"give either {'--lexicon' if lexicon else '--detect'} or --lexicons")
    reader = Reader(**reader_arguments)

    def build_options(entries: Lexicon | None) -> DecodingOptions:
        return build_decoding_options(reader.charset, entries, pattern, allow, None, shared.parse_beam(beam), 0.0)

    image_lexicons = ImageLexicons(lexicons) if lexicons else None
    shared_options = (
        DecodingOptions() if image_lexicons else build_options(shared.load_lexicon(lexicon, match_case=match_case))
    )
    if detect:
        read_page = create_page_function(reader, shared_options, detector)
        sys.exit(int(print_photo_reports(read_page, datasets, output_format, worst)))

    def get_record_options(record: LabeledCrop) -> DecodingOptions:
        if image_lexicons is None:
            return shared_options
        return build_options(Lexicon(image_lexicons.get_words(record), ignore_case=not match_case))

    has_failures = False
    for path, records in [(path, read_dataset(path)) for path in datasets]:
        report = evaluation.evaluate_reader(reader, records, get_record_options)
        result = {"dataset": str(path)} | report.to_dict(worst)
        has_failures |= bool(report.invalid_records)
        if output_format == "json":
            print(json.dumps(result, ensure_ascii=False), flush=True)
        else:
            _print_report(result)
    sys.exit(int(has_failures))
