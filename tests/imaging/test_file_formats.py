import io
import os

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin

from rare_ocr import ImageError
from rare_ocr.imaging import limits
from rare_ocr.imaging.loading import load_image, load_pixels, read_image_size
from tests.helpers.rendering import encode_image, render_text

IMAGE = render_text("Exit", ink=(200, 0, 30))
RGB = np.asarray(IMAGE)
GRAY = np.asarray(render_text("Exit").convert("L"))


@pytest.mark.parametrize(("offset", "span"), [(20.1, 0.3), (0, 0.001), (1e9, 0.5), (30_000, 40)])
def test_load_pixels_stretches_narrow_range(offset, span):
    assert np.array_equal(load_pixels(offset + GRAY / 255 * span), GRAY)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_load_pixels_reads_float_tiff(dtype):
    content = cv2.imencode(".tiff", (RGB[..., ::-1] / 255).astype(dtype), [cv2.IMWRITE_TIFF_COMPRESSION, 1])[1]
    assert np.array_equal(load_pixels(content.tobytes()), RGB)


def test_load_pixels_ignores_invalid_metadata():
    metadata = PngImagePlugin.PngInfo()
    metadata.add_itxt("XML:com.adobe.xmp", " " * 3_000_000, zip=True)
    assert np.array_equal(load_pixels(encode_image(IMAGE, pnginfo=metadata)), RGB)
    assert np.array_equal(load_pixels(encode_image(IMAGE, exif=bytes(20))), RGB)


def test_load_pixels_reads_jpeg_without_end_marker():
    content = encode_image(IMAGE, "JPEG")
    assert np.array_equal(load_pixels(content[:-2]), load_pixels(content))


def test_load_pixels_reads_open_file_and_channels_first_array():
    file = io.BytesIO()
    IMAGE.save(file, "PNG")
    assert np.array_equal(load_pixels(file), RGB)
    assert np.array_equal(load_pixels(RGB.transpose(2, 0, 1)), RGB)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_load_pixels_applies_orientation_as_pillow_does(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encode_image(IMAGE, exif=exif)
    assert np.array_equal(load_pixels(content), ImageOps.exif_transpose(Image.open(io.BytesIO(content))))


def test_load_pixels_counts_skipped_pages(tmp_path, caplog):
    IMAGE.save(tmp_path / "scan.tif", save_all=True, append_images=[IMAGE, IMAGE])
    assert np.array_equal(load_pixels(tmp_path / "scan.tif"), RGB)
    assert caplog.messages == [f"{tmp_path / 'scan.tif'}: read the first of 3 frames, skipped 2"]


@pytest.mark.parametrize("load", [load_pixels, read_image_size])
def test_loading_applies_lower_pixel_limit(load):
    with pytest.raises(ImageError, match=r"over the limit of 0\.001 megapixels"):
        load(encode_image(IMAGE), max_pixels=1000)


def test_load_image_reduces_large_image_in_strips():
    image = Image.new("L", (8001, 8001))
    image.paste(255, (4000, 6000, 8001, 8001))
    pixels, size = load_image(image, allow_reduction=True)
    assert size == image.size
    assert np.array_equal(pixels, image.reduce(2))


@pytest.mark.skipif(not os.path.exists("/dev/zero"), reason="needs an endless device")
def test_load_pixels_limits_size_of_device(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1 << 22)
    with pytest.raises(ImageError, match="the file is over the limit"):
        load_pixels("/dev/zero")
