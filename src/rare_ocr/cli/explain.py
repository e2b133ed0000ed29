"""`rare explain`."""

import logging
import sys
from pathlib import Path

import click

from rare_ocr.cli import shared
from rare_ocr.cli.inputs import STANDARD_INPUT
from rare_ocr.common.errors import ImageError, RareError
from rare_ocr.common.file_io import open_atomic_path
from rare_ocr.imaging.loading import read_standard_input
from rare_ocr.inference.reader import Reader

_IMAGE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}

logger = logging.getLogger(__name__)


@click.command("explain")
@click.argument("image", type=Path)
@shared.create_output_option("FILE", "The .png, .jpg or .webp file to write.")
@shared.overwrite_option
@shared.constraint_options
@shared.model_option
def explain_command(
    *,
    image: Path,
    output: Path,
    overwrite: bool,
    lexicon: Path | None,
    pattern: str | None,
    allow: str | None,
    model: Path | None,
) -> None:
    """Visualize the fiducial points, the grid, the rectified crop and the attention.

    IMAGE is a crop, or - for standard input.
    """
    from rare_ocr.inference.visualization import render_explanation

    image_format = _IMAGE_FORMATS.get(output.suffix.lower())
    if image_format is None:
        raise RareError(f"--output must end in .png, .jpg or .webp, got {output}")
    shared.check_output_differs(output, image)
    shared.check_output_file(output, overwrite=overwrite)
    try:
        source = read_standard_input() if str(image) == STANDARD_INPUT else image
        reading = Reader(model).read(source, lexicon=shared.load_lexicon(lexicon), pattern=pattern, allow=allow)
    except ImageError as error:
        logger.error("rare: %s", error)
        sys.exit(1)
    with open_atomic_path(output) as temporary_path:
        render_explanation(reading).save(temporary_path, image_format)
    print(shared.escape_control_characters(reading.text or ""))
