import re
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from rare_ocr import Reader
from rare_ocr.cli import command_group
from rare_ocr.model.archive import load_model
from tests.helpers.commands import run_cli
from tests.helpers.models import STORED_MODEL, STORED_WORDS
from tests.helpers.rendering import render_text, write_dataset

ACCURACY_LINES = "  before 100.00% exact, 100.00% alphanumeric\n  after  100.00% exact, 100.00% alphanumeric\n"


@pytest.fixture
def dataset(tmp_path):
    return write_dataset(tmp_path / "set", STORED_WORDS * 3)


def invoke_command(*arguments):
    return CliRunner().invoke(command_group, list(map(str, arguments)), catch_exceptions=False).stdout


def test_finetune_reports_steps_accuracy_and_origin(tmp_path, dataset, quick_finetuning, caplog):
    output = tmp_path / "my.rare"
    output.write_text("previous")
    extra_dataset = write_dataset(tmp_path / "extra", ["c-t"])
    validation = write_dataset(tmp_path / "validation", STORED_WORDS[:2])
    options = ["--model", STORED_MODEL, "--processes=1", "--steps=3", "--validation", validation, "--overwrite"]
    stdout = invoke_command("finetune", dataset, extra_dataset, "-o", output, *options)
    assert stdout == (
        f"Trained for 3 of 3 steps\nOn 2 validation crops:\n{ACCURACY_LINES}New characters: -\nWrote {output}\n"
    )
    assert "with 2 validation crops, each one changes the accuracy by 50 points" in caplog.text
    assert "undertrained" not in caplog.text
    expected_lines = {"  steps: 3", "  planned_steps: 3", "  training_crops: 13", "  validation_crops: 2"}
    assert expected_lines <= set(invoke_command("info", output).splitlines())


def test_finetune_warns_if_time_limit_ends_training(tmp_path, dataset, quick_finetuning, caplog):
    options = ["--model", STORED_MODEL, "--processes=1", "--minutes=0.01", "--steps=100000"]
    stdout = invoke_command("finetune", dataset, "-o", tmp_path / "my.rare", *options)
    step_count = re.match(r"Trained for (\d+) of 100000 steps\n", stdout)[1]
    assert f"the time limit ended training after {step_count} of 100000 planned steps" in caplog.text


def test_finetune_writes_best_model_on_sigint(tmp_path, dataset):
    output = tmp_path / "my.rare"
    command = [sys.executable, "-m", "rare_ocr", "finetune", dataset, "-o", output, "--model", STORED_MODEL]
    command += ["--steps=64", "--processes=2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as process:
        assert any(line.startswith("step ") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=200)
    assert process.returncode == 0
    step_count = int(re.match(r"Trained for (\d+) of 64 steps\n", stdout)[1])
    assert f"an interrupt ended training after {step_count} of 64" in stderr
    assert stdout.endswith(f"On 4 validation crops:\n{ACCURACY_LINES}Wrote {output}\n")
    assert 0 < load_model(output).origin["steps"] <= step_count
    assert [reading.text for reading in Reader(output).read_many(map(render_text, STORED_WORDS))] == STORED_WORDS


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("set -o my.rare", "my.rare already exists; pass --overwrite"),
        ("set -o set/gt.tsv", "already exists"),
        ("set/gt.tsv -o set/gt.tsv --overwrite", "is also the input"),
        ("set -o . --overwrite", "is a directory"),
    ],
)
def test_finetune_rejects_existing_output(tmp_path, dataset, arguments, message):
    (tmp_path / "my.rare").write_bytes(STORED_MODEL.read_bytes())
    labels = (dataset / "gt.tsv").read_text()
    result = run_cli("finetune", *arguments.split(), cwd=tmp_path)
    assert result.returncode == 2
    assert message in result.stderr
    assert (tmp_path / "my.rare").read_bytes() == STORED_MODEL.read_bytes()
    assert (dataset / "gt.tsv").read_text() == labels
