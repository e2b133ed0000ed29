"""The shipped model, with default settings, on what people really bring."""

import itertools
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from rare_ocr import Lexicon, RareError, Reader
from rare_ocr.datasets import read_dataset
from tests.helpers.commands import REPOSITORY_ROOT
from tests.helpers.rendering import compute_character_boxes, load_font, render_arc, render_stack, render_text

SENTENCE = (
    "Visitors must report to the main office before 9:30 and keep "
    "their passes on show while they are on the site, thank you."
)


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def varied_crops(count):
    rng, words = Random(0), SENTENCE.split()
    for _ in range(count):
        image = render_text(" ".join(rng.choices(words, k=rng.choice((1, 1, 1, 3)))))
        image = image.rotate(rng.choice((0, 0, 20, 90, 180)), Image.Resampling.BILINEAR, expand=True, fillcolor="white")
        yield image.filter(ImageFilter.GaussianBlur(rng.uniform(0, 6)))


def test_read_matches_the_example_labels(reader):
    rows = list(read_dataset(REPOSITORY_ROOT / "examples"))
    assert [reading.text for reading in reader.read_many(row.image for row in rows)] == [row.text for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        *("NO PARKING HERE", "1234 5678 9012", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", SENTENCE[:60].strip(), SENTENCE),
        *("1000000", "0000-XX-12-0001234", "12.5", "-0.75", "1,250", "6009", "7", "$4.99", "www.example.com"),
        *("B4NK", "STRFET", "TQWER"),  # the word prior must leave a legible code alone
    ],
)
def test_read_neither_adds_nor_drops_characters(reader, text):
    reading = reader.read(render_text(text))
    assert (reading.text, reading.angle) == (text, 0)


def test_read_ignores_a_wide_blank_margin(reader):
    word = render_text("TOTAL")
    for factor in (2, 4):
        image = Image.new("RGB", (word.width * factor, word.height), "white")
        image.paste(word)
        assert reader.read(image).text == "TOTAL"


def test_read_returns_empty_text_for_blank_crops(reader):
    ruled = np.full((40, 200), 255, np.uint8)
    ruled[19:22] = 0
    clouds = cv2.resize(noise(6, 8), (640, 480), interpolation=cv2.INTER_CUBIC)
    crops = [np.full((32, 100), 255, np.uint8), np.zeros((32, 100)), noise(32, 100), noise(64, 64, 1), ruled, clouds]
    assert [(reading.text, reading.characters) for reading in reader.read_many(crops)] == [("", ())] * len(crops)


@pytest.mark.parametrize("degrees", [60, 120, 180, -60, -120, -180])
@pytest.mark.parametrize("text", ["UNIVERSITY", "STATE OF CALIFORNIA"])
def test_read_handles_text_along_a_seal(reader, text, degrees):
    assert reader.read(render_arc(text, degrees)[0]).text == text


@pytest.mark.parametrize("angle", [0, 90, 180, 270])
@pytest.mark.parametrize("text", ["Harbour", "EXIT 24"])
def test_read_reports_the_angle_and_positions_of_rotated_text(reader, text, angle):
    image = render_text(text).rotate(angle, expand=True)
    reading = reader.read(image)
    assert (reading.text, reading.angle) == (text, angle)
    first, last = (np.mean(reading.characters[place].polygon, axis=0) for place in (0, -1))
    assert np.degrees(np.arctan2(first[1] - last[1], last[0] - first[0]) + 0.5) % 360 - 28.6 == pytest.approx(
        angle, abs=10
    )


def test_read_handles_stacked_and_tall_letters(reader):
    assert [reader.read(render_stack(text)).text for text in ("HOTEL", "BAKERY")] == ["HOTEL", "BAKERY"]
    reading = reader.read(render_text("1", 90, margin=(6, 10)))
    assert (reading.text, reading.angle) == ("1", 0)


def test_read_is_not_confident_on_another_script(reader):
    rng, image = Random(0), Image.new("L", (200, 56), 255)
    for left in range(8, 190, 48):  # dense strokes in square cells, as in Chinese
        for _ in range(5):
            x, y, (a, b) = left + rng.randrange(40), 8 + rng.randrange(40), sorted(rng.sample(range(0, 41, 10), 2))
            ImageDraw.Draw(image).line((left + a, y, left + b, y), 0, 3)
            ImageDraw.Draw(image).line((x, 8 + a, x + rng.choice((0, 0, -8)), 8 + b), 0, 3)
    reading = reader.read(image)
    assert reading.text == "" or reading.confidence < 0.3


@pytest.mark.parametrize(("lines", "size"), [(2, (260, 100)), (3, (260, 150)), (3, (1200, 900))])
def test_read_is_not_confident_on_several_lines(reader, lines, size):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).multiline_text(
        (10, 0), "\n".join(["NO PARKING", "AT ANY TIME", "TOW AWAY"][:lines]), "black", load_font()
    )
    assert reader.read(image).confidence < 0.5


def test_character_centers_lie_in_their_boxes(reader):
    inside = []
    for text in [*SENTENCE.split(), "NO PARKING HERE", "AB-1234", SENTENCE[:60].strip()]:
        reading = reader.read(render_text(text))
        if reading.text == text:
            for character, (left, top, right, bottom) in zip(
                reading.characters, compute_character_boxes(text), strict=True
            ):
                x, y = np.mean(character.polygon, axis=0)
                inside.append(left <= x <= right and top <= y <= bottom)
    assert len(inside) > 150
    assert np.mean(inside) >= 0.9


@pytest.mark.parametrize("options", [{}, {"lexicon": Lexicon(SENTENCE.split())}, {"allow": "0123456789", "beam": 30}])
def test_reading_is_independent_of_batch_and_thread(reader, options):
    crops = list(varied_crops(120))
    together = list(reader.read_many(crops, **options))
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(partial(reader.read, **options), crops))
    for others in (alone, list(reader.read_many(crops[::-1], **options))[::-1]):
        assert [r.text for r in others] == [r.text for r in together]
        assert [r.confidence for r in others] == pytest.approx([r.confidence for r in together], abs=0.001)


def test_wide_beam_memory_is_bounded_across_crops():
    def peak(count):
        tracemalloc.start()
        try:
            list(reader.read_many([crop] * count, allow="0123456789", beam=100))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    reader, crop = Reader(threads=1), render_text("Harbour")
    assert peak(80) < 2 * peak(10)


def test_confidence_drops_for_one_ambiguous_digit(reader):
    clear, box = render_text("405172"), tuple(map(round, compute_character_boxes("405172")[2]))
    smudged = clear.copy()
    smudged.paste(clear.filter(ImageFilter.GaussianBlur(9)).crop(box), box)
    before, after = reader.read(clear), reader.read(smudged, pattern=r"\d{6}")
    assert after.confidence < 0.7 < before.confidence
    assert np.argmin([character.confidence for character in after.characters]) == 2


def test_read_many_is_lazy_and_copies_pixels(reader):
    def frames():
        buffer = np.empty((50, 120), np.uint8)
        for number in itertools.count(1000):
            buffer[:] = np.asarray(render_text(str(number)).convert("L").resize((120, 50)))
            yield buffer

    assert [reading.text for reading in itertools.islice(reader.read_many(frames()), 5)] == [
        str(n) for n in range(1000, 1005)
    ]


def test_read_many_keeps_the_order_of_long_lines():
    lines = [render_text(f"{number} {SENTENCE}"[:100]) for number in range(10, 50)]
    readings = Reader(threads=1).read_many([*lines[:35], b"no image", *lines[35:]])
    assert [(r.text or "--")[:2] for r in readings] == [*map(str, range(10, 45)), "--", *map(str, range(45, 50))]


def test_reader_and_reading_survive_pickling(reader):
    assert len(pickle.dumps(reader)) < 500
    reading = pickle.loads(pickle.dumps(Reader(threads=1))).read(render_text("Harbour"))
    assert pickle.loads(pickle.dumps(reading)).to_dict() == reader.read(render_text("Harbour")).to_dict()


def test_reader_rejects_invalid_arguments(reader):
    for call, message in [
        (lambda: reader.read_many("sign.jpg"), "use read"),
        (lambda: reader.read_many(noise(20, 60)), "use read"),
        (lambda: reader.read(render_text("a"), top=0), "top"),
        (lambda: reader.read(render_text("a"), min_confidence=80), "from 0 to 1"),
        (lambda: reader.read(render_text("a"), lexicon=["a"]), "Lexicon"),
        (lambda: Reader(threads=0), "threads"),
        (lambda: Reader(device="cuda"), "onnxruntime-gpu"),
    ]:
        with pytest.raises(RareError, match=message):
            call()


def test_reader_and_lexicon_expose_only_documented_members(reader):
    def list_public_members(instance):
        return {name for name in dir(instance) if not name.startswith("_")}

    assert list_public_members(reader) == {"charset", "detect_and_read", "read", "read_many", "read_regions"}
    assert list_public_members(Lexicon(["exit"])) == {"entries", "from_file", "ignore_case", "unspellable"}
