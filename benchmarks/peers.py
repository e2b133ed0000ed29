"""rare-ocr beside its peers, on the same files and cores: python benchmarks/peers.py DATA [PART...]

Needs scripts/install-peers.sh. The part `batches` also draws the plot of docs/benchmarks.md.
"""

import compileall
import json
import statistics
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from matplotlib.figure import Figure
from recognizers import RECOGNIZERS
from shared import RARE_COMMAND, REPOSITORY_ROOT, SETS, WORD_SETS, Table, load_test_set, measure_seconds, run_parts

from rare_ocr.datasets import read_dataset
from rare_ocr.datasets.evaluation import normalize_alphanumeric

LIBRARY = "rare-ocr"
COMMAND = "`rare read`"
BASELINE = "RapidOCR"
PEERS = [name for name in RECOGNIZERS if not name.startswith(LIBRARY)]
LATENCY_RECOGNIZERS = (LIBRARY, BASELINE, "PP-OCRv6 tiny")
ROUND_COUNT = 3
MIN_MEASUREMENT_SECONDS = 1

run_command = partial(subprocess.run, check=True, capture_output=True)


class Response(NamedTuple):
    texts: list
    seconds: float


def build_command(name):
    python = sys.executable if name.startswith(LIBRARY) else REPOSITORY_ROOT / ".venv-peers/bin/python"
    return [python, Path(__file__).with_name("recognizers.py"), name]


def request_texts(process, batches):
    print(json.dumps(batches, default=str), file=process.stdin, flush=True)
    return Response(*json.loads(process.stdout.readline()))


@contextmanager
def start_recognizers(names, data_directory):
    """A warmed-up process for each name."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    warmup_paths = [record.image for record in load_test_set(data_directory, "svtp")[:60]]
    with ExitStack() as stack:
        processes = {name: stack.enter_context(subprocess.Popen(build_command(name), **pipes)) for name in names}
        for process in processes.values():
            request_texts(process, [warmup_paths])
        yield processes


def compute_accuracy(texts, records, normalize=normalize_alphanumeric):
    pairs = zip(texts, records, strict=True)
    return 100 * statistics.mean(normalize(text or "") == normalize(record.text) for text, record in pairs)


def measure_recognizer(process, set_key, records):
    """Accuracy, and crops a second."""
    responses = []
    while sum(response.seconds for response in responses) < MIN_MEASUREMENT_SECONDS:
        responses.append(request_texts(process, [[record.image for record in records]]))
    normalize = str.casefold if set_key == "receipts" else normalize_alphanumeric
    accuracy = compute_accuracy(responses[0].texts, records, normalize)
    return accuracy, len(records) / statistics.median(response.seconds for response in responses)


def measure_command_rate(records):
    """`rare read` without its start-up: the time that further copies of the set add."""
    paths = [record.image for record in records]
    extra_paths = paths * max(1, 4000 // len(records))
    base_seconds = measure_seconds(partial(run_command, [*RARE_COMMAND, "read", *paths]), 1)
    total_seconds = measure_seconds(partial(run_command, [*RARE_COMMAND, "read", *paths, *extra_paths]), 1)
    return len(extra_paths) / (total_seconds - base_seconds)


def draw_plot(accuracies, rates, sets):
    figure = Figure((7.5, 4.2), 110, layout="tight")
    axes = figure.subplots()
    crop_count = sum(len(sets[key]) for key in WORD_SETS)
    for name, accuracy in accuracies.items():
        rate = crop_count / sum(len(sets[key]) / rates[name][key] for key in WORD_SETS)
        mean_accuracy = sum(len(sets[key]) * accuracy[key] for key in WORD_SETS) / crop_count
        axes.scatter(rate, mean_accuracy, 50, "#667085" if name in PEERS else "#2563eb")
        offset = (0, -14 if "," in name else 7)
        axes.annotate(name, (rate, mean_accuracy), offset, textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="Crops a second", ylabel="Word accuracy over the six word sets (%)")
    axes.margins(0.18, 0.1)
    axes.grid(alpha=0.25, which="both")
    figure.savefig(REPOSITORY_ROOT / "docs/images/accuracy-speed.png")


def build_throughput_table(rates):
    rows = [[name, *(f"{rate[key]:.0f}" for key in SETS)] for name, rate in rates.items()]
    fastest = {key: max(rates[name][key] for name in PEERS) for key in SETS}
    for name in (LIBRARY, COMMAND):
        for label, reference in ((BASELINE, rates[BASELINE]), ("fastest peer", fastest)):
            rows.append([f"{name} ÷ {label}", *(f"{rates[name][key] / reference[key]:.1f}×" for key in SETS)])
    return Table("throughput", ["Crops a second", *SETS.values()], rows)


def measure_batches(data_directory):
    """The rounds are interleaved, so that a change in the machine's speed affects all recognizers alike."""
    sets = {key: load_test_set(data_directory, key) for key in SETS}
    accuracies = defaultdict(dict)
    measurements = defaultdict(lambda: defaultdict(list))
    with start_recognizers(RECOGNIZERS, data_directory) as processes:
        for _ in range(ROUND_COUNT):
            for key, records in sets.items():
                measurements[COMMAND][key].append(measure_command_rate(records))
                for name, process in processes.items():
                    accuracies[name][key], rate = measure_recognizer(process, key, records)
                    measurements[name][key].append(rate)
    rates = {name: {key: statistics.median(own[key]) for key in SETS} for name, own in measurements.items()}
    rows = [[name, *(f"{accuracies[name][key]:.1f}" for key in SETS)] for name in PEERS]
    yield Table("peer-accuracy", ["Accuracy (%)", *SETS.values()], rows)
    yield build_throughput_table(rates)
    draw_plot(accuracies, rates, sets)


def measure_latency(data_directory):
    paths = [record.image for record in load_test_set(data_directory, "iiit5k")[::10]]
    durations = defaultdict(list)
    with start_recognizers(LATENCY_RECOGNIZERS, data_directory) as processes:
        for _ in range(ROUND_COUNT):
            for name, process in processes.items():
                durations[name].append(request_texts(process, [[path] for path in paths]).seconds / len(paths))
    # pip has compiled the peers' modules, but not those of an editable install.
    compileall.compile_dir(REPOSITORY_ROOT / "src", quiet=1)
    rows = []
    for name in LATENCY_RECOGNIZERS:
        command = [*RARE_COMMAND, "read"] if name == LIBRARY else build_command(name)
        cold_seconds = measure_seconds(partial(run_command, [*command, paths[0]]), 7)
        rows.append([name, f"{1000 * statistics.median(durations[name]):.2f}", f"{1000 * cold_seconds:.0f}"])
    yield Table("latency", ["Milliseconds", "One crop, warm", "One crop, new process"], rows)


def measure_plates(data_directory):
    records = list(read_dataset(data_directory / "validation-plates.parquet"))
    rows = []
    with TemporaryDirectory() as directory, start_recognizers((LIBRARY, BASELINE), data_directory) as processes:
        paths = [Path(directory) / str(index) for index in range(len(records))]
        for path, record in zip(paths, records, strict=True):
            path.write_bytes(record.image)
        for name, process in processes.items():
            rows.append([name, f"{compute_accuracy(request_texts(process, [paths]).texts, records):.1f}"])
    yield Table("plates", [f"{len(records)} plates", "Letters and digits (%)"], rows)


if __name__ == "__main__":
    run_parts({"batches": measure_batches, "latency": measure_latency, "plates": measure_plates}, __doc__)
