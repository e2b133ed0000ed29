"""The size limits of an input image."""

from rare_ocr.common.errors import ImageError

MAX_PIXELS = 150_000_000
MAX_ASPECT_RATIO = 250
MAX_FILE_BYTES = 1 << 30


def format_pixel_limit(max_pixels: int) -> str:
    return f"the limit of {max_pixels / 10**6:g} megapixels"


def check_image_size(width: float, height: float, max_pixels: int = MAX_PIXELS) -> None:
    """Raise `ImageError` for an empty image, or one that exceeds `max_pixels` or `MAX_ASPECT_RATIO`."""
    size = f"{width:.0f} × {height:.0f} pixels"
    if min(width, height) < 1:
        raise ImageError(f"the image is empty: {size}")
    if width * height > max_pixels:
        raise ImageError(f"{size} is over {format_pixel_limit(max_pixels)}")
    if max(width, height) > MAX_ASPECT_RATIO * min(width, height):
        raise ImageError(f"{size} is over the limit of {MAX_ASPECT_RATIO}:1 for the aspect ratio")


def check_file_size(byte_count: int) -> None:
    if byte_count > MAX_FILE_BYTES:
        raise ImageError(f"the file is over the limit of {MAX_FILE_BYTES / 2**30:g} GiB")
