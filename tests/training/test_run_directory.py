"""Resuming, refusing and replacing the run in an output directory."""

import shutil

import pytest
import torch

from rare_ocr import ModelError, RareError
from rare_ocr.model.archive import load_model
from rare_ocr.training.run_directory import BEFORE_DECAY_FILENAME, CHECKPOINT_FILENAME, MODEL_FILENAME
from rare_ocr.training.trainer import train_model
from tests.helpers.models import STORED_CHECKPOINT, STORED_MODEL
from tests.helpers.recipes import (
    assert_same_checkpoint,
    load_tiny_recipe,
    read_checkpoint_step,
    read_checkpoint_tensors,
)


@pytest.fixture(scope="module")
def train(tmp_path_factory, font_file):
    recipe_directory = tmp_path_factory.mktemp("recipe")

    def run_training(output_directory, *overrides, **options):
        recipe = load_tiny_recipe(recipe_directory, font_file, "schedule.steps=5", *overrides)
        train_model(recipe, output_directory, process_count=1, **options)

    return run_training


@pytest.fixture(scope="module")
def original_run(tmp_path_factory, train):
    directory = tmp_path_factory.mktemp("run")
    train(directory)
    return directory


@pytest.fixture
def finished_run(tmp_path, original_run):
    return shutil.copytree(original_run, tmp_path / "run")


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("allow_changes", [False, True])
@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["seed=7", "schedule.rate=0.01"], r"seed was 0, is now 7; schedule\.rate was 0\.002, is now 0\.01\)"),
        (["data.kinds={plate=0}"], r"data\.kinds was \{\}, is now \{'plate': 0\.0\}"),
        (["network.decoder=40"], r"another network.*network\.decoder was 48, is now 40"),
        (["schedule.steps=3"], r"at step 5, past schedule\.steps = 3"),
    ],
)
def test_resume_rejects_changed_recipe_of_finished_run(train, finished_run, overrides, message, allow_changes):
    expected = read_files(finished_run)
    with pytest.raises(RareError, match=message):
        train(finished_run, *overrides, allow_changes=allow_changes)
    assert read_files(finished_run) == expected


def test_resume_of_finished_run_exports_same_model(train, finished_run):
    expected = load_model(finished_run / MODEL_FILENAME)
    train(finished_run, "schedule.checkpoint_every=2")
    assert load_model(finished_run / MODEL_FILENAME) == expected


def test_resume_needs_allow_changes_for_new_learning_rate(train, finished_run):
    overrides = ["schedule.steps=6", "schedule.rate=1e-4"]
    with pytest.raises(RareError, match=r"schedule\.rate was 0\.002, is now 0\.0001.*--allow-changes"):
        train(finished_run, *overrides)
    train(finished_run, *overrides, allow_changes=True)
    assert read_checkpoint_step(finished_run) == 6


def test_resume_from_before_decay_equals_longer_run(train, finished_run, tmp_path):
    shutil.copy(finished_run / BEFORE_DECAY_FILENAME, finished_run / CHECKPOINT_FILENAME)
    assert read_checkpoint_step(finished_run) == 2
    train(finished_run, "schedule.steps=8")
    train(tmp_path / "long", "schedule.steps=8")
    assert_same_checkpoint(finished_run, tmp_path / "long")
    assert load_model(finished_run / MODEL_FILENAME).origin["steps"] == 8


def test_resume_without_recorded_recipe_checks_seed_of_model(train, finished_run, caplog):
    shutil.copy(STORED_CHECKPOINT, finished_run / CHECKPOINT_FILENAME)
    with pytest.raises(RareError, match="seed was 0, is now 7"):
        train(finished_run, "schedule.steps=150", "seed=7")
    assert "records no recipe" in caplog.text


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda content: b"cut off",
        lambda content: content[:-1],
        lambda content: content[:100_000] + bytes(4096) + content[104_096:],
        lambda content: content[:100] + bytes(4096) + content[4196:],
        lambda content: content.replace(b'"step":"5"', b'"step":"4"'),
        lambda content: content.replace(b'"sha256"', b'"sha257"'),
    ],
)
def test_resume_rejects_and_keeps_corrupt_checkpoint(train, finished_run, corrupt):
    path = finished_run / CHECKPOINT_FILENAME
    content = corrupt(path.read_bytes())
    path.write_bytes(content)
    with pytest.raises(ModelError, match="is corrupt"):
        train(finished_run)
    assert path.read_bytes() == content


@pytest.mark.parametrize("filename", [MODEL_FILENAME, BEFORE_DECAY_FILENAME])
def test_new_run_needs_overwrite_to_replace_file(train, original_run, tmp_path, filename):
    shutil.copy(STORED_MODEL, tmp_path / filename)
    with pytest.raises(RareError, match=f"{filename} already exists.*--overwrite"):
        train(tmp_path)
    assert read_files(tmp_path) == {tmp_path / filename: STORED_MODEL.read_bytes()}
    train(tmp_path, overwrite=True)
    assert load_model(tmp_path / MODEL_FILENAME) == load_model(original_run / MODEL_FILENAME)


def test_overwrite_restarts_run_with_changed_recipe(train, finished_run):
    train(finished_run, "seed=7", overwrite=True, until_step=1)
    assert load_model(finished_run / MODEL_FILENAME).origin.items() >= {"seed": 7, "steps": 1}.items()
    assert not (finished_run / BEFORE_DECAY_FILENAME).exists()


def test_overwrite_resumes_matching_run(train, finished_run):
    expected = read_checkpoint_tensors(finished_run)
    train(finished_run, overwrite=True, until_step=1)
    torch.testing.assert_close(read_checkpoint_tensors(finished_run), expected, rtol=0, atol=0)


def test_overwrite_deletes_nothing_if_dataset_is_missing(train, finished_run, tmp_path):
    expected = read_files(finished_run)
    with pytest.raises(RareError, match="missing"):
        train(finished_run, f"data.real=[{{path='{tmp_path / 'missing'}'}}]", overwrite=True)
    assert read_files(finished_run) == expected
