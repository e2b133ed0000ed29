import json
import re
import zipfile
from dataclasses import replace

import pytest

from rare_ocr import ModelError, Reader
from rare_ocr.model.archive import DEFAULT_MODEL_PATH, load_model
from tests.helpers.models import write_edited_model
from tests.helpers.rendering import render_text


def test_save_archive_round_trips(tmp_path):
    load_model().save_archive(tmp_path / "copy.rare")
    assert load_model(tmp_path / "copy.rare") == load_model()
    assert Reader(tmp_path / "copy.rare").read(render_text("Harbour")).text == "Harbour"


def write_header(path, header):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(header))


def write_with_bit_flip(path):
    content = bytearray(DEFAULT_MODEL_PATH.read_bytes())
    content[len(content) // 4] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("write_model", "reason"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_bytes(DEFAULT_MODEL_PATH.read_bytes()[:100_000]), "corrupt"),
        (write_with_bit_flip, "corrupt"),
        (lambda path: replace(load_model(), decoder_graph=b"junk").save_archive(path), "corrupt"),
        (lambda path: path.write_bytes(b"\x80\x04pickle"), "not a rare-ocr model"),
        (lambda path: write_header(path, {"format": "another"}), "not a rare-ocr model"),
        (lambda path: write_header(path, {"format": "rare-ocr model", "version": 99}), "newer"),
    ],
)
def test_reader_rejects_invalid_model_by_name(tmp_path, write_model, reason):
    write_model(tmp_path / "odd.rare")
    with pytest.raises(ModelError, match=rf"odd\.rare.*{reason}"):
        Reader(tmp_path / "odd.rare")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("calibration.slope", float("nan"), "slope must be a finite number, got nan"),
        ("calibration.slope", -1, "slope must be positive"),
        ("calibration.offset", float("inf"), "offset must be a finite number, got inf"),
        ("calibration.offset", "0", "offset must be a finite number, got '0'"),
        ("version", "1", "version must be a positive integer, got '1'"),
        ("origin", [], "origin must be a JSON object, got []"),
        ("network.characters", ["a", "b"], "characters must be a string"),
        ("network.height", 32.0, "height must be an integer, got 32.0"),
        ("network.widths", [64.5], "widths must be an integer, got 64.5"),
        ("network.widths", 64, "widths must be a list, got 64"),
        ("network.thumbnail", [16], "thumbnail must be a list of 2 items"),
        ("network.ctc", None, "ctc must be true or false, got None"),
        ("network.start", "other", "start must be one of"),
        ("network.oversampling", 1e9, "oversampling must be at most 16"),
        ("network.characters", "abc", "network.characters has (4, 4) classes and groups, the graphs (38, 38)"),
        ("network.decoder", 40, "the graphs do not run"),
        ("network.fiducials", 10, "the graphs do not run"),
    ],
)
def test_reader_rejects_edited_header(tmp_path, key, value, message):
    table, _, name = key.rpartition(".")
    path = write_edited_model(tmp_path / "my.rare", lambda header: header.get(table, header).update({name: value}))
    with pytest.raises(ModelError, match=rf"my\.rare.*{re.escape(message)}"):
        Reader(path)
