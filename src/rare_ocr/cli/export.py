"""`rare export`."""

import logging
from pathlib import Path

import click

from rare_ocr.cli import shared
from rare_ocr.common.file_io import write_atomically
from rare_ocr.inference.reader import Reader
from rare_ocr.model.archive import DEFAULT_MODEL_PATH, load_model

log = logging.getLogger(__name__)

_CHARSET_SUFFIX = ".charset.json"


@click.command("export")
@shared.create_output_option("FILE.onnx", f"The graph to write. Its charset goes to FILE{_CHARSET_SUFFIX}.")
@shared.overwrite_option
@click.option("--width", type=int, metavar="N", help="The rectified width; by default one that suits words.")
@shared.model_option
def export_command(*, output: Path, overwrite: bool, width: int | None, model: Path | None) -> None:
    """Write one ONNX graph from pixels to characters, for other runtimes."""
    with shared.require_extra("export"):
        from rare_ocr.model.standalone_export import build_standalone_graph, serialize_charset

    model_path = model or DEFAULT_MODEL_PATH
    shared.check_output_differs(output, model_path)
    shared.check_output_file(output, overwrite=overwrite)
    # The graph's metadata holds the charset too, but onnxruntime-web has no API that reads it.
    charset_path = output.with_suffix(_CHARSET_SUFFIX)
    shared.check_output_file(charset_path, overwrite=overwrite)
    Reader(model_path)  # rejects graphs that are corrupt or do not match the header
    archive = load_model(model_path, with_weights=False)
    write_atomically(output, build_standalone_graph(archive, width))
    write_atomically(charset_path, serialize_charset(archive.architecture).encode())
    log.info("Wrote %s and %s", output, charset_path)
