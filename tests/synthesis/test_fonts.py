import string

import pytest
from fontTools import subset
from fontTools.ttLib import TTFont

from rare_ocr import RareError
from rare_ocr.model.charset import EUROPEAN_CHARACTERS, UNKNOWN_CHARACTER
from rare_ocr.synthesis.fonts import load_faces
from rare_ocr.synthesis.generator import Generator
from rare_ocr.synthesis.glyphs import needs_shaping


def write_remapped_font(font_file, path, mapping):
    """The font with some characters mapped to other glyphs, under glyph names that do not show it."""
    font = TTFont(font_file)
    names = font.getBestCmap()
    for table in font["cmap"].tables:
        if table.format in (4, 12):
            table.cmap |= {ord(character): names[ord(other)] for character, other in mapping.items()}
    font["post"].formatType = 3.0
    font.save(path)
    return path


def load_face(path):
    (face,) = load_faces([path], EUROPEAN_CHARACTERS)
    return face


def test_load_faces_accepts_the_whole_charset_of_a_complete_font(unicode_font_file):
    assert set(EUROPEAN_CHARACTERS) - load_face(unicode_font_file).characters == {UNKNOWN_CHARACTER}


def test_load_faces_marks_a_scripts_directory_as_cursive(font_file, tmp_path):
    directory = tmp_path / "scripts"
    directory.mkdir()
    font = TTFont(font_file)
    font.flavor = "woff"
    font.save(directory / "face.woff")
    assert load_face(directory).is_cursive
    assert not load_face(font_file).is_cursive


def test_load_faces_merges_the_subsets_of_a_web_font(unicode_font_file, tmp_path):
    for name, text in (("latin", string.printable), ("latin-ext", "łž")):
        output = f"--output-file={tmp_path / f'sans-{name}-400-normal.woff2'}"
        subset.main([str(unicode_font_file), f"--text={text}", "--flavor=woff2", output])
    face = load_face(tmp_path)
    assert face.characters >= set("Wrocław ž")
    assert face.get_glyph("ł").mask.shape[1] > face.get_glyph("l").mask.shape[1]


def test_generator_rejects_symbol_fonts_and_corrupt_files(font_file, tmp_path):
    mapping = dict(zip(string.ascii_letters + string.digits, "#%&*@?{}$+" * 7, strict=False))
    write_remapped_font(font_file, tmp_path / "symbols.ttf", mapping)
    (tmp_path / "corrupt.ttf").write_bytes(font_file.read_bytes()[:500])
    for source in (tmp_path, tmp_path / "symbols.ttf"):
        with pytest.raises(RareError, match="no legible font"):
            Generator([source])


def test_load_faces_drops_capitals_mapped_to_lowercase(font_file, tmp_path):
    mapping = {letter: letter.upper() for letter in string.ascii_lowercase}
    face = load_face(write_remapped_font(font_file, tmp_path / "capitals.ttf", mapping))
    assert "A" in face.characters
    assert "a" not in face.characters


def test_load_faces_drops_letters_that_look_like_their_base(unicode_font_file, tmp_path):
    face = load_face(write_remapped_font(unicode_font_file, tmp_path / "plain.ttf", {"ł": "l", "ž": "z", "и": "u"}))
    assert face.characters.isdisjoint("łžи")
    assert face.characters >= set("lzuøš")


def test_needs_shaping_detects_complex_scripts():
    assert [needs_shaping(text) for text in ("हिन्दी", "ที่", "café", "北京", "Жук")] == [True, True, False, False, False]
