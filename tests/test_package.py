"""The built wheel, away from the checkout and without the extras."""

import os
import re
import subprocess
import sys
import zipfile

import pytest

from tests.helpers.commands import REPOSITORY_ROOT

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["torch", "onnx", "fastapi", "uvicorn", "fontTools", "safetensors"]))
import rare_ocr.cli
assert "unpacked" in rare_ocr.__file__
try:
    rare_ocr.cli.main()
finally:
    if sys.argv[1] not in ("train", "finetune", "synth"):
        assert not {"rare_ocr.training", "rare_ocr.synthesis"} & sys.modules.keys()
"""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", directory, REPOSITORY_ROOT],
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(directory.glob("*.whl"))) as wheel:
        wheel.extractall(directory / "unpacked")
    return directory / "unpacked"


def bare(unpacked, *arguments):
    environment = os.environ | {"PYTHONPATH": str(unpacked)}
    return subprocess.run(
        [sys.executable, "-c", WITHOUT_EXTRAS, *arguments],
        cwd=unpacked.parent,
        env=environment,
        capture_output=True,
        text=True,
    )


def test_wheel_contains_every_package_file(unpacked):
    def files(directory):
        return {path.relative_to(directory) for path in directory.rglob("*.*") if "__pycache__" not in path.parts}

    assert files(unpacked / "rare_ocr") == files(REPOSITORY_ROOT / "src/rare_ocr")


def test_bare_install_reads_evaluates_and_explains(unpacked):
    examples = REPOSITORY_ROOT / "examples"
    for arguments in (["read", examples], ["evaluate", examples], ["explain", examples / "arch.jpg", "-o", "how.png"]):
        result = bare(unpacked, *arguments)
        assert result.returncode == 0
        skip_message = rf"rare: {re.escape(str(examples))}: skipped \d+ \(unsupported file type: [^)]+\)\n"
        assert re.fullmatch(skip_message if arguments[0] == "read" else "", result.stderr)
        assert "RIVERSIDE" in result.stdout or "100.00%" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("train r -o x", "train"),
        ("finetune d -o x", "train"),
        ("synth -o x", "train"),
        ("serve", "serve"),
        ("export -o x", "export"),
    ],
)
def test_command_names_its_missing_extra(unpacked, arguments, extra):
    result = bare(unpacked, *arguments.split())
    assert result.returncode == 2
    assert result.stdout == ""
    expected = (
        rf"rare: this command needs the extra '{extra}' \([\w.]+ is missing\): pip install 'rare-ocr\[{extra}\]'\n"
    )
    assert re.fullmatch(expected, result.stderr)
