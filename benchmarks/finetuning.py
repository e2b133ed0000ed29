"""`rare finetune` with default settings: python benchmarks/finetuning.py DATA"""

import subprocess
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from shared import RARE_COMMAND, Table, load_test_set, measure_seconds, run_parts

from rare_ocr import Reader
from rare_ocr.datasets import read_dataset
from rare_ocr.datasets.evaluation import evaluate_reader

TUNING_SETS = {"plates_cn": "Chinese plates", "displays": "Displays"}
SMALL_CROP_COUNT = 100


def run_trial(data_directory, set_key, crop_count):
    set_directory = data_directory / "tuning" / set_key
    records = list(read_dataset(set_directory / "train"))
    if crop_count:
        records = Random(0).sample(records, crop_count)
    with TemporaryDirectory() as directory:
        label_path = Path(directory) / "gt.tsv"
        model_path = Path(directory) / "model.rare"
        label_path.write_text("".join(f"{record.image.absolute()}\t{record.text}\n" for record in records), "utf-8")
        command = [*RARE_COMMAND, "finetune", label_path, "-o", model_path]
        seconds = measure_seconds(partial(subprocess.run, command, check=True), 1)
        readers = [Reader(), Reader(model_path)]
    target_reports = [evaluate_reader(reader, read_dataset(set_directory / "test")) for reader in readers]
    word_reports = [evaluate_reader(reader, load_test_set(data_directory, "iiit5k")) for reader in readers]
    return [
        TUNING_SETS[set_key],
        len(records),
        f"{seconds / 60:.1f}",
        " → ".join(f"{report.to_percent(report.exact_count):.1f}" for report in target_reports),
        " → ".join(f"{report.to_percent(report.alphanumeric_count):.1f}" for report in word_reports),
    ]


def measure_finetuning(data_directory):
    rows = [run_trial(data_directory, key, count) for key in TUNING_SETS for count in (None, SMALL_CROP_COUNT)]
    yield Table("finetuning", ["Set", "Training crops", "Minutes", "Exact (%)", "IIIT5K (%)"], rows)


if __name__ == "__main__":
    run_parts({"finetuning": measure_finetuning}, __doc__)
