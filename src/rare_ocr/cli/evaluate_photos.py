"""`rare evaluate --detect`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rare_ocr.cli.photo_options import PageFunction
from rare_ocr.cli.shared import escape_control_characters


def print_photo_reports(
    read_page: PageFunction, datasets: Sequence[Path], output_format: str, mistake_count: int
) -> bool:
    """Evaluate each dataset of photos. Return whether a photo could not be read."""
    from rare_ocr.datasets.photo_evaluation import evaluate_photos  # `datasets` is slow to import

    has_failures = False
    for path in datasets:
        result = {"dataset": str(path)} | evaluate_photos(path, read_page).to_dict(mistake_count)
        has_failures |= bool(result["unusable"])
        print(json.dumps(result, ensure_ascii=False) if output_format == "json" else _format_text(result), flush=True)
    return has_failures


def _format_text(result: dict[str, Any]) -> str:
    lines = [
        f"{result['dataset']}: {result['photos']} photos, {result['words']} words",
        f"  precision  {result['precision']:6.2f}%",
        f"  recall     {result['recall']:6.2f}%",
        f"  F-score    {result['f_score']:6.2f}%  (words of 3 or more letters and digits; case and position ignored)",
    ]
    if result["unusable"]:
        lines.append(f"  {len(result['unusable'])} could not be read, and their words count as missed:")
        lines += [f"    {failure['name']}: {failure['reason']}" for failure in result["unusable"]]
    if result["mistakes"]:
        lines.append("  worst photos:")
        lines += [f"    {row['name']}: missed {row['missed']}, extra {row['extra']}" for row in result["mistakes"]]
    return "\n".join(map(escape_control_characters, lines))
