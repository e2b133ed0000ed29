"""Files of each released format must open whole in every later release. Never write those in stored/ again."""

import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest
import safetensors
import safetensors.torch
import torch

from rare_ocr import ModelError, RareError, Reader
from rare_ocr.model.archive import load_model
from rare_ocr.training.checkpoint import read_checkpoint, restore_checkpoint, save_checkpoint
from rare_ocr.training.export.onnx_export import export_network, load_network
from rare_ocr.training.export.quantization import quantize_model
from rare_ocr.training.network import RareNetwork
from rare_ocr.training.recipe import Recipe, load_recipe
from rare_ocr.training.run_directory import CHECKPOINT_FILENAME, MODEL_FILENAME
from rare_ocr.training.train_step import TrainStep
from rare_ocr.training.trainer import train_model
from tests.helpers.models import STORED_CHECKPOINT, STORED_MODEL, STORED_WORDS, read_model_header, write_edited_model
from tests.helpers.recipes import load_tiny_recipe
from tests.helpers.rendering import render_text


def read_stored_words(model):
    return [reading.text for reading in Reader(model).read_many(map(render_text, STORED_WORDS))]


def test_format_1_model_reads_and_exports_again():
    model = load_model(STORED_MODEL)
    assert read_stored_words(model) == read_stored_words(export_network(load_network(model))) == STORED_WORDS


def test_format_1_checkpoint_resumes(tmp_path, font_file):
    shutil.copy(STORED_CHECKPOINT, tmp_path / CHECKPOINT_FILENAME)
    train_model(
        load_tiny_recipe(tmp_path, font_file, "schedule.steps=151", "schedule.rate=1e-5"), tmp_path, process_count=1
    )
    assert read_checkpoint(tmp_path / CHECKPOINT_FILENAME).step == 151
    assert read_stored_words(tmp_path / MODEL_FILENAME) == STORED_WORDS


def create_train_step(recipe):
    return TrainStep(RareNetwork(recipe.architecture), recipe.schedule, recipe.losses, torch.device("cpu"))


def test_resume_restores_every_stored_tensor(tmp_path, font_file):
    train_step = create_train_step(load_tiny_recipe(tmp_path, font_file))
    checkpoint = read_checkpoint(STORED_CHECKPOINT)
    restore_checkpoint(checkpoint, train_step.network, train_step.optimizers)
    save_checkpoint(tmp_path / "copy.safetensors", train_step.network, train_step.optimizers, checkpoint.step, {})
    expected = safetensors.torch.load_file(STORED_CHECKPOINT)
    restored = safetensors.torch.load_file(tmp_path / "copy.safetensors")
    assert checkpoint.step == 150
    assert {key.split("/")[0] for key in restored} == {"network", "AdamW", "Muon"}
    assert restored.keys() == expected.keys()
    assert [key for key in expected if not torch.equal(restored[key], expected[key])] == []


@pytest.mark.parametrize(
    ("old_prefix", "new_prefix", "message"),
    [
        ("Muon/", "Other/", r"missing keys \['Muon'\], unknown keys \['Other'\]"),
        ("Muon/decoder.keys.weight/momentum", "Muon/decoder.keys.weight/other", "missing keys .*weight/momentum"),
        ("AdamW/ctc.bias/", "AdamW/other/", "missing keys .*ctc.bias/exp_avg"),
        ("network/ctc.bias", "network/other", r"missing keys \['ctc.bias'\], unknown keys \['other'\]"),
    ],
)
def test_resume_rejects_missing_and_unknown_keys(tmp_path, font_file, old_prefix, new_prefix, message):
    with safetensors.safe_open(STORED_CHECKPOINT, "pt") as file:
        header = file.metadata()
    tensors = safetensors.torch.load_file(STORED_CHECKPOINT)
    renamed_tensors = {key.replace(old_prefix, new_prefix): tensor for key, tensor in tensors.items()}
    safetensors.torch.save_file(renamed_tensors, tmp_path / "renamed.safetensors", header)
    train_step = create_train_step(load_tiny_recipe(tmp_path, font_file))
    with pytest.raises(ModelError, match=message):
        restore_checkpoint(read_checkpoint(tmp_path / "renamed.safetensors"), train_step.network, train_step.optimizers)


def test_network_restores_every_stored_weight():
    model = load_model(STORED_MODEL)
    expected = safetensors.torch.load(model.weights)
    restored = load_network(model).state_dict()
    assert restored.keys() == expected.keys()
    assert [key for key, value in expected.items() if not torch.equal(restored[key].to(value.dtype), value)] == []


def test_model_save_writes_stored_keys(tmp_path):
    load_model(STORED_MODEL).save_archive(tmp_path / "copy.rare")
    expected = read_model_header(STORED_MODEL)
    expected["network"]["squeeze"] = 0  # the stored file predates this key
    assert read_model_header(tmp_path / "copy.rare") == expected


@pytest.mark.parametrize(
    ("modify_header", "message"),
    [
        (lambda header: header["network"].pop("squash"), r"missing keys \['squash'\]"),
        (lambda header: header["network"].update(depth=1), r"unknown keys \['depth'\]"),
        (lambda header: header["network"]["encoder"][0].pop("pool"), r"missing keys \['pool'\]"),
        (lambda header: header["calibration"].pop("slope"), r"missing keys \['slope'\]"),
    ],
)
def test_load_model_rejects_missing_and_unknown_keys(tmp_path, modify_header, message):
    write_edited_model(tmp_path / "modified.rare", modify_header)
    with pytest.raises(ModelError, match=message):
        load_model(tmp_path / "modified.rare")


@pytest.mark.parametrize("node_prefix", ["/localizer/convolutions/", "/encoder/convolutions/", "/encoder/projection/"])
def test_quantization_rejects_missing_node(node_prefix):
    model = load_model(STORED_MODEL)
    graph = onnx.load_from_string(model.encoder_graph)
    for node in graph.graph.node:
        node.name = node.name.replace(node_prefix, "/renamed/")
    with pytest.raises(ModelError, match=node_prefix):
        quantize_model(replace(model, encoder_graph=graph.SerializeToString()), [np.zeros((32, 64), np.uint8)])


def test_recipe_schema_keeps_documented_keys():
    schema = Recipe.model_json_schema()
    assert {" ".join(table["properties"]) for table in [schema, *schema["$defs"].values()]} == {
        "seed start_from network data losses schedule",
        "characters height widths pixels_per_aspect squeeze input_height oversampling rectifier fiducials squash "
        "thumbnail localizer localizer_hidden start tanh curve_degree encoder residual lstm lstm_layers ctc decoder "
        "embedding attention attention_kernel attention_reach",
        "channels stride pool kernel",
        "batch replay replay_steps widths fonts backgrounds real real_share joined_share kinds augment validation",
        "path cased punctuated repeat",
        "ctc points alignment label_noise guided_steps focus",
        "steps optimizer rate weight_decay warmup_steps decay_share clip precision checkpoint_every validate_every",
    }


@pytest.mark.parametrize("key", ["schedule.learning_rate", "network.lstm_hidden_size"])
def test_load_recipe_rejects_undocumented_key(tmp_path, key):
    (tmp_path / "recipe.toml").write_text(f"{key} = 1")
    with pytest.raises(RareError, match=key):
        load_recipe(tmp_path / "recipe.toml")
