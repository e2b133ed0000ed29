"""Parsing lexicon files."""

import pytest

from rare_ocr import ConstraintError, Lexicon
from rare_ocr.decoding.constraints import hunspell, word_lists


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.txt", "aspirin\nCafé, 1,5\nNA\n0072"),
        ("list.txt", "\ufeffaspirin \r\n\r\n Cafe\u0301, 1,5\r\nNA\r\naspirin\r\n0072\r\n"),
        ("list.csv", 'Name\naspirin\n"Café, 1,5"\n,\nNA\n"0072"\n'),
        ("list.csv", "sep=;\nOur drugs\n\nId;Word\n1;aspirin\n2;Café, 1,5\n3;NA\n4;0072\n"),
        ("list.csv", "word\naspirin\nCafé, 1,5\nNA\n0072\n"),
        ("list.txt", "# Our drugs\naspirin\nCafé,\u00a01,5\nNA\n0072\n"),
        ("LIST.CSV", "aspirin;\nCafé, 1,5;\nNA;\n0072;\n"),
    ],
)
def test_from_file_reads_each_list_dialect(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert Lexicon.from_file(tmp_path / name).entries == ("aspirin", "Café, 1,5", "NA", "0072")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("list.txt", b" \n\n", "empty"),
        ("list.txt", "é".encode("utf-16"), "UTF-8"),
        ("list.txt", b"one, two, three", "one line"),
        ("list.txt", b"one\t17\ntwo\t5", "line 1: 2 columns"),
        ("list.dic", b"1\nwork/S", "list.aff"),
    ],
)
def test_from_file_rejects_ambiguous_list(tmp_path, name, content, reason):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ConstraintError, match=reason):
        Lexicon.from_file(tmp_path / name)


def test_from_file_expands_hunspell_affixes(tmp_path):
    affixes = """SET ISO8859-1\nNEEDAFFIX n\nFORBIDDENWORD f
PFX R Y 1\nPFX R 0 re .
SFX S Y 2\nSFX S y ies [^aeiou]y\nSFX S 0 s [^y]
SFX E N 1\nSFX E 0 er/S .
"""
    (tmp_path / "xx.aff").write_text(affixes)
    (tmp_path / "xx.dic").write_bytes("5\ntry/RS\nwork/E\ncafé/S\nscissor/Sn\nretries/f\n".encode("latin-1"))
    expected = {"try", "tries", "retry", "work", "worker", "workers", "café", "cafés", "scissors"}
    assert set(Lexicon.from_file(tmp_path / "xx.dic").entries) == expected


def write_dictionary(directory, affixes, stems):
    (directory / "xx.aff").write_text(f"SET UTF-8\n{affixes}", "utf-8")
    (directory / "xx.dic").write_text(stems, "utf-8")
    return directory / "xx.dic"


@pytest.mark.parametrize(
    ("affixes", "stems", "expected"),
    [
        ("OCONV 1\nOCONV ĳ ij\n", "2\naltĳd\naltaar\n", ("altijd", "altaar")),
        ("", "\ufeff1\n\tCopyright\n# License\n/ Authors\nword # note\n", ("word",)),
        (
            "CIRCUMFIX X\nPFX G Y 1\nPFX G 0 ge/X .\nSFX T Y 1\nSFX T 0 t/GX .\n",
            "1\nsag/TG\n",
            ("sag", "gesagt"),
        ),
    ],
)
def test_from_file_applies_hunspell_directives(tmp_path, affixes, stems, expected):
    assert Lexicon.from_file(write_dictionary(tmp_path, affixes, stems)).entries == expected


def test_from_file_never_truncates_hunspell_dictionary(tmp_path, monkeypatch):
    path = write_dictionary(tmp_path, "SFX S Y 2\nSFX S 0 s .\nSFX S 0 s .\n", "2\na/S\nz/S\n")
    monkeypatch.setattr(word_lists, "MAX_ENTRIES", 4)
    assert Lexicon.from_file(path).entries == ("a", "as", "z", "zs")
    monkeypatch.setattr(word_lists, "MAX_ENTRIES", 3)
    with pytest.raises(ConstraintError, match="over the limit of 3 entries"):
        Lexicon.from_file(path)
    monkeypatch.setattr(hunspell, "_MAX_RULE_TESTS", 2)
    with pytest.raises(ConstraintError, match="2 affix tests"):
        Lexicon.from_file(path)


@pytest.mark.parametrize(
    "text",
    [
        'name,city\n"Smith; Jones",Leeds\nBakery,York\n',
        'word,note\r\nSmith; Jones,"a\tb"\r\nBakery,open; daily\r\n',
        'city;name\nLeeds, UK;"Smith; Jones"\nYork;Bakery\n',
        "name\nSmith; Jones\nBakery\n",
        "```csv\nname,city\nSmith; Jones,Leeds\nBakery,York\n```\n",
        "Values,\nname,city\nSmith; Jones,Leeds\nBakery,York\n",
        '"Smith; Jones"\nBakery\n',
    ],
)
def test_parse_entries_keeps_semicolon_in_cell(text):
    assert word_lists.parse_entries(text, "shops.csv") == ["Smith; Jones", "Bakery"]


@pytest.mark.parametrize(
    ("text", "message"),
    [('word\n"open\nshut\n', "line 2: not valid CSV"), ("name,city\nSmith, Jones,Leeds\n", "line 2: 3 columns")],
)
def test_parse_entries_rejects_malformed_table(text, message):
    with pytest.raises(ConstraintError, match=message):
        word_lists.parse_entries(text, "shops.csv")
