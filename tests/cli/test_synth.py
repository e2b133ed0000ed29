import json
import re

from fontTools import subset

from rare_ocr.datasets import read_dataset
from tests.helpers.commands import run_cli


def test_synth_writes_a_dataset_and_never_replaces_one(font_file, tmp_path):
    output_directory = tmp_path / "set"
    assert run_cli("synth", "-n", 30, "-o", output_directory, "--fonts", font_file).returncode == 0
    records = list(read_dataset(output_directory))
    geometry = [json.loads(line) for line in (output_directory / "geometry.jsonl").read_text().splitlines()]
    assert len(records) == 30
    assert [len(record.text) for record in records] == [len(entry["boxes"]) for entry in geometry]
    assert (output_directory / "sheet.png").is_file()
    assert run_cli("synth", "-n", 1, "-o", output_directory, "--fonts", font_file).returncode == 2
    assert len(list(read_dataset(output_directory))) == 30


def test_synth_renders_words_and_patterns_in_a_font_with_gaps(font_file, tmp_path):
    subset.main([str(font_file), "--text=ABCEHKMT0123456789-«", f"--output-file={tmp_path / 'plate.ttf'}"])
    (tmp_path / "words.txt").write_text("«TEA\nMATCH\nZOO\n", "utf-8")
    options = ["--fonts", tmp_path / "plate.ttf", "--words", tmp_path / "words.txt", "--pattern", r"[A-C]{2}-?\d{3}"]
    result = run_cli("synth", "-n", 60, "-o", tmp_path / "set", *options)
    assert "No font has a glyph for 'OZ'" in result.stderr
    texts = {record.text for record in read_dataset(tmp_path / "set")}
    assert {"«TEA", "MATCH"} < texts
    assert all(re.fullmatch(r"[A-C]{2}-?\d{3}", text) for text in texts - {"«TEA", "MATCH"})


def test_synth_rejects_right_to_left_text_before_writing(font_file, tmp_path):
    result = run_cli("synth", "-o", tmp_path / "set", "--fonts", font_file, "--pattern", "[א-ת]{3}")
    assert result.returncode == 2
    assert "right-to-left" in result.stderr
    assert not (tmp_path / "set").exists()
