import pytest

from rare_ocr.decoding.separators import find_separators, remove_separators


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("KXT-4821", "KXT4821"),
        ("Joe’s Diner, No.5", "JoesDinerNo5"),
        ("389.", "389"),
        ("(555) 123-4567", "5551234567"),
        ("2024-01-05", "20240105"),
        ("TOTAL...1,250.00", "TOTAL1250.00"),
        ("1/2 mg", "1/2mg"),
        ("500-1000 mg", "500-1000mg"),
        ("12. 50", "12.50"),
        ("(26.44)", "(26.44"),
    ],
)
def test_separators_are_removed(text, expected):
    assert remove_separators(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("AB-", "AB+", "C#", "C++", "3/4", "26.44-", "-$904.16", "<758", ".5", "1,250", "12:30", "5%", "10-20"),
        *("1 1/2", "1e-5", "USD-5.00", "5'10\"", "±3", "m²", "9\ufffd"),
    ],
)
def test_separators_exclude_marks_that_change_a_value(text):
    assert find_separators(text) == set()
