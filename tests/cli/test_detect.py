import csv
import json

import pytest
from click.testing import CliRunner
from PIL import Image

from rare_ocr import RareError
from rare_ocr.cli import command_group
from rare_ocr.datasets import read_dataset
from tests.helpers.photos import RECEIPT_ROWS, RECEIPT_TEXT, render_receipt, requires_detector

pytestmark = requires_detector

CELLS = [cell for row in RECEIPT_ROWS for cell in row]


@pytest.fixture(autouse=True)
def photo_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").mkdir()
    render_receipt(5).save("photos/receipt.png")


def invoke_command(command):
    return CliRunner().invoke(command_group, [*command.split(), "--threads", "1"], catch_exceptions=False)


def test_read_detect_prints_only_matching_lines():
    result = invoke_command(r"read --detect photos/receipt.png --pattern \d+\.\d\d --min-confidence 0.5")
    assert result.stdout == "1\t4.50\n3\t12.75\n5\t17.25\n"


def test_read_detect_prints_jsonl_and_continues_after_a_failure():
    result = invoke_command("read --detect missing.png photos --format jsonl")
    failure, *records = map(json.loads, result.stdout.splitlines())
    assert (result.exit_code, sorted(failure)) == (1, ["error", "path"])
    assert [record["text"] for record in records] == CELLS
    assert [word["text"] for word in records[2]["words"]] == ["Orange", "soda"]


def test_read_detect_prints_csv():
    rows = csv.DictReader(invoke_command("read --detect photos --format csv").stdout.splitlines())
    assert [(int(row["region"]), row["text"]) for row in rows] == list(enumerate(CELLS))


def test_read_detect_draws_and_refuses_to_overwrite():
    command = "read --detect photos --format page --draw drawn"
    assert invoke_command(command).stdout == RECEIPT_TEXT + "\n"
    with Image.open("drawn/receipt.png") as image:
        assert image.size == render_receipt(5).size
    with pytest.raises(RareError, match="already exists; pass --overwrite"):
        invoke_command(command)
    assert invoke_command(command + " --overwrite").exit_code == 0


def test_read_detect_writes_labelme_that_is_a_dataset(tmp_path):
    invoke_command("read --detect photos --format labelme -o labels")
    assert json.loads((tmp_path / "labels/receipt.json").read_text())["imagePath"] == "../photos/receipt.png"
    assert [record.text for record in read_dataset(tmp_path / "labels")] == CELLS


def test_evaluate_detect_scores_corrected_paddleocr_labels(tmp_path):
    labels = invoke_command("read --detect photos --format paddleocr").stdout
    missing_photo = 'gone.png\t[{"transcription": "EXIT", "points": [[0, 0], [9, 0], [9, 9], [0, 9]]}]\n'
    (tmp_path / "Label.txt").write_text(labels.replace("Coffee", "Toffee") + missing_photo)
    result = invoke_command("evaluate --detect Label.txt --format json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["photos"], report["words"]) == (1, 2, 8)
    assert (report["precision"], report["recall"], report["f_score"]) == (85.71, 75, 80)
    assert (report["mistakes"][0]["missed"], report["mistakes"][0]["extra"]) == (["toffee"], ["coffee"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("read photos --draw drawn", "--draw needs --detect"),
        ("read photos --format paddleocr", "--format paddleocr needs --detect"),
        ("read photos --detect --format labelme", "need each other"),
        ("read photos --detect --regions Label.txt", "either --detect or --regions"),
        ("read photos --detector missing.onnx", "cannot open the detector"),
        ("read photos --detect --draw photos --overwrite", "is also an input"),
        ("read a.jpg a.png --detect --draw drawn", "would both be written"),
        ("read - --detect --format paddleocr", "cannot read standard input"),
        ("evaluate photos --detect --lexicons words.tsv", "either --detect or --lexicons"),
    ],
)
def test_detect_rejects_invalid_options(command, message):
    with pytest.raises(RareError, match=message):
        invoke_command(command)
