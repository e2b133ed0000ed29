"""Decoding the bytes of an image file. The size is checked from the header, before any pixel is decoded."""

import io
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin, UnidentifiedImageError

from rare_ocr.common.errors import ImageError
from rare_ocr.imaging.conversion import MAX_CHANNELS, RawImage, extract_pil_pixels, get_orientation
from rare_ocr.imaging.limits import MAX_PIXELS, check_image_size, format_pixel_limit

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpeg", ".jpg"}
    | {".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)

# Pillow runs external programs for some other formats, such as EPS.
_PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "JPEG2000", "AVIF")
_ISO_MEDIA_BOX_TYPE = b"ftyp"
_PNG_HEADER = struct.Struct(">16sII")
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_JPEG_SIGNATURE = b"\xff\xd8"
_END_MARKERS: dict[str | None, bytes] = {"JPEG": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}
_JPEG_PADDING = bytes(8)
"""libjpeg reads this far past the last block. With it, a missing end marker is accepted, but missing data is not."""

_UNCHANGED_FLAGS = cv2.IMREAD_UNCHANGED
_RGB_FLAGS = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
_MAX_FAST_PATH_PIXELS = 32_000_000
"""OpenCV's Python binding copies the decoded image, so Pillow decodes larger ones in less memory."""
_MAX_BITS_PER_PIXEL = 64
"""The pixel limit is lowered in proportion for a TIFF with deeper pixels."""


@contextmanager
def translate_image_errors(max_pixels: int = MAX_PIXELS) -> Iterator[None]:
    """Raise every error of a file or a decoder as `ImageError`."""
    try:
        yield
    except ImageError:
        raise
    except UnidentifiedImageError as error:
        raise ImageError("not an image, or not in a supported format") from error
    except Image.DecompressionBombError as error:
        raise ImageError(f"the image is over {format_pixel_limit(max_pixels)}") from error
    except MemoryError as error:
        raise ImageError("not enough memory to decode the image") from error
    except Exception as error:  # decoders raise many exception types on a corrupt file
        raise ImageError(getattr(error, "strerror", None) or f"the image is corrupt: {error}") from error


def decode_file(content: bytes, max_pixels: int, *, allow_reduction: bool) -> RawImage:
    """Decode the first frame. `allow_reduction` is passed to `extract_pil_pixels`."""
    image, size = _open_header(content, max_pixels)
    if image is None:
        return _decode_without_pillow(content, size)
    with closing(image):
        if image.format == "WEBP" and not getattr(image, "is_animated", False):
            # Pillow's WebP decoder holds three copies of the image.
            return RawImage(_decode_with_opencv(content, _select_flags(image)), size, get_orientation(image))
        if _is_fast_path(image, content):
            return RawImage(_decode_with_opencv(content, _select_flags(image)), size)
        if image.mode in ("RGB", "RGBA") and image.format != "JPEG" and ";16" in str(image.tile[:1]):
            # Pillow keeps only the high byte of 16-bit color, which leaves 4 bits of a 12-bit camera's data.
            orientation = _get_png_orientation(image) if image.format == "PNG" else 1  # OpenCV rotates a TIFF
            array = _decode_with_opencv(content, _UNCHANGED_FLAGS)
            return RawImage(array, (array.shape[1], array.shape[0]), orientation)
        return extract_pil_pixels(image, allow_reduction=allow_reduction)


def read_header_size(content: bytes, max_pixels: int) -> tuple[int, int]:
    image, size = _open_header(content, max_pixels)
    if image is not None:
        image.close()
    return size


def count_frames(content: bytes) -> int:
    """The number of pages or animation frames. The previews in a multi-picture JPEG do not count."""
    if content.startswith(_JPEG_SIGNATURE) or (content.startswith(_PNG_SIGNATURE) and b"acTL" not in content):
        return 1
    try:
        with _open_with_pillow(content) as image:
            return getattr(image, "n_frames", 1)
    except Exception:  # only the first frame is needed, so an error in a later one is not the input's failure
        return 1


@cache
def _register_heif_plugin() -> None:
    import pi_heif  # imported on first use, since it adds to the start-up time

    pi_heif.register_heif_opener()


def _open_with_pillow(content: bytes) -> ImageFile.ImageFile:
    if content[4:8] == _ISO_MEDIA_BOX_TYPE:
        _register_heif_plugin()
        return Image.open(io.BytesIO(content), formats=(*_PILLOW_FORMATS, "HEIF"))
    if content.startswith(_JPEG_SIGNATURE) and not content.endswith(_END_MARKERS["JPEG"]):
        content += _JPEG_PADDING
    return Image.open(io.BytesIO(content), formats=_PILLOW_FORMATS)


def _open_header(content: bytes, max_pixels: int) -> tuple[ImageFile.ImageFile | None, tuple[int, int]]:
    """The opened image and its validated size. The image is None for a file that only OpenCV can decode."""
    if not content:
        raise ImageError("the file is empty")
    try:
        image = _open_with_pillow(content)
    except UnidentifiedImageError:
        if not content.startswith(tuple(TiffImagePlugin.PREFIXES)):
            raise
        return None, _read_tiff_size(content, max_pixels)  # such as float color, or 64-bit samples
    except ValueError:
        if not content.startswith(_PNG_SIGNATURE) or not content.endswith(_END_MARKERS["PNG"]):
            raise
        _, width, height = _PNG_HEADER.unpack_from(content)  # its metadata exceeds Pillow's limits
        check_image_size(width, height, max_pixels)
        return None, (width, height)
    check_image_size(*image.size, max_pixels)
    return image, image.size


def _read_tiff_size(content: bytes, max_pixels: int) -> tuple[int, int]:
    tags = Image.Exif()  # EXIF data has the layout of a TIFF file
    tags.load_from_fp(io.BytesIO(content))
    if ExifTags.Base.ImageWidth not in tags or ExifTags.Base.ImageLength not in tags:
        raise ImageError("the image is corrupt: the TIFF header has no size")
    size = (tags[ExifTags.Base.ImageWidth], tags[ExifTags.Base.ImageLength])
    bits_per_sample = int(np.max(tags.get(ExifTags.Base.BitsPerSample, 1)))
    bits_per_pixel = bits_per_sample * tags.get(ExifTags.Base.SamplesPerPixel, 1)
    check_image_size(*size, max_pixels * _MAX_BITS_PER_PIXEL // max(bits_per_pixel, _MAX_BITS_PER_PIXEL))
    return size


def _decode_without_pillow(content: bytes, size: tuple[int, int]) -> RawImage:
    # Unlike `_UNCHANGED_FLAGS`, these flags apply a PNG's orientation, but they drop its alpha channel.
    has_png_exif = content.startswith(_PNG_SIGNATURE) and b"eXIf" in content
    array = _decode_with_opencv(
        content, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH if has_png_exif else _UNCHANGED_FLAGS
    )
    if array.shape[0] * array.shape[1] != size[0] * size[1]:
        raise ImageError("the image is corrupt: its size differs from its header's")
    return RawImage(array, (array.shape[1], array.shape[0]))


def _get_png_orientation(image: Image.Image) -> int:
    orientation = get_orientation(image)  # this decodes the pixels, since the EXIF chunk may follow them
    image.close()
    return orientation


def _is_fast_path(image: ImageFile.ImageFile, content: bytes) -> bool:
    """Whether the file is a complete, upright 8-bit JPEG or PNG, which OpenCV decodes identically in half the time."""
    if image.mode not in ("L", "RGB", "RGBA") or not content.endswith(_END_MARKERS.get(image.format, ())):
        return False
    if image.width * image.height > _MAX_FAST_PATH_PIXELS:
        return False
    if image.format == "PNG":  # its EXIF chunk may follow the pixels
        return image.tile[0].args == image.mode and image.info.keys() <= {"dpi", "gamma"} and b"eXIf" not in content
    return not {"exif", "xmp"} & image.info.keys() or get_orientation(image) == 1


def _select_flags(image: Image.Image) -> int:
    return _RGB_FLAGS if image.mode == "RGB" else _UNCHANGED_FLAGS


def _decode_with_opencv(content: bytes, flags: int) -> NDArray[Any]:
    """Decode to gray, RGB or RGBA."""
    array = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if array is None:
        raise ImageError("the image is corrupt, or in an unsupported variant of its format")
    if flags == _RGB_FLAGS or array.ndim == 2 or array.shape[2] < 3:
        return array
    if array.dtype == np.uint8 and array.shape[2] == MAX_CHANNELS:
        return cv2.cvtColor(array, cv2.COLOR_BGRA2RGBA, dst=array)
    array[..., [0, 2]] = array[..., [2, 0]]
    return array
