"""What the benchmarks share. DATA is a directory laid out as docs/benchmark-data.md describes."""

import json
import re
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

from wordfreq import top_n_list

from rare_ocr.datasets import read_dataset

REPOSITORY_ROOT = Path(__file__).parent.parent
RESULTS_PATH = Path(__file__).with_name("results.json")
WORD_SETS = {"iiit5k": "IIIT5K", "svt": "SVT", "ic03": "IC03", "ic13": "IC13", "svtp": "SVT-P", "cute80": "CUTE80"}
SETS = WORD_SETS | {"receipts": "Receipts"}
RARE_COMMAND = [sys.executable, "-m", "rare_ocr"]


class Table(NamedTuple):
    name: str
    """The key in results.json, and in the docs' `<!-- results: NAME -->` markers."""
    header: list
    rows: list


def load_test_set(data_directory, name):
    return list(read_dataset(Path(data_directory) / "test" / name))


def list_test_paths(data_directory, *names):
    return [str(record.image) for name in names for record in load_test_set(data_directory, name)]


def read_megabytes(field="VmHWM", process_id="self"):
    """A field of the process's status: by default its peak resident memory."""
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{process_id}/status").read_text())[1]) / 1000


def list_english_words(count):
    return [word for word in top_n_list("en", 2 * count) if word.isascii() and word.isalpha()][:count]


def measure_seconds(function, repeats=3):
    """The median duration."""
    durations = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations)


def format_table(header, rows):
    """Markdown, as the docs hold it."""
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [header, ["---"] * len(header), *rows])


def load_results():
    """Each table's rows by its name, the header first."""
    return json.loads(RESULTS_PATH.read_text("utf-8"))


def record_table(table):
    results = load_results() | {table.name: [[str(cell) for cell in row] for row in (table.header, *table.rows)]}
    entries = (
        f' "{name}": [\n' + ",\n".join(f"  {json.dumps(row, ensure_ascii=False)}" for row in rows) + "\n ]"
        for name, rows in sorted(results.items())
    )
    RESULTS_PATH.write_text("{\n" + ",\n".join(entries) + "\n}\n", "utf-8")


def run_parts(parts, usage):
    """Run the parts that the command line names after DATA, or all. Each yields tables, which `--record` stores."""
    arguments = [argument for argument in sys.argv[1:] if argument != "--record"]
    if not arguments or not set(arguments[1:]) <= parts.keys():
        sys.exit(f"{usage}\nParts: {', '.join(parts)}. --record writes the tables to {RESULTS_PATH.name}.")
    for name in arguments[1:] or parts:
        for table in parts[name](Path(arguments[0])):
            print(format_table(table.header, table.rows), flush=True)
            if "--record" in sys.argv:
                record_table(table)
