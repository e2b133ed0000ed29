import csv
import io
import json
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from rare_ocr import Reader
from rare_ocr.common.formula_escaping import escape_formulas
from rare_ocr.imaging.cropping import load_crop
from rare_ocr.imaging.preprocessing import resize_image
from rare_ocr.model.archive import load_model
from tests.helpers.commands import run_cli
from tests.helpers.rendering import encode_image, render_text, write_dataset

TEXTS = ["Harbour", "=SUM(A1)", "-0.75"]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("crops") / "set", TEXTS)


def test_read_prints_paths_only_for_several_files(directory):
    assert run_cli("read", directory / "images/0.png").stdout == "Harbour\n"
    assert run_cli("read", "-", input=encode_image(render_text("Harbour")), encoding=None).stdout == b"Harbour\n"
    assert run_cli("read", "images", cwd=directory).stdout == "".join(
        f"images/{n}.png\t{text}\n" for n, text in enumerate(TEXTS)
    )


def test_read_reports_an_unreadable_file_in_its_record(directory, tmp_path):
    (tmp_path / "words.txt").write_text("harbour\nhaven\n")
    paths = [directory / "images/0.png", directory / "gt.tsv", tmp_path, directory / "images/2.png"]
    result = run_cli(
        "read", *paths, "--format", "jsonl", "--top", 2, "--lexicon", tmp_path / "words.txt", "--min-confidence", 0.5
    )
    good, bad, empty, unmatched = map(json.loads, result.stdout.splitlines())
    assert result.returncode == 1
    assert good.keys() == {"path", "text", "confidence", "angle", "characters", "alternatives", "unconstrained"}
    assert [alternative["text"] for alternative in good["alternatives"]] == ["harbour", "haven"]
    assert (bad.keys(), empty["error"]) == ({"path", "error"}, "the directory holds no images")
    assert (unmatched["text"], unmatched["unconstrained"]) == (None, "-0.75")
    assert "gt.tsv: not an image" in result.stderr


def test_read_csv_escapes_spreadsheet_formulas(directory):
    rows = list(csv.DictReader(io.StringIO(run_cli("read", directory, "@x;=1\n.png", "--format", "csv").stdout)))
    assert [row["text"] for row in rows] == ["Harbour", "'=SUM(A1)", "-0.75", ""]
    assert rows[3]["path"] == "'@x;'=1\\n.png"
    assert [escape_formulas(cell) for cell in ("+1+1", " =1", "-2+3", "+44", "a=b")] == [
        "'+1+1",
        "' =1",
        "'-2+3",
        "+44",
        "a=b",
    ]


def test_read_exits_quietly_on_a_closed_pipe(directory):
    command = [sys.executable, "-m", "rare_ocr", "read", "--format", "jsonl", *[directory / "images/0.png"] * 600]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"Harbour" in process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--pattern", "(a"], "missing ), unterminated subpattern"),
        (["--model", "gt.tsv"], "not a rare-ocr model: File is not a zip file"),
        (["--lexicon", "none.txt"], "rare: none.txt: No such file or directory"),
        (["--format", "xml"], "Invalid value for '--format': 'xml'"),
        (["--beam", "wide"], "rare: --beam must be a number or 'exact', not 'wide'"),
    ],
)
def test_read_rejects_invalid_option(directory, options, message):
    result = run_cli("read", "images", *options, cwd=directory)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_evaluate_counts_every_row(tmp_path):
    write_dataset(tmp_path, ["Harbour", "Exit", "Stop", "Open", "Gate"])
    (tmp_path / "gt.tsv").write_text(
        "".join(f"images/{n}.png\t{t}\n" for n, t in enumerate(["Harbour", "EXIT!", "Shop", "Open", "Gate", "Gone"]))
    )
    (tmp_path / "images/3.png").write_bytes(b"cut")
    result = run_cli("evaluate", tmp_path, "--format", "json")
    report = json.loads(result.stdout)
    assert report.items() >= {"dataset": str(tmp_path), "samples": 6, "exact": 33.33, "alphanumeric": 50.0}.items()
    assert (len(report["unusable"]), report["mistakes"][0]["label"], result.returncode) == (2, "Shop", 1)
    assert {"33.33%", "50.00%", "exact", "alphanumeric"} <= set(run_cli("evaluate", tmp_path).stdout.split())


def test_evaluate_takes_a_lexicon_for_each_image(tmp_path):
    write_dataset(tmp_path, ["Stop", "Stop"])
    (tmp_path / "lists.tsv").write_text("images/1.png\tSHOP SIGN\nimages/0.png\tSTOP SIGN\n")
    report = json.loads(run_cli("evaluate", tmp_path, "--lexicons", tmp_path / "lists.tsv", "--format", "json").stdout)
    assert (report["alphanumeric"], report["mistakes"][0]["text"]) == (50, "SHOP")


def test_info_names_the_charset(reader):
    assert json.loads(run_cli("info", "--format", "json").stdout)["charset"] == reader.charset.characters
    assert "fiducials: 20" in run_cli("info").stdout


def test_explain_writes_the_notebook_image(directory, tmp_path, reader):
    image = directory / "images/0.png"
    assert run_cli("explain", image, "-o", tmp_path / "how.png").stdout == "Harbour\n"
    shown = Image.open(io.BytesIO(reader.read(image)._repr_png_()))
    assert np.array_equal(shown, Image.open(tmp_path / "how.png"))
    assert (np.asarray(shown) == (255, 61, 113)).all(axis=2).sum() > 20 * 20  # the fiducial points
    assert run_cli("explain", image, "-o", image).returncode == 2
    others = [
        reader.read(np.zeros((9, 9))),
        *reader.read_regions(image, [[[0, 0], [150, 3], [150, 40], [2, 44]]]),
        *reader.read_many([image]),
    ]
    assert all(reading._repr_png_().startswith(b"\x89PNG") for reading in others)


@pytest.mark.parametrize(
    ("options", "texts"),
    [
        ([], ["Fountain", "Cathedral"]),
        (["--width", 64], ["Exit", "a", "12.50", "Bakery", "q7Z"]),
        (["--width", 192], ["NO PARKING AT NIGHT"]),
    ],
)
def test_export_agrees_with_the_greedy_pass(tmp_path, options, texts):
    assert run_cli("export", "-o", tmp_path / "rare.onnx", *options).returncode == 0
    session = onnxruntime.InferenceSession(tmp_path / "rare.onnx")
    charset = json.loads(session.get_modelmeta().custom_metadata_map["charset"])
    greys = [load_crop(render_text(text)).gray for text in texts]
    widths = {load_model().architecture.select_rectified_width(gray.shape[1] / gray.shape[0]) for gray in greys}
    assert widths == {int(session.get_modelmeta().custom_metadata_map["rectified_width"])}
    pixels = np.array([resize_image(gray, session.get_inputs()[0].shape[1:]) for gray in greys])
    ids, scores = session.run(["ids", "scores"], {"pixels": pixels})
    readings = list(Reader(prior=False, second_look=False).read_many(greys))
    assert (
        ["".join(charset[number] for number in row) for row in ids] == [reading.text for reading in readings] == texts
    )
    assert ids.shape == (len(texts), max(map(len, texts)) + 1)
    for row, reading in zip(scores, readings, strict=True):
        assert np.allclose(row[: len(reading.text)], reading.trace.token_probabilities, atol=1e-3)


def test_read_starts_no_telemetry(directory, tmp_path):
    """ONNX Runtime's would store a device id in the home directory. The environment is bare, since CI's silences it."""
    result = run_cli("read", directory / "images/0.png", env={"HOME": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"})
    assert result.stdout == "Harbour\n"
    assert list(tmp_path.iterdir()) == []
