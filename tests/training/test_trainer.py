import json

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rare_ocr import RareError, Reader
from rare_ocr.datasets import read_dataset
from rare_ocr.datasets.evaluation import evaluate_reader
from rare_ocr.model.archive import load_model
from rare_ocr.training import train_step
from rare_ocr.training.export.onnx_export import load_network
from rare_ocr.training.run_directory import CHECKPOINT_FILENAME, MODEL_FILENAME
from rare_ocr.training.trainer import train_model
from tests.helpers.models import STORED_MODEL, STORED_WORDS
from tests.helpers.recipes import (
    TINY_WORDS,
    assert_same_checkpoint,
    load_tiny_recipe,
    read_checkpoint_step,
    write_real_data,
)
from tests.helpers.rendering import render_text


def test_train_model_learns_tiny_dataset(tmp_path, font_file):
    overrides = ["data.real_share=1", "data.augment=false", "schedule.steps=150", "schedule.rate=0.01"]
    overrides += [write_real_data(tmp_path), f"data.validation=['{tmp_path / 'set'}']"]
    train_model(load_tiny_recipe(tmp_path, font_file, *overrides), tmp_path / "run", process_count=1)
    report = evaluate_reader(Reader(tmp_path / "run" / MODEL_FILENAME), read_dataset(tmp_path / "set"))
    assert report.exact_count == len(TINY_WORDS)
    records = [json.loads(line) for line in (tmp_path / "run/metrics.jsonl").read_text().splitlines()]
    assert records[-1] == {"step": 150, "kind": "validation", "exact": 100, "alphanumeric": 100}
    tags = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload().Tags()
    assert {"training/text", "validation/exact"} <= set(tags["scalars"])
    assert tags["images"] == ["points"]


@pytest.mark.parametrize(
    ("optimizer", "focus", "worker_count"), [("muon", 0.5, 1), ("adamw", 1, 0), ("adadelta", 1, 0)]
)
def test_train_model_resumes_bit_for_bit(tmp_path, font_file, optimizer, focus, worker_count):
    overrides = [f"schedule.optimizer='{optimizer}'", f"losses.focus={focus}", f"data.batch={round(8 / focus)}"]
    recipe = load_tiny_recipe(tmp_path, font_file, write_real_data(tmp_path), "schedule.steps=16", *overrides)
    train_model(recipe, tmp_path / "whole", process_count=1)
    train_model(recipe, tmp_path / "resumed", process_count=1, until_step=8)
    assert read_checkpoint_step(tmp_path / "resumed") == 8
    train_model(recipe, tmp_path / "resumed", process_count=1, worker_count=worker_count)
    assert_same_checkpoint(tmp_path / "whole", tmp_path / "resumed")


def test_train_model_writes_model_at_time_limit(tmp_path, font_file):
    train_model(load_tiny_recipe(tmp_path, font_file), tmp_path, minutes=0, process_count=1)
    assert read_checkpoint_step(tmp_path) == load_model(tmp_path / MODEL_FILENAME).origin["steps"] == 1


def test_train_model_keeps_checkpoint_after_non_finite_loss(tmp_path, font_file, monkeypatch):
    recipe = load_tiny_recipe(tmp_path, font_file)
    train_model(recipe, tmp_path, process_count=1, until_step=4)
    expected = (tmp_path / CHECKPOINT_FILENAME).read_bytes()
    compute_losses = train_step.compute_losses

    def compute_nan_losses(*arguments):
        return {name: loss * torch.nan for name, loss in compute_losses(*arguments).items()}

    monkeypatch.setattr(train_step, "compute_losses", compute_nan_losses)
    with pytest.raises(RareError, match=r"not finite.*learning rate below schedule\.rate = 0\.002"):
        train_model(recipe, tmp_path, process_count=1)
    assert (tmp_path / CHECKPOINT_FILENAME).read_bytes() == expected


def test_start_from_accepts_new_widths_and_extended_charset(tmp_path, font_file):
    before = load_network(load_model(STORED_MODEL))
    characters = before.charset.characters + "é-"
    overrides = [f"start_from='{STORED_MODEL}'", "schedule.steps=1", "schedule.rate=1e-9"]
    overrides += ["network.widths=[64, 128, 192]", f"network.characters='{characters}'"]
    train_model(load_tiny_recipe(tmp_path, font_file, *overrides), tmp_path, process_count=1)
    after = load_network(load_model(tmp_path / MODEL_FILENAME))
    assert after.architecture.rectified_widths == (64, 128, 192)
    assert after.charset.characters == characters
    assert torch.equal(after.decoder.gru.weight_hh, before.decoder.gru.weight_hh)
    assert torch.equal(after.decoder.classes.weight[:-2], before.decoder.classes.weight)
    readings = Reader(tmp_path / MODEL_FILENAME).read_many(map(render_text, STORED_WORDS))
    assert [reading.text for reading in readings] == STORED_WORDS


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("network.squash=1", r"another network.*network\.squash was .*, is now 1"),
        ("network.characters='abc'", r"network\.characters must start with .* got 'abc'"),
    ],
)
def test_start_from_rejects_other_network(tmp_path, font_file, override, message):
    recipe = load_tiny_recipe(tmp_path, font_file, f"start_from='{STORED_MODEL}'", override)
    with pytest.raises(RareError, match=message):
        train_model(recipe, tmp_path, process_count=1)
