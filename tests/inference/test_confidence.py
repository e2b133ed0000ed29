"""A constraint or the word prior never gives a confident answer that the image contradicts."""

import string
from dataclasses import replace
from random import Random

import pytest
from PIL import ImageFilter

from rare_ocr import Lexicon, Reader
from rare_ocr.model.archive import load_model
from rare_ocr.model.charset import UNKNOWN_CHARACTER
from tests.helpers.rendering import render_text

WORDLIKE_CODES = ["BENEFIT5", "ACT1ONS", "rcquired", "PR0BLEM", "5TATION", "NUM8ERS", "SERVIC3", "hcspital"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1/2 mg", {"lexicon": Lexicon(["12 mg", "25 mg"])}),
        ("AB-", {"lexicon": Lexicon(["AB+", "O+"])}),
        ("C#", {"lexicon": Lexicon(["C++"])}),
        ("34", {"lexicon": Lexicon(["3/4"])}),
        ("26.44-", {"pattern": r"-?\d+\.\d\d"}),
        ("-$904.16", {"pattern": r"\$?\d+\.\d\d"}),
        ("8/5", {"allow": string.digits}),
        ("<758", {"allow": string.digits}),
    ],
)
def test_confidence_is_low_when_a_significant_mark_changes(reader, text, options):
    assert reader.read(render_text(text), **options).confidence < 0.1


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("DE89 3704 0044 0532 0130 00", {"pattern": r"DE\d{20}"}),
        ("4539 1488 0343 6467", {"allow": string.digits}),
        ("NEW YORK CITY", {"lexicon": Lexicon(["NEWYORKCITY", "NEW JERSEY"])}),
    ],
)
def test_confidence_is_unchanged_when_spaces_are_dropped(reader, text, options):
    reading = reader.read(render_text(text), **options)
    assert reading.text == text.replace(" ", "")
    assert reading.confidence >= reader.read(render_text(text)).confidence - 0.02


@pytest.mark.parametrize("text", ["KXT-4821", "2024-01-05", "389."])
def test_confidence_stays_high_when_separators_are_dropped(reader, text):
    reading = reader.read(render_text(text), allow=string.ascii_uppercase + string.digits)
    assert reading.text == "".join(filter(str.isalnum, text))
    assert reading.confidence > 0.5


def test_confidence_is_low_for_any_edit_of_a_confident_reading(reader):
    rng = Random(0)
    checked_count = 0
    for _ in range(60):
        text = "".join(
            [*rng.choices("ABEGS0158", k=2), rng.choice("27"), rng.choice("./:+4"), *rng.choices("3569", k=2)]
        )
        image = render_text(text).filter(ImageFilter.GaussianBlur(rng.uniform(0, 3)))
        unconstrained = reader.read(image)
        if unconstrained.text != text or unconstrained.confidence < 0.9:
            continue
        index = rng.randrange(len(text))
        replacement = rng.choice(["", text[index] + rng.choice("1/+"), rng.choice("OIB86/%".replace(text[index], ""))])
        edited = text[:index] + replacement + text[index + 1 :]
        for options in ({"lexicon": Lexicon([edited])}, {"pattern": "".join(f"[{c}]" for c in edited)}):
            assert reader.read(image, **options).confidence <= 0.1, (text, edited)
        checked_count += 1
    assert checked_count >= 20


def test_word_prior_leaves_sharp_text_unchanged(reader):
    images = list(map(render_text, WORDLIKE_CODES))
    expected = [reading.text.upper() for reading in Reader(prior=False).read_many(images)]
    assert [reading.text.upper() for reading in reader.read_many(images)] == expected


def test_word_prior_corrects_blurred_words_without_confidence(reader):
    words = ["hospital", "required", "station", "benefits", "problem", "service", "numbers", "actions"] * 4
    images = [render_text(word).filter(ImageFilter.GaussianBlur(3.5 + index / 16)) for index, word in enumerate(words)]
    readings = zip(words, reader.read_many(images), Reader(prior=False).read_many(images), strict=True)
    corrected = [reading for word, reading, plain in readings if reading.text == word != plain.text.lower()]
    assert corrected
    assert max(reading.confidence for reading in corrected) < 0.5


@pytest.mark.parametrize(
    "options", [{}, {"pattern": ".+"}, {"allow": string.digits}, {"lexicon": Lexicon(["4821", "48721", "48#21"])}]
)
def test_confidence_is_zero_with_an_unknown_glyph(options):
    """The class of the digit 7 is relabeled as the unknown character, so that any weights decode it."""
    model = load_model()
    characters = model.architecture.characters.replace(UNKNOWN_CHARACTER, "\ue000").replace("7", UNKNOWN_CHARACTER)
    reader = Reader(replace(model, architecture=replace(model.architecture, characters=characters)))
    reading = reader.read(render_text("48721"), top=3, **options)
    assert (reading.unconstrained or reading.text) == f"48{UNKNOWN_CHARACTER}21"
    assert {reading.confidence, *(alternative.confidence for alternative in reading.alternatives)} == {0}
    assert all(c.confidence < 1e-6 for c in reading.characters if c.text == UNKNOWN_CHARACTER)
