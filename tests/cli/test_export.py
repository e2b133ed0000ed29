import json

import onnxruntime
import pytest

from rare_ocr.model.archive import load_model
from tests.helpers.commands import run_cli
from tests.helpers.models import STORED_MODEL, write_edited_model


def test_export_overwrites_graph_and_charset_file(tmp_path):
    for name in ("rare.onnx", "rare.charset.json"):
        (tmp_path / name).write_text("previous")
    assert run_cli("export", "-o", "rare.onnx", "--model", STORED_MODEL, "--overwrite", cwd=tmp_path).returncode == 0
    metadata = onnxruntime.InferenceSession(tmp_path / "rare.onnx").get_modelmeta().custom_metadata_map
    expected = ["", *load_model(STORED_MODEL).architecture.characters]
    assert json.loads((tmp_path / "rare.charset.json").read_text()) == json.loads(metadata["charset"]) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o my.rare", "my.rare already exists; pass --overwrite"),
        ("-o old.onnx", "old.charset.json already exists"),
        ("-o my.rare --model my.rare --overwrite", "is also the input"),
        ("-o . --overwrite", ". is a directory"),
        ("-o new.onnx --width 0", "--width must be from 64 to 2048, got 0"),
        ("-o new.onnx --model my.rare", "my.rare is corrupt"),
    ],
)
def test_export_rejects_invalid_call_and_writes_nothing(tmp_path, arguments, message):
    write_edited_model(tmp_path / "my.rare", lambda header: header["network"].update(characters="abc"))
    (tmp_path / "old.charset.json").write_text("previous")
    expected = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = run_cli("export", *arguments.split(), cwd=tmp_path)
    assert result.returncode == 2
    assert message in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == expected
