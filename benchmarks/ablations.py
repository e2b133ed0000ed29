"""The ablations of docs/paper.md, at equal samples: python benchmarks/ablations.py DATA

Needs the installed assets. Runs are kept in runs/ablations, and a stopped command resumes.
"""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from queue import Queue

from shared import RARE_COMMAND, REPOSITORY_ROOT, WORD_SETS, Table, load_test_set, run_parts

from rare_ocr import Reader
from rare_ocr.datasets.evaluation import evaluate_reader

RUNS_DIRECTORY = REPOSITORY_ROOT / "runs/ablations"
UNSUPERVISED = ["losses.points=0", "losses.guided_steps=0", "network.tanh=true"]
VARIANTS = {
    "Rectifier with point supervision": [],
    "The same, second seed": ["seed=1"],
    "The same, attention without previous weights": ["network.attention_kernel=0"],
    "No rectifier": ["network.rectifier=false", "losses.guided_steps=0"],
    **{
        f"Recognition loss alone, start: {start}": [*UNSUPERVISED, f"network.start='{start}'"]
        for start in ("edges", "slant", "arc", "random")
    },
}


def train_variant(index, settings, free_cores):
    """One run on one core."""
    output_directory = RUNS_DIRECTORY / str(index)
    core = free_cores.get()
    try:
        if not (output_directory / "model.rare").exists():
            command = [*RARE_COMMAND, "train", REPOSITORY_ROOT / "recipes/ablation.toml", "-o", output_directory]
            overrides = [f"--set={setting}" for setting in settings]
            subprocess.run(["taskset", "-c", str(core), *command, *overrides], check=True)
    finally:
        free_cores.put(core)
    return output_directory / "model.rare"


def measure_ablations(data_directory):
    free_cores = Queue()
    for core in os.sched_getaffinity(0):
        free_cores.put(core)
    with ThreadPoolExecutor(free_cores.qsize()) as pool:
        model_paths = list(pool.map(lambda item: train_variant(*item, free_cores), enumerate(VARIANTS.values())))
    sets = [load_test_set(data_directory, key) for key in WORD_SETS]
    rows = []
    for name, model_path in zip(VARIANTS, model_paths, strict=True):
        reader = Reader(model_path, prior=False, second_look=False)
        reports = [evaluate_reader(reader, records) for records in sets]
        accuracies = [report.to_percent(report.alphanumeric_count) for report in reports]
        accuracies.append(100 * sum(report.alphanumeric_count for report in reports) / sum(map(len, sets)))
        rows.append([name, *(f"{accuracy:.1f}" for accuracy in accuracies)])
    yield Table("ablations", ["", *WORD_SETS.values(), "All"], rows)


if __name__ == "__main__":
    run_parts({"ablations": measure_ablations}, __doc__)
