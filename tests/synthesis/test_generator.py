import re
from random import Random

import cv2
import numpy as np
import pytest

from rare_ocr import RareError
from rare_ocr.model.charset import DEFAULT_CHARACTERS, EUROPEAN_CHARACTERS, UNKNOWN_CHARACTER, UNREADABLE_LABEL
from rare_ocr.synthesis.generator import Generator
from rare_ocr.synthesis.kinds import KINDS

LABEL_PATTERNS = {
    "sign": r"\S.*|\S",
    "stack": r".{2,}",
    "serial": r"[A-Z0-9]{3,12}",
    "plate": r"[A-Z0-9][A-Z0-9 .-]{2,12}",
    "prose": r"[^\W_].*",
    "code": r".{2,}",
    "mixed_case_code": r"[A-Za-z0-9]+",
    "word_like_code": r"[A-Za-z0-9]+",
    "address": r"[a-z0-9@:/\\_.?=-]+",
    "quantity": r".*[\d+-].*",
    "machine_readable_zone": r"[A-Z0-9<]+",
    "leader": r".*[^.](\.{3}|-{4,}|\*{4,}|={4,})[^.].*",
    "superscript": r".*(\d|[²³]|st|nd|rd|th)",
    "subtitle": r".*'.*",
    "strikethrough": r"\S.*",
    "form": r"\S.*",
    "dot_matrix": r"[^a-z]+",
    "rare_letters": r".*([^\x00-\x7f]|I|SS).*",
    "unknown_glyphs": f".*{UNKNOWN_CHARACTER}.*",
    "rotated": UNREADABLE_LABEL,
    "mirrored": UNREADABLE_LABEL,
    "multiline": UNREADABLE_LABEL,
    "blank": "",
}


def generate_labels(generator, kind, count, aspects=(0, 7)):
    rng = Random(kind)
    return [sample.text for _ in range(count) if (sample := generator.generate_kind(kind, rng, aspects))]


def test_generator_is_deterministic_for_a_seed(generator, font_file):
    other = Generator([font_file])
    for seed in range(40):
        first = generator.generate_sample(Random(seed))
        second = other.generate_sample(Random(seed))
        assert first.text == second.text
        assert np.array_equal(first.pixels, second.pixels)


def test_generator_covers_text_forms_with_only_the_fonts_glyphs(generator):
    rng = Random(0)
    aspect_ranges = [(0, 4)] * 1500 + [(4, 8)] * 600 + [(8, 15)] * 50 + [(35, 59)] * 5
    samples = [generator.generate_sample(rng, aspects) for aspects in aspect_ranges]
    texts = [sample.text for sample in samples]
    # Exponents are plain digits, raised.
    assert set("".join(texts)) <= generator.faces[0].characters | {"²", "³", UNKNOWN_CHARACTER}
    assert "é" not in generator.faces[0].characters
    patterns = ("", UNREADABLE_LABEL, ".", r"\d+\.\d\d", r"[A-Z]{4,}", r"[A-Z][a-z]+", r"www\..*", r"\d{3} [A-Z]{3}")
    for pattern in (*patterns, r".*(.)\1{4}.*", r".{70,}"):
        assert any(re.fullmatch(pattern, text) for text in texts), pattern
    for sample in samples:
        assert sample.pixels.dtype == np.uint8
        if sample.text.strip():
            assert sample.fiducials.shape == (20, 2)
            assert sample.boxes.shape == (len(sample.text), 4, 2)


def test_generator_often_puts_o_and_zero_in_one_code(generator):
    rng = Random(1)
    texts = [generator.generate_sample(rng).text for _ in range(1000)]
    assert sum(text.isalnum() and {"O", "0"} <= set(text) for text in texts) > 15


@pytest.mark.parametrize("kind", KINDS)
def test_kind_gives_its_labels_and_characters_between_the_fiducials(unicode_generator, kind):
    rng = Random(kind)
    aspects = (8, 15) if KINDS[kind].aspects[0] else (0, 7)
    for _ in range(25):
        sample = unicode_generator.generate_kind(kind, rng, aspects)
        assert re.fullmatch(LABEL_PATTERNS[kind], sample.text), sample.text
        assert set(sample.text) <= set(EUROPEAN_CHARACTERS)
        if sample.text.strip():
            outline = np.vstack([sample.fiducials[:10], sample.fiducials[:9:-1]]).astype(np.float32)
            centers = sample.boxes.mean(1).tolist()
            assert len(centers) == len(sample.text)
            assert all(cv2.pointPolygonTest(outline, center, measureDist=False) > 0 for center in centers)


def test_rare_letters_cover_every_letter_of_the_charset(unicode_generator):
    text = "".join(generate_labels(unicode_generator, "rare_letters", 900))
    assert {c for c in EUROPEAN_CHARACTERS if c.islower() and not c.isascii()} - set(text.lower()) <= {"µ"}
    assert "İ" in text


def test_unknown_glyphs_keep_the_digits_among_them(unicode_generator):
    labels = generate_labels(unicode_generator, "unknown_glyphs", 150)
    assert any(re.fullmatch(rf"{UNKNOWN_CHARACTER}+\d+{UNKNOWN_CHARACTER}+", label) for label in labels)
    assert any(re.search(rf"[a-z]{UNKNOWN_CHARACTER}[a-z]", label) for label in labels)


def test_unknown_glyphs_are_unreadable_for_a_charset_without_the_class(unicode_font_file):
    generator = Generator([unicode_font_file], characters=DEFAULT_CHARACTERS)
    assert set(generate_labels(generator, "unknown_glyphs", 20)) == {UNREADABLE_LABEL}


def test_kind_weights_replace_the_defaults(font_file):
    generator = Generator([font_file], kind_weights=dict.fromkeys(KINDS, 0) | {"serial": 1})
    rng = Random(0)
    assert all(re.fullmatch(LABEL_PATTERNS["serial"], generator.generate_sample(rng).text) for _ in range(30))
    with pytest.raises(RareError, match="no kind with a positive weight has that shape"):
        generator.generate_sample(rng, (20, 30))
