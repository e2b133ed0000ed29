import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from rare_ocr import RareError
from rare_ocr.cli import command_group
from rare_ocr.cli.inputs import expand_inputs
from rare_ocr.cli.path_expansion import expand_path_arguments
from tests.helpers.rendering import render_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs FIFOs, symbolic links and signals")


@posix_only
def test_expand_inputs_follows_links_and_counts_skipped_paths(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    for name in ("set/a.png", "set/b.HEIC", "set/scan.pdf", "set/.c.png", "set/real/d.png", "other/e.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    os.mkfifo("set/fifo.png")
    os.symlink("../other", "set/linked")
    os.symlink("real", "set/alias")
    os.symlink(".", "set/cycle")
    names = [named_input.name for named_input in expand_inputs(["./set"])]
    assert names == ["./set/a.png", "./set/b.HEIC", "./set/linked/e.png", "./set/real/d.png"]
    assert caplog.messages == [
        "rare: ./set: skipped 1 (hidden), 1 (not a regular file), 1 (unsupported file type: .pdf), "
        "2 (link to a directory that is already listed)"
    ]


def test_expand_path_arguments_leaves_text_options_unchanged(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("A1.png", "B2.png", "words.txt"):
        (tmp_path / name).touch()
    arguments = ["--pattern", "[A-Z0-9-]*", "--match-case", "*.png", "--allow", "*", "--lexicon", "w*.txt"]
    expected = [*arguments[:3], "A1.png", "B2.png", "--allow", "*", "--lexicon", "words.txt"]
    assert expand_path_arguments(command_group.commands["read"], arguments) == expected


def test_explain_replaces_output_only_with_overwrite(tmp_path):
    render_text("Exit").save(tmp_path / "crop.png")
    output = tmp_path / "existing.png"
    output.write_bytes(b"original")
    arguments = ["explain", str(tmp_path / "crop.png"), "-o", str(output)]
    with pytest.raises(RareError, match="pass --overwrite"):
        CliRunner().invoke(command_group, arguments, catch_exceptions=False)
    assert output.read_bytes() == b"original"
    assert CliRunner().invoke(command_group, [*arguments, "--overwrite"]).exit_code == 0
    assert output.read_bytes().startswith(b"\x89PNG")


@posix_only
@pytest.mark.parametrize(
    ("arguments", "status", "stdout", "stderr"),
    [
        ("- <&-", 1, "", "rare: -: standard input is closed\n"),
        ("crop.png >&-", 2, "", "rare: standard output is closed\n"),
        ("crop.png missing.png 2>&-", 1, "crop.png\tExit\n", ""),
    ],
)
def test_read_handles_closed_standard_stream(tmp_path, arguments, status, stdout, stderr):
    render_text("Exit").save(tmp_path / "crop.png")
    command = ["sh", "-c", f'"$0" -m rare_ocr read {arguments}', sys.executable]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (status, stdout, stderr)


@posix_only
def test_read_exits_on_interrupt_while_worker_is_blocked(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    command = [sys.executable, "-m", "rare_ocr", "read", tmp_path / "fifo"]
    # A shell starts background jobs with SIGINT ignored, which the command would inherit.
    options = {"stderr": subprocess.PIPE, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, **options) as process, open(tmp_path / "fifo", "wb"):
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
        assert process.stderr.read() == b""
