"""Any image that shows the same text reads the same."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from rare_ocr import ImageError
from rare_ocr.imaging.loading import load_pixels
from tests.helpers.rendering import encode_image, render_text

TEXT = "Harbour 27"
PLAIN = render_text(TEXT, ink=(150, 20, 30), ground=(240, 235, 200))
RGB, GREY = np.asarray(PLAIN), np.asarray(PLAIN.convert("L"))


def deep(array, factor, suffix=".png"):
    return cv2.imencode(suffix, array.astype(np.uint16) * factor)[1].tobytes()


FORMS = {
    "palette": encode_image(PLAIN.convert("P", palette=Image.Palette.ADAPTIVE)),
    "one bit": encode_image(PLAIN.convert("1", dither=Image.Dither.NONE)),
    "grey with alpha": encode_image(PLAIN.convert("LA")),
    "cmyk": encode_image(PLAIN.convert("CMYK"), "JPEG"),
    "16 bits": deep(GREY, 257),
    "12 of 16 bits": deep(GREY, 16),
    "12 of 16 bits in color": deep(RGB, 16),
    "12 of 16 bits in a color tiff": deep(RGB, 16, ".tif"),
    **{kind: encode_image(PLAIN, kind) for kind in ("WEBP", "TIFF", "BMP", "GIF", "JPEG")},
    "floats to 1": RGB / 255,
    "floats to 255": RGB.astype(np.float32),
    "standardized floats": (RGB - RGB.mean()) / RGB.std(),
    "int64": GREY.astype(int),
    "bool": GREY > 128,
    "one channel": GREY[..., None],
    "bgr": RGB[..., ::-1],
    "black on transparent": encode_image(render_text(TEXT, ink=(0, 0, 0, 255), ground=(0, 0, 0, 0), mode="RGBA")),
    "white on transparent": encode_image(
        render_text(TEXT, ink=(255, 255, 255, 255), ground=(255, 255, 255, 0), mode="RGBA")
    ),
    "white on transparent black": np.asarray(
        render_text(TEXT, ink=(255, 255, 255, 255), ground=(0, 0, 0, 0), mode="RGBA")
    ),
    "red on green of equal brightness": render_text(TEXT, ink=(255, 0, 0), ground=(0, 130, 0)),
    "red on green of equal sum": render_text(TEXT, ink=(200, 0, 0), ground=(0, 200, 0)),
    "very large": PLAIN.resize((PLAIN.width * 20, PLAIN.height * 20)),
}


@pytest.mark.parametrize("form", FORMS)
def test_loading_reads_every_input_form_alike(reader, form):
    assert reader.read(FORMS[form]).text == TEXT


def test_loading_keeps_the_levels_of_deep_color():
    assert np.abs(load_pixels(deep(RGB[..., ::-1], 16)).astype(int) - RGB).max() <= 1


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *(("PNG", mode, {}) for mode in ("L", "RGB", "RGBA")),
        ("PNG", "RGB", {"transparency": (0, 0, 0)}),
        *(("JPEG", mode, {}) for mode in ("L", "RGB")),
        *(("JPEG", "RGB", options) for options in ({"subsampling": 0}, {"progressive": True}, {"keep_rgb": True})),
    ],
)
def test_loading_matches_pillow(kind, mode, options):
    rng = np.random.default_rng(0)
    for _ in range(10):
        image = Image.fromarray(rng.integers(0, 256, (*rng.integers(1, 70, 2), 4), np.uint8)).convert(mode)
        content = encode_image(image, kind, **options)
        assert np.array_equal(load_pixels(content), load_pixels(Image.open(io.BytesIO(content))))


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_loading_rejects_a_truncated_file_quietly(kind, capfd):
    content = encode_image(PLAIN, kind)
    for length in range(1, len(content) - 40, 97):
        with pytest.raises(ImageError):
            load_pixels(content[:length])
    assert capfd.readouterr() == ("", "")


def test_loading_accepts_a_wrong_suffix_and_a_non_ascii_path(reader, tmp_path):
    (path := tmp_path / "größe 北京.jpg").write_bytes(encode_image(PLAIN, "PNG"))
    assert reader.read(path).text == reader.read(str(path)).text == TEXT


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize(
    ("orientation", "stored"), [(3, "ROTATE_180"), (6, "ROTATE_90"), (8, "ROTATE_270"), (2, "FLIP_LEFT_RIGHT")]
)
def test_loading_applies_exif_orientation_to_pixels_and_positions(reader, tmp_path, kind, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = encode_image(PLAIN.transpose(Image.Transpose[stored]), kind, exif=exif)
    (path := tmp_path / "turned").write_bytes(content)
    for source in (path, content, Image.open(io.BytesIO(content))):
        reading = reader.read(source)
        assert (reading.text, reading.angle) == (TEXT, 0)
        assert reading.characters[-1].polygon[1][0] > 0.8 * PLAIN.width


def png_header(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
        + chunk(b"IDAT", b"")
    )


BAD = {
    "the file is empty": b"",
    "not an image": b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 10 10\n",
    "corrupt": encode_image(PLAIN, "JPEG")[:1500],
    "the image is empty": np.zeros((0, 5, 3), np.uint8),
    "NaN": np.full((8, 8), np.nan),
    "shaped": np.zeros((5, 32, 100), np.uint8),
    "No such file": "missing.png",
    "not NoneType": None,
    "megapixels": png_header(13_000, 13_000),  # there are no pixels to decode: only the header can refuse it
    "150 megapixels": png_header(60_000, 60_000),
    "aspect ratio": png_header(30_000, 10),
}


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("reason", BAD)
def test_read_many_reports_an_invalid_input_at_its_index(reader, reason):
    with pytest.raises(ImageError, match=reason):
        reader.read(BAD[reason])
    before, bad, after = reader.read_many([PLAIN, BAD[reason], RGB])
    assert (before.text, bad.text, after.text) == (TEXT, None, TEXT)
    assert reason in bad.error
    assert bad.to_dict().keys() == {"error"}


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_loading_accepts_100_megapixels(reader):
    photo = Image.new("L", (12_000, 8_400), 235)
    photo.paste(PLAIN.convert("L"), (9000, 7000))
    box = (9000, 7000, 9000 + PLAIN.width, 7000 + PLAIN.height)
    assert reader.read_regions(encode_image(photo, "JPEG"), [box])[0].text == TEXT


def test_loading_accepts_any_small_size(reader):
    rng = np.random.default_rng(0)
    crops = [rng.integers(0, 256, (*rng.integers(1, 12, 2), 3), np.uint8) for _ in range(60)] + [np.zeros((1, 250))]
    assert [reading.error for reading in reader.read_many(crops)] == [None] * 61
