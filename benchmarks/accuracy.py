"""Accuracy on real images: python benchmarks/accuracy.py DATA [PART...]"""

import time
from random import Random

import numpy as np
from shared import REPOSITORY_ROOT, SETS, WORD_SETS, Table, list_english_words, load_test_set, run_parts

from rare_ocr import Lexicon, Reader
from rare_ocr.datasets import read_dataset
from rare_ocr.datasets.evaluation import evaluate_reader, normalize_alphanumeric
from rare_ocr.datasets.image_lexicons import ImageLexicons
from rare_ocr.datasets.region_files import RegionIndex
from rare_ocr.decoding.constraints.lexicon import get_lexicon_constraint
from rare_ocr.decoding.options import build_decoding_options
from rare_ocr.imaging.loading import load_pixels

READERS = {"default": {}, "without the word prior": {"prior": False}}
GREEDY_READER = {"greedy only": {"prior": False, "second_look": False}}


def format_accuracy(report, set_key=""):
    """Letters and digits without case; for receipts, the whole line without case."""
    return f"{report.to_percent(report.caseless_count if set_key == 'receipts' else report.alphanumeric_count):.1f}"


def measure_test_sets(data_directory):
    sets = {key: load_test_set(data_directory, key) for key in SETS}
    rows = []
    for name, settings in (READERS | GREEDY_READER).items():
        reader = Reader(**settings)
        reports = {key: evaluate_reader(reader, records) for key, records in sets.items()}
        rows.append([name, *(format_accuracy(report, key) for key, report in reports.items())])
        if name in READERS:
            exact = [f"{reports[key].to_percent(reports[key].exact_count):.1f}" for key in WORD_SETS]
            rows.append([f"{name}, exact", *exact, ""])
    yield Table("accuracy", ["", *(f"{name} ({len(sets[key]):,})" for key, name in SETS.items())], rows)


def measure_calibration(data_directory):
    records = [record for key in WORD_SETS for record in load_test_set(data_directory, key)]
    errors = [evaluate_reader(Reader(**settings), records).calibration_error for settings in READERS.values()]
    yield Table("calibration", ["", *READERS], [["The six word sets", *(f"{error:.3f}" for error in errors)]])


def measure_validation_sets(data_directory):
    readers = {name: Reader(**settings) for name, settings in (READERS | GREEDY_READER).items()}
    rows = []
    for name, file_name in (("Words and lines", "validation"), ("Plates", "validation-plates")):
        records = list(read_dataset(data_directory / f"{file_name}.parquet"))
        accuracies = [format_accuracy(evaluate_reader(reader, records)) for reader in readers.values()]
        rows.append([f"{name} ({len(records):,})", *accuracies])
    yield Table("validation", ["Validation set", *readers], rows)


def measure_european_model(data_directory):
    reader = Reader(REPOSITORY_ROOT / "models/european.rare")
    paths = (data_directory / f"{name}.parquet" for name in ("validation", "validation-plates"))
    accuracies = [format_accuracy(evaluate_reader(reader, read_dataset(path))) for path in paths]
    yield Table("european", ["", "Validation words and lines", "Validation plates"], [["European model", *accuracies]])


def evaluate_with_lexicon(reader, records, get_lexicon, beam=None):
    def build_options(record):
        return build_decoding_options(reader.charset, get_lexicon(record), None, None, None, beam, 0.0)

    return format_accuracy(evaluate_reader(reader, records, build_options))


def measure_lexicons(data_directory):
    reader = Reader()
    rows = []
    for key in ("svt", "ic03"):
        lexicons = ImageLexicons(data_directory / "test" / key / "lexicon_50.tsv")
        records = load_test_set(data_directory, key)
        accuracy = evaluate_with_lexicon(reader, records, lambda record, own=lexicons: Lexicon(own.get_words(record)))
        rows.append([f"{SETS[key]}, 50 words", accuracy])
    full = Lexicon.from_file(data_directory / "test/ic03/lexicon_full.txt")
    padded = Lexicon([*full.entries, *list_english_words(50_000)])
    records = load_test_set(data_directory, "ic03")
    rows.append(["IC03, full list", evaluate_with_lexicon(reader, records, lambda _: full)])
    rows.append(["IC03, full list and 50,000 words", evaluate_with_lexicon(reader, records, lambda _: padded)])
    yield Table("lexicon-accuracy", ["Lexicon", "Accuracy (%)"], rows)


def measure_searches(data_directory):
    """The two hardest word sets, under their own words padded with English ones."""
    reader = Reader()
    records = load_test_set(data_directory, "svtp") + load_test_set(data_directory, "cute80")
    labels = sorted({normalize_alphanumeric(record.text) for record in records} - {""})
    rows = []
    for size in (1000, 10_000, 50_000):
        lexicon = Lexicon(list(dict.fromkeys([*labels, *list_english_words(size)]))[:size])
        get_lexicon_constraint(lexicon, reader.charset)
        row = [f"{size:,}"]
        for beam in (1, 7, "exact"):
            start = time.perf_counter()
            accuracy = evaluate_with_lexicon(reader, records, lambda _, own=lexicon: own, beam)
            row.append(f"{accuracy}%, {1000 * (time.perf_counter() - start) / len(records):.2f} ms")
        rows.append(row)
    yield Table("searches", ["Entries", "Greedy over the trie", "Beam of 7", "Exact"], rows)


def measure_regions(data_directory):
    rng = Random(0)

    def shuffle_polygon(points):
        return np.roll(points, rng.randrange(len(points)), axis=0)[:: rng.choice((1, -1))]

    conversions = {
        "Polygons": lambda points: points,
        "Polygons, start and direction shuffled": shuffle_polygon,
        "Bounding boxes": lambda points: [np.min(points, axis=0), np.max(points, axis=0)],
    }
    index = RegionIndex([data_directory / "scenes/Label.txt"])
    photos = [(load_pixels(image), annotation.regions) for annotation, image in index.match_images()]
    labels = [normalize_alphanumeric(region.text) for _, regions in photos for region in regions]
    rows = []
    for name, convert in conversions.items():
        row = [name]
        for settings in READERS.values():
            reader = Reader(**settings)
            texts = [
                normalize_alphanumeric(reading.text or "")
                for photo, regions in photos
                for reading in reader.read_regions(photo, [convert(region.points) for region in regions])
            ]
            row.append(f"{100 * np.mean(np.equal(texts, labels)):.1f}")
        rows.append(row)
    yield Table("region-accuracy", [f"{len(labels)} regions", *READERS], rows)


if __name__ == "__main__":
    parts = {
        "test": measure_test_sets,
        "calibration": measure_calibration,
        "validation": measure_validation_sets,
        "european": measure_european_model,
        "lexicons": measure_lexicons,
        "searches": measure_searches,
        "regions": measure_regions,
    }
    run_parts(parts, __doc__)
