"""`rare read --detect`."""

import json
import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rare_ocr.cli.inputs import STANDARD_INPUT, NamedInput
from rare_ocr.cli.photo_options import PageFunction
from rare_ocr.cli.record_writer import RecordWriter
from rare_ocr.cli.shared import check_output_file, escape_control_characters
from rare_ocr.common.errors import ImageError, RareError
from rare_ocr.common.file_io import write_atomically
from rare_ocr.inference.batch_executor import CropFailure
from rare_ocr.inference.page import Page
from rare_ocr.inference.results import Reading
from rare_ocr.inference.visualization import encode_png

PAGE_FORMATS = ("page", "paddleocr", "labelme")

_logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class PhotoOutput:
    """The options that say what is written for each photo."""

    output_format: str
    label_directory: Path | None
    draw_directory: Path | None
    overwrite: bool

    def check_options(self, *, detect: bool) -> None:
        """Raise `RareError` for a combination in which an option would have no effect."""
        if not detect and (self.output_format in PAGE_FORMATS or self.draw_directory):
            raise RareError(f"{'--draw' if self.draw_directory else f'--format {self.output_format}'} needs --detect")
        if (self.output_format == "labelme") != (self.label_directory is not None):
            raise RareError("--format labelme and --output DIRECTORY need each other; other formats are printed")


def read_photos(
    read_page: PageFunction,
    inputs: Sequence[NamedInput],
    output: PhotoOutput,
    create_writer: Callable[[], RecordWriter],
) -> bool:
    """Read each input and write its results. Return whether an input failed.

    `create_writer` may print a header, so it is called only after the output paths are checked.
    """
    names = [name for name, source in inputs if not isinstance(source, CropFailure)]
    if output.output_format in ("paddleocr", "labelme") and STANDARD_INPUT in names:
        raise RareError(f"--format {output.output_format} refers to image files, so it cannot read standard input")
    image_paths = _plan_output_paths(names, output.draw_directory, ".png", overwrite=output.overwrite)
    label_paths = _plan_output_paths(names, output.label_directory, ".json", overwrite=output.overwrite)
    write_reading = None if output.output_format in PAGE_FORMATS else create_writer().write_reading
    has_failures = False
    for name, source in inputs:
        try:
            if isinstance(source, CropFailure):
                raise ImageError(source.message)
            page = read_page(source)
        except ImageError as error:
            has_failures = True
            _logger.error("rare: %s: %s", name, error)
            if write_reading:
                write_reading(name, Reading(None, error=str(error)))
            continue
        if write_reading:
            _write_records(name, page, output.output_format, write_reading)
        elif output.output_format == "page":
            _print_text(page, name if len(inputs) > 1 else None)
        else:
            _write_labels(Path(name), page, label_paths.get(name))
        if name in image_paths:
            write_atomically(image_paths[name], encode_png(page.draw()))
        _report_omissions(name, page)
    return has_failures


def _plan_output_paths(names: list[str], directory: Path | None, suffix: str, *, overwrite: bool) -> dict[str, Path]:
    """Mirror the inputs, below their common parent, in `directory`. Every conflict is raised before any work."""
    if directory is None or not names:
        return {}
    if directory.exists() and not directory.is_dir():
        raise RareError(f"{directory} is not a directory")
    sources = {name: Path(os.path.abspath("stdin" if name == STANDARD_INPUT else name)) for name in names}
    root = os.path.commonpath([source.parent for source in sources.values()])
    resolved_sources = {source.resolve() for source in sources.values()}
    names_by_path: dict[Path, str] = {}
    for name, source in sources.items():
        path = directory / source.relative_to(root).with_suffix(suffix)
        if path in names_by_path:
            raise RareError(f"{names_by_path[path]} and {name} would both be written to {path}")
        if path.resolve() in resolved_sources:
            raise RareError(f"{path} is also an input; choose another directory")
        check_output_file(path, overwrite=overwrite)
        names_by_path[path] = name
    return {name: path for path, name in names_by_path.items()}


def _write_records(name: str, page: Page, output_format: str, write_reading: Callable[[str, Reading], None]) -> None:
    if output_format == "jsonl":
        for record in page.to_dict()["readings"]:
            print(json.dumps({"path": name} | record, ensure_ascii=False))
        return
    for reading in page.readings:
        if reading.text or output_format == "csv":
            write_reading(name, reading)


def _print_text(page: Page, heading: str | None) -> None:
    headings = [] if heading is None else [f"==> {heading} <=="]
    for line in headings + page.text.splitlines():
        print(escape_control_characters(line))


def _write_labels(image_path: Path, page: Page, labelme_path: Path | None) -> None:
    from rare_ocr.datasets.page_labels import format_labelme, format_paddleocr_line  # `datasets` is slow to import

    if labelme_path is None:
        print(format_paddleocr_line(page, image_path))
        return
    relative_path = (image_path.parent.resolve() / image_path.name).relative_to(
        labelme_path.parent.resolve(), walk_up=True
    )
    write_atomically(labelme_path, format_labelme(page, relative_path).encode("utf-8", "backslashreplace"))


def _report_omissions(name: str, page: Page) -> None:
    if not page.text:
        _logger.warning("rare: %s: %s", name, "no line matches" if page.readings else "no text found")
    if page.rejected:
        _logger.warning("rare: %s: illegible regions omitted: %d", name, len(page.rejected))
