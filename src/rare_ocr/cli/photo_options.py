"""The detection options of `rare read` and `rare evaluate`."""

from collections.abc import Callable
from pathlib import Path

import click

from rare_ocr.decoding.options import DecodingOptions
from rare_ocr.imaging.loading import EncodedImage, ImageInput, load_pixels
from rare_ocr.inference.page import Page
from rare_ocr.inference.reader import Reader, get_page_pipeline

PageFunction = Callable[[ImageInput | EncodedImage], Page]

detect_option = click.option("--detect", is_flag=True, help="Find the text in whole photos. Needs the extra 'detect'.")
detector_option = click.option(
    "--detector", type=Path, metavar="FILE", help="Another DBNet model in ONNX format. Implies --detect."
)


def create_page_function(reader: Reader, options: DecodingOptions, detector: Path | None) -> PageFunction:
    """Load the detector now, so that a missing one is reported before any output."""
    pipeline = get_page_pipeline(reader)
    pipeline.load_network(detector)
    return lambda image: pipeline.read_page(load_pixels(image), options, detector)
