"""A network and a recipe that train in seconds, and access to their checkpoints."""

import safetensors.torch
import torch

from rare_ocr.training.checkpoint import read_checkpoint
from rare_ocr.training.recipe import load_recipe
from rare_ocr.training.run_directory import CHECKPOINT_FILENAME
from tests.helpers.rendering import write_dataset

TINY_WORDS = ["cat", "dog", "sun", "42", "7up", "bus", "tea", "oak"]

TINY_RECIPE = """
[network]
characters = " 0123456789abcdefghijklmnopqrstuvwxyz"
widths = [64, 128]
input_height = 32
thumbnail = [16, 32]
fiducials = 8
localizer = [{ channels = 8, stride = [2, 2] }, { channels = 8, stride = [2, 2] }]
localizer_hidden = [16]
encoder = [{ channels = 8, stride = [2, 2] }, { channels = 16, stride = [4, 2] }, { channels = 16 }]
lstm = 24
decoder = 48
embedding = 16
attention = 16

[data]
batch = 8
widths = { 64 = 3, 128 = 1 }
fonts = ['FONT']

[losses]
guided_steps = 10

[schedule]
steps = 40
warmup_steps = 5
checkpoint_every = 5
"""


def write_tiny_recipe(directory, font_file):
    path = directory / "recipe.toml"
    path.write_text(TINY_RECIPE.replace("FONT", str(font_file)))
    return path


def load_tiny_recipe(directory, font_file, *overrides):
    return load_recipe(write_tiny_recipe(directory, font_file), overrides)


def write_real_data(directory):
    """Render `TINY_WORDS`, and return the override that trains on them."""
    return f"data.real=[{{path='{write_dataset(directory / 'set', TINY_WORDS)}'}}]"


def read_checkpoint_tensors(output_directory):
    return safetensors.torch.load_file(output_directory / CHECKPOINT_FILENAME)


def read_checkpoint_step(output_directory):
    return read_checkpoint(output_directory / CHECKPOINT_FILENAME).step


def assert_same_checkpoint(first_directory, second_directory):
    assert read_checkpoint_step(first_directory) == read_checkpoint_step(second_directory)
    first = read_checkpoint_tensors(first_directory)
    second = read_checkpoint_tensors(second_directory)
    torch.testing.assert_close(first, second, rtol=0, atol=0)
