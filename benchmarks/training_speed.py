"""Training throughput: python benchmarks/training_speed.py DATA [PART...]

Needs the installed assets. DATA is not read.
"""

from functools import partial
from random import Random

import torch
from shared import REPOSITORY_ROOT, Table, measure_seconds, run_parts
from torch.utils.flop_counter import FlopCounterMode

from rare_ocr.synthesis.generator import Generator
from rare_ocr.training.data.batches import BatchDataset
from rare_ocr.training.distributed import run_distributed
from rare_ocr.training.network import RareNetwork
from rare_ocr.training.recipe import load_recipe
from rare_ocr.training.train_step import TrainStep

STEP_COUNT = 12
MATRIX_SIZE = 1024
GENERATED_COUNT = 10_000


@torch.no_grad()
def count_forward_macs(network, batches):
    # Without oneDNN, the counter also sees inside the LSTMs.
    with torch.backends.mkldnn.flags(enabled=False), FlopCounterMode(display=False) as counter:
        for step in range(STEP_COUNT):
            batch = batches[step]
            encoding = network.encode_crops(batch.crops, network.get_grid_basis(batch.width))
            network.decode_with_teacher_forcing(encoding.encoder_features, batch.labels, batch.label_lengths)
    return counter.get_total_flops() / 2


def time_steps(precision, focus, context):
    """Steps of the default recipe, generator included. Their work is counted as three forward passes."""
    overrides = ["data.real=[]", f"schedule.precision='{precision}'", f"losses.focus={focus}"]
    recipe = load_recipe(REPOSITORY_ROOT / "recipes/default.toml", overrides)
    train_step = TrainStep(RareNetwork(recipe.architecture), recipe.schedule, recipe.losses, context.device)
    batches = BatchDataset(recipe, (), context.rank, context.world_size)
    forward_macs = count_forward_macs(train_step.network, batches)

    def run_steps():
        for step in range(STEP_COUNT):
            train_step.run_step(batches[step], 1e-4)

    run_steps()  # warm-up
    seconds = measure_seconds(run_steps, 1)
    row = [precision, focus, f"{batches.count_samples_before(STEP_COUNT) / seconds:.0f}"]
    if focus < 1:
        return [*row, "", "", ""]
    matrix = torch.randn(MATRIX_SIZE, MATRIX_SIZE)
    peak_rate = context.world_size * MATRIX_SIZE**3 / measure_seconds(lambda: matrix @ matrix, 21)
    rate = context.world_size * 3 * forward_macs / seconds
    return [*row, f"{rate / 1e9:.0f}", f"{peak_rate / 1e9:.0f}", f"{rate / peak_rate:.0%}"]


def measure_steps(_):
    settings = (("float32", 1), ("bfloat16", 1), ("bfloat16", 0.375))
    rows = [run_distributed(partial(time_steps, precision, focus), "cpu") for precision, focus in settings]
    header = ["Precision", "`losses.focus`", "Samples a second", "GMAC/s", "float32 matrix product, GMAC/s", "Fraction"]
    yield Table("training-speed", header, rows)


def measure_generator(_):
    generator = Generator()
    rng = Random(0)
    rows = []
    for round_number in (1, 2):
        seconds = measure_seconds(lambda: [generator.generate_sample(rng) for _ in range(GENERATED_COUNT)], 1)
        rows.append([round_number, f"{GENERATED_COUNT / seconds:.0f}"])
    yield Table("generator-speed", [f"Round of {GENERATED_COUNT:,} words", "Crops a second on one core"], rows)


if __name__ == "__main__":
    run_parts({"steps": measure_steps, "generator": measure_generator}, __doc__)
