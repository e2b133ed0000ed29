import pickle

import numpy as np
import pytest
from PIL import ImageFilter

from rare_ocr import ConstraintError, Lexicon
from tests.helpers.rendering import render_text

DRUGS = ["ASPIRIN", "PARACETAMOL", "NAPROXEN", "KETOPROFEN", "IBUPROFIN"]


@pytest.mark.parametrize(
    ("text", "entries", "expected"),
    [
        ("IBUPROFEN", ["Aspirin", "Ibuprofen"], "Ibuprofen"),
        ("Joe's", ["JOES", "JOE", "JONES"], "JOES"),
        ("JOES", ["Joe's", "Joe", "Jones"], "Joe's"),
        ("Joe's", ["JOES", "Joe's"], "Joe's"),
        ("JOES", ["JOES", "Joe's"], "JOES"),
        ("Joe's", ["Joe’s", "Jones"], "Joe’s"),
        ("New York 12", ["NEW YORK 12", "NEW YORK 13", "NEW YORK"], "NEW YORK 12"),
        ("12.5", ["125", "12.5", "1.25"], "12.5"),
        ("Polish", ["polish", "Polish"], "Polish"),
        ("polish", ["Polish", "polish"], "polish"),
        ("cafe", ["café", "cafe"], "cafe"),
        ("CAFE", ["café", "cake"], "café"),
    ],
)
def test_lexicon_returns_the_entry_as_listed(reader, text, entries, expected):
    reading = reader.read(render_text(text), lexicon=Lexicon(entries))
    assert (reading.text, reading.unconstrained) == (expected, text)
    assert reading.confidence > 0.7


@pytest.mark.parametrize(
    ("text", "constraint"),
    [
        ("IBUPROFEN", {"lexicon": Lexicon(DRUGS)}),
        ("IBUPROFEN", {"lexicon": Lexicon(["ASPIRIN"])}),
        ("IBUPROFEN", {"lexicon": Lexicon(["ibuprofen"], ignore_case=False)}),
        ("IBUPROFEN", {"pattern": r"\d{4}"}),
        ("IBUPROFEN", {"allow": "0123456789"}),
        ("AB1234", {"lexicon": Lexicon(["AB1274", "AB123"])}),
        ("12.5", {"lexicon": Lexicon(["125"])}),
        ("-75", {"allow": "0123456789"}),
    ],
)
def test_constraint_gives_a_forced_answer_low_confidence(reader, text, constraint):
    reading = reader.read(render_text(text), **constraint)
    assert reading.text not in (None, text)
    assert (reading.unconstrained, reading.confidence < 0.1) == (text, True)
    assert reader.read(render_text(text), min_confidence=0.5, **constraint).text is None


def test_lexicon_raises_the_confidence_of_a_blurred_entry(reader):
    images = (
        render_text("NAPROXEN").filter(ImageFilter.GaussianBlur(radius)) for radius in np.arange(2, 9, 0.1).tolist()
    )
    blurred = next(image for image in images if reader.read(image).confidence < 0.4)
    reading = reader.read(blurred, lexicon=Lexicon(DRUGS))
    assert (reading.text, reading.confidence > 0.8) == ("NAPROXEN", True)


@pytest.mark.parametrize(
    ("text", "constraint", "expected"),
    [
        ("389.", {"allow": "0123456789"}, "389"),
        ("1S3", {"allow": "0123456789"}, "153"),
        ("1234 5678", {"pattern": r"\d{8}"}, "12345678"),
        ("ABC-1234", {"pattern": r"^[A-Z]{3}-?\d{4}$"}, "ABC-1234"),
        ("B0X-1O1", {"pattern": r"[A-Z]{3}-\d{3}"}, "BOX-101"),
        ("B0X", {"pattern": "...", "allow": "BOX8"}, "BOX"),
        ("A-17", {"lexicon": Lexicon(["A-17", "A-11", "417"]), "pattern": r"A.*", "allow": "A-1"}, "A-11"),
    ],
)
def test_pattern_and_allowlist_select_the_answer(reader, text, constraint, expected):
    assert reader.read(render_text(text), **constraint).text == expected


def test_pattern_longer_than_the_crop_is_satisfied(reader):
    assert len(reader.read(render_text("12"), pattern=r"\d{60}").text) == 60


def test_constraint_does_not_match_a_blank_crop(reader):
    blank = np.full((32, 100), 200, np.uint8)
    assert reader.read(blank, min_confidence=0.5).text == ""
    for constraint in ({"lexicon": Lexicon(DRUGS)}, {"pattern": ".*"}, {"allow": "12"}):
        assert reader.read(blank, **constraint).to_dict().items() >= {"text": None, "unconstrained": ""}.items()


def test_alternatives_are_distinct_and_do_not_change_the_answer(reader):
    for radius in (0, 5):
        image = render_text("Harbour").filter(ImageFilter.GaussianBlur(radius))
        plain, ranked = reader.read(image), reader.read(image, top=5)
        assert (ranked.text, ranked.confidence) == (plain.text, plain.confidence)
        assert len({alternative.text for alternative in ranked.alternatives}) == 5
        assert sum(alternative.confidence for alternative in ranked.alternatives) <= 1 + 1e-9


@pytest.mark.parametrize(
    ("constraint", "reason"),
    [
        ({"pattern": "(a"}, "not a regular expression"),
        ({"pattern": r"(a)\1"}, "back-references"),
        ({"pattern": "(?=a)a"}, "lookahead"),
        ({"pattern": r"a\bb"}, "inside it"),
        ({"pattern": "a*+a"}, "possessive"),
        ({"pattern": "[ab]*a[ab]{25}"}, "too large"),
        ({"pattern": "(a{900}){900}"}, "too large"),
        ({"pattern": "a{999999999}"}, "too large"),
        ({"pattern": "a" * 1001}, "1000 characters"),
        ({"pattern": "北京"}, "no text"),
        ({"pattern": r"\d+", "allow": "abc"}, "no text"),
        ({"allow": ""}, "allowlist"),
        ({"lexicon": Lexicon(["北京"])}, "cannot spell any"),
        ({"lexicon": Lexicon(["abc"]), "pattern": r"\d+"}, "no entry"),
        ({"beam": "exact"}, "needs a lexicon"),
    ],
)
def test_constraint_errors_are_raised_before_reading(reader, constraint, reason):
    with pytest.raises(ConstraintError, match=reason):
        reader.read_many([], **constraint)


def test_lexicon_reports_unspellable_entries(reader, caplog):
    lexicon = pickle.loads(pickle.dumps(Lexicon(["EXIT", "北京", "Dvořák", "Жук"])))
    assert lexicon.unspellable(reader.charset.characters) == ["北京", "Жук"]
    assert reader.read(render_text("Dvorak"), lexicon=lexicon).text == "Dvořák"
    assert "cannot spell 2 lexicon entries" in caplog.text
