from dataclasses import replace

import numpy as np
import pytest
import torch

from rare_ocr.model.architecture import Architecture
from rare_ocr.model.charset import Charset
from rare_ocr.synthesis.sample import Sample
from rare_ocr.training.checkpoint import read_checkpoint
from rare_ocr.training.data.batches import collate_samples
from rare_ocr.training.data.replay import ReplayBuffer, augment_batch
from rare_ocr.training.run_directory import CHECKPOINT_FILENAME
from rare_ocr.training.trainer import train_model
from tests.helpers.recipes import load_tiny_recipe

ARCHITECTURE = Architecture()
CHARSET = Charset(ARCHITECTURE.characters)


def create_batch(*texts, width=96):
    """Each crop has one white column for each character of its label."""
    samples = [Sample(np.tile(255 * (np.arange(16) < len(t)).astype(np.uint8), (4, 1)), t) for t in texts]
    return collate_samples(samples, ARCHITECTURE, CHARSET, width)


def decode_labels(batch):
    return [
        CHARSET.decode_ids(row[:length].tolist()) for row, length in zip(batch.labels, batch.label_lengths, strict=True)
    ]


def test_replay_buffer_samples_latest_crops_of_width():
    replay = ReplayBuffer({96: 2, 128: 1}, 3, torch.device("cpu"), 0)
    for batch in (create_batch("old", "gone"), create_batch("ab", "cdefg"), create_batch("wide", "too", width=128)):
        replay.add_batch(batch)
    sampled = replay.expand_batch(create_batch("longest label", "x" * 9), 50)
    assert set(decode_labels(sampled)) == {"ab", "cdefg", "longest label", "x" * 9}
    assert sampled.label_lengths == sorted(sampled.label_lengths, reverse=True)
    assert sampled.labels.shape == (100, 14)
    matches_first_pixel = (sampled.crops.float() - sampled.crops[:, :1, :1]).abs() < 128
    assert (16 * matches_first_pixel.float().mean((1, 2))).round().tolist() == sampled.label_lengths


@pytest.mark.parametrize("width", [96, 768])
def test_augment_batch_moves_geometry_with_pixels(width):
    batch = create_batch(*"a" * 40, width=width)
    _, height, length = batch.crops.shape
    centers = torch.from_numpy(np.random.default_rng(0).uniform(-0.7, 0.7, (40, 1, 2))).float()
    x, y = ((2 * torch.arange(size) + 1) / size - 1 for size in (length, height))
    distances = ((x - centers[..., :1]) * length) ** 2 + ((y[:, None] - centers[..., 1:]) * height) ** 2
    batch = replace(batch, crops=(255 * (-distances / 40).exp()).byte(), fiducials=centers, character_centers=centers)
    augmented = augment_batch(batch, torch.Generator().manual_seed(0))
    ink = (augmented.crops.float() - augmented.crops[:, :1, :1]).abs()
    centroids = torch.stack([(ink * x).sum((1, 2)), (ink * y[:, None]).sum((1, 2))], 1) / ink.sum((1, 2))[:, None]
    pixels = torch.tensor([length, height]) / 2
    assert ((centroids - centers[:, 0]) * pixels).abs().max() > 1
    assert ((centroids - augmented.fiducials[:, 0]) * pixels).abs().max() < 0.1
    assert torch.equal(augmented.character_centers, augmented.fiducials)
    assert set(augmented.crops[:, 0, 0].tolist()) == {0, 255}


def test_replay_is_deterministic_and_changes_weights(tmp_path, font_file):
    def train_weights(name, replay):
        recipe = load_tiny_recipe(tmp_path, font_file, f"data.replay={replay}", "data.replay_steps=4")
        train_model(recipe, tmp_path / name, process_count=1, until_step=8)
        return read_checkpoint(tmp_path / name / CHECKPOINT_FILENAME).tensors["network"]["ctc.weight"]

    assert torch.equal(first := train_weights("first", 3), train_weights("second", 3))
    assert not torch.equal(first, train_weights("plain", 1))
