"""The one path from a file, bytes, a PIL image or an array to upright uint8 pixels."""

import io
import logging
import os
import stat
import sys
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rare_ocr.common.array_types import Pixels
from rare_ocr.common.errors import ImageError
from rare_ocr.common.file_io import find_files
from rare_ocr.imaging.conversion import DecodedImage, RawImage, convert_raw_image, extract_pil_pixels, wrap_array
from rare_ocr.imaging.file_formats import IMAGE_SUFFIXES as IMAGE_SUFFIXES
from rare_ocr.imaging.file_formats import count_frames, decode_file, read_header_size, translate_image_errors
from rare_ocr.imaging.limits import MAX_PIXELS as MAX_PIXELS
from rare_ocr.imaging.limits import check_file_size, check_image_size

ImageInput = str | os.PathLike[str] | bytes | BinaryIO | Image.Image | NDArray[Any]

_READ_CHUNK_BYTES = 1 << 20

logger = logging.getLogger(__name__)


class EncodedImage(NamedTuple):
    """The content of an image file, captured at one time and not yet decoded."""

    content: bytes
    path: str | None = None


def read_encoded_image(source: object) -> EncodedImage:
    """Read a path, a binary file or a bytes-like object. Later changes to `source` do not affect the result."""
    if isinstance(source, EncodedImage):
        return source
    if isinstance(source, bytes | bytearray | memoryview):
        return EncodedImage(bytes(source))
    with translate_image_errors():
        if isinstance(source, str | os.PathLike):
            return EncodedImage(_read_file(source), os.fspath(source))
        if isinstance(source, io.Reader):  # type: ignore[misc]  # the stubs lack its runtime check
            if isinstance(source, io.IOBase) and source.seekable():
                source.seek(0)
            return EncodedImage(read_stream(source))
    raise ImageError(
        f"expected a path, bytes, a binary file, a PIL image or a NumPy array, not {type(source).__name__}"
    )


def read_stream(stream: io.Reader[bytes]) -> bytes:
    """Read to the end, or raise `ImageError` at the file size limit."""
    content = io.BytesIO()
    while chunk := stream.read(_READ_CHUNK_BYTES):
        if isinstance(chunk, str):
            raise ImageError("the file is open in text mode; open it with mode 'rb'")
        check_file_size(content.tell() + len(chunk))
        content.write(chunk)
    return content.getvalue()


def read_standard_input() -> bytes:
    if sys.stdin is None:
        raise ImageError("standard input is closed")
    with translate_image_errors():
        return read_stream(sys.stdin.buffer)


def read_image_size(content: bytes, *, max_pixels: int = MAX_PIXELS) -> tuple[int, int]:
    """The stored width and height of an image file, from its header. Raises `ImageError` as `load_image` would."""
    with translate_image_errors(max_pixels):
        return read_header_size(content, max_pixels)


def load_image(
    source: ImageInput | EncodedImage, *, max_pixels: int = MAX_PIXELS, allow_reduction: bool = False
) -> DecodedImage:
    """Decode the first frame to gray or RGB pixels, and apply its EXIF orientation.

    Args:
        source: The image.
        max_pixels: The limit on width times height, checked before decoding.
        allow_reduction: Whether a very large image may be downscaled, to save memory.

    Raises:
        ImageError: `source` is not a supported image, or exceeds a limit.
    """
    with translate_image_errors(max_pixels):
        return convert_raw_image(_load_raw_image(source, max_pixels, allow_reduction=allow_reduction))


def load_pixels(source: ImageInput | EncodedImage, *, max_pixels: int = MAX_PIXELS) -> Pixels:
    """The pixels of `load_image`, at full resolution."""
    return load_image(source, max_pixels=max_pixels).pixels


def find_images(directory: str | os.PathLike[str]) -> list[Path]:
    return find_files(Path(directory), IMAGE_SUFFIXES).files


def _load_raw_image(source: ImageInput | EncodedImage, max_pixels: int, *, allow_reduction: bool) -> RawImage:
    if isinstance(source, np.ndarray):
        return wrap_array(source, max_pixels)
    if isinstance(source, Image.Image):
        check_image_size(*source.size, max_pixels)
        return extract_pil_pixels(source, allow_reduction=allow_reduction)
    content, path = read_encoded_image(source)
    raw_image = decode_file(content, max_pixels, allow_reduction=allow_reduction)
    if path is not None and (frame_count := count_frames(content)) > 1:
        logger.warning("%s: read the first of %d frames, skipped %d", path, frame_count, frame_count - 1)
    return raw_image


def _read_file(path: str | os.PathLike[str]) -> bytes:
    with open(path, "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):  # a pipe or a device, whose size is unknown
            return read_stream(file)
        check_file_size(status.st_size)
        return file.read()
