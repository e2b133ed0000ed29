"""`rare train` in real processes: ranks, workers and signals."""

import os
import signal
import subprocess
import sys
import time

from rare_ocr.training.run_directory import CHECKPOINT_FILENAME
from tests.helpers.commands import run_cli
from tests.helpers.recipes import assert_same_checkpoint, read_checkpoint_step, write_tiny_recipe


def build_torchrun_command(rank_count, *arguments):
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={rank_count}"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return [*launcher, "-m", "rare_ocr", "train", *arguments]


def wait_for_checkpoint(process, output_directory):
    while not (output_directory / CHECKPOINT_FILENAME).exists():
        assert process.poll() is None
        time.sleep(0.01)


def test_train_resumes_two_ranks_after_sigkill(tmp_path, font_file):
    recipe = write_tiny_recipe(tmp_path, font_file)
    assert run_cli("train", recipe, "-o", tmp_path / "whole", "--processes", 2).returncode == 0
    command = build_torchrun_command(2, recipe, "-o", tmp_path / "killed")
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as launcher:
        wait_for_checkpoint(launcher, tmp_path / "killed")
        for rank_pid in subprocess.check_output(["pgrep", "-P", str(launcher.pid)]).split():
            os.kill(int(rank_pid), signal.SIGKILL)
    assert 0 < read_checkpoint_step(tmp_path / "killed") < 40
    subprocess.run(command, check=True, capture_output=True, timeout=240)
    assert_same_checkpoint(tmp_path / "whole", tmp_path / "killed")


def test_train_saves_checkpoint_on_sigterm_under_torchrun_with_worker(tmp_path, font_file):
    arguments = [write_tiny_recipe(tmp_path, font_file), "-o", tmp_path, "--workers=1", "--set=schedule.steps=9999"]
    with subprocess.Popen(build_torchrun_command(1, *arguments), stderr=subprocess.PIPE, text=True) as launcher:
        wait_for_checkpoint(launcher, tmp_path)
        launcher.terminate()
        _, stderr = launcher.communicate(timeout=100)
    assert f"Stopped at step {read_checkpoint_step(tmp_path)};" in stderr
    assert "DataLoader worker" not in stderr
    assert "SIGKILL" not in stderr


def test_train_saves_checkpoint_on_sigint(tmp_path, font_file):
    command = [sys.executable, "-m", "rare_ocr", "train", write_tiny_recipe(tmp_path, font_file), "-o", tmp_path]
    command += ["--processes=1", "--set=schedule.steps=9999"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for_checkpoint(process, tmp_path)
        process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(timeout=100)
    assert process.returncode == 0
    assert f"Stopped at step {read_checkpoint_step(tmp_path)};" in stderr
