"""`rare read`."""

import itertools
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from rare_ocr.cli import shared
from rare_ocr.cli.inputs import STANDARD_INPUT, NamedInput, expand_inputs
from rare_ocr.cli.photo_options import create_page_function, detect_option, detector_option
from rare_ocr.cli.read_photos import PAGE_FORMATS, PhotoOutput, read_photos
from rare_ocr.cli.record_writer import OutputFormat, RecordWriter
from rare_ocr.cli.standard_streams import exit_on_interrupt
from rare_ocr.common.errors import ImageError, RareError, RegionError
from rare_ocr.datasets.region_files import RegionIndex
from rare_ocr.datasets.regions.annotations import Region
from rare_ocr.decoding.options import DecodingOptions, build_decoding_options
from rare_ocr.imaging.cropping import load_crop
from rare_ocr.imaging.loading import load_pixels
from rare_ocr.inference.batch_executor import (
    BatchExecutor,
    CropFailure,
    CropTask,
    create_region_tasks,
    load_eagerly,
    open_thread_pool,
)
from rare_ocr.inference.reader import Reader, get_batch_executor
from rare_ocr.inference.results import Reading

_REGIONS_PER_THREAD = 256

logger = logging.getLogger(__name__)


def _read_crops(
    executor: BatchExecutor, options: DecodingOptions, inputs: Iterable[NamedInput]
) -> Iterator[tuple[str, Reading]]:
    task_inputs, name_inputs = itertools.tee(inputs)
    tasks = (
        CropTask(source if isinstance(source, CropFailure) else partial(load_crop, source), options)
        for _, source in task_inputs
    )
    for reading, (name, _) in zip(executor.run_tasks(tasks), name_inputs, strict=True):
        yield name, reading


def _read_regions(
    executor: BatchExecutor,
    options: DecodingOptions,
    inputs: Iterable[NamedInput],
    find_regions: Callable[[Path], list[Region]],
) -> Iterator[tuple[str, Reading]]:
    """The regions of many photos share a batch, while only one photo for each thread is in memory."""

    def create_photo_tasks(named_input: NamedInput) -> list[tuple[str, CropTask]]:
        name, source = named_input
        if isinstance(source, CropFailure):
            return [(name, CropTask(source, options))]
        try:
            photo = load_pixels(source)
            regions = find_regions(Path(name))
        except (ImageError, RegionError) as error:
            return [(name, CropTask(CropFailure(str(error)), options))]
        tasks = create_region_tasks(photo, [region.points for region in regions], options, keep_pixels=False)
        for region in regions:
            if region.error is not None:
                tasks[region.index] = CropTask(CropFailure(region.error), options, region.index)
        return [(name, load_eagerly(task)) for task in tasks]

    with open_thread_pool(executor.thread_count) as pool:
        photo_tasks = pool.map(create_photo_tasks, inputs, buffersize=2 * executor.thread_count)
        named_tasks = itertools.chain.from_iterable(photo_tasks)
        for batch in itertools.batched(named_tasks, _REGIONS_PER_THREAD * executor.thread_count, strict=False):
            names, tasks = zip(*batch, strict=True)
            yield from zip(names, executor.run_tasks(tasks), strict=True)


def _write_readings(writer: RecordWriter, readings: Iterable[tuple[str, Reading]]) -> bool:
    """Write every record, and log each failure. Return whether there was one."""
    has_failures = False
    for name, reading in readings:
        writer.write_reading(name, reading)
        if reading.error is not None:
            has_failures = True
            location = name if reading.region is None else f"{name}, region {reading.region}"
            logger.error("rare: %s: %s", location, reading.error)
    sys.stdout.flush()
    return has_failures


@click.command("read")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@shared.create_format_option("text", "jsonl", "csv", *PAGE_FORMATS, help_text="The last three need --detect.")
@shared.constraint_options
@shared.search_options
@click.option("--top", type=int, metavar="N", help="Also output the N best readings.")
@click.option("--min-confidence", default=0.0, metavar="P", help="Below this, the answer is 'no match'.")
@click.option(
    "--regions", type=Path, metavar="FILE", help="A PaddleOCR, ICDAR or LabelMe file, or a directory of them."
)
@detect_option
@detector_option
@click.option("--draw", type=Path, metavar="DIRECTORY", help="With --detect: write annotated images here.")
@click.option("--output", "-o", type=Path, metavar="DIRECTORY", help="With --format labelme: write the files here.")
@shared.overwrite_option
@shared.reader_options
@exit_on_interrupt()
def read_command(
    *,
    paths: Sequence[str],
    output_format: OutputFormat,
    lexicon: Path | None,
    pattern: str | None,
    allow: str | None,
    match_case: bool,
    beam: str | None,
    top: int | None,
    min_confidence: float,
    regions: Path | None,
    detect: bool,
    detector: Path | None,
    draw: Path | None,
    output: Path | None,
    overwrite: bool,
    **reader_arguments: Any,
) -> None:
    """Read the text in crops, in the regions of photos, or with --detect in whole photos.

    PATH is an image file, a directory, or - for standard input.
    """
    if paths.count(STANDARD_INPUT) > 1:
        raise RareError("standard input can be read only once")
    detect = detect or detector is not None
    if detect and regions:
        raise RareError("give either --detect or --regions")
    photo_output = PhotoOutput(
        output_format=output_format, label_directory=output, draw_directory=draw, overwrite=overwrite
    )
    photo_output.check_options(detect=detect)
    reader = Reader(**reader_arguments)
    loaded_lexicon = shared.load_lexicon(lexicon, match_case=match_case)
    options = build_decoding_options(
        reader.charset, loaded_lexicon, pattern, allow, top, shared.parse_beam(beam), min_confidence
    )
    executor = get_batch_executor(reader)
    inputs = expand_inputs(paths)
    is_single_file = len(paths) == 1 and not os.path.isdir(paths[0])
    create_writer = partial(RecordWriter, output_format, options, show_paths=not is_single_file)
    if detect:
        read_page = create_page_function(reader, options, detector)
        has_failures = read_photos(read_page, list(inputs), photo_output, partial(create_writer, has_regions=True))
        sys.stdout.flush()
        sys.exit(int(has_failures))
    if regions is None:
        readings = _read_crops(executor, options, inputs)
    else:
        find_regions = partial(RegionIndex([regions]).find_regions, only_image=is_single_file)
        readings = _read_regions(executor, options, inputs, find_regions)
    writer = create_writer(has_regions=regions is not None)
    sys.exit(int(_write_readings(writer, readings)))
