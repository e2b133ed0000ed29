"""Seeded property tests: labels of digits, commas and quotes survive every format."""

import csv
import io
import json
import random

import lmdb
import pyarrow
import pytest
from pyarrow import parquet

from rare_ocr.common.formula_escaping import escape_formulas
from rare_ocr.datasets import read_dataset
from tests.helpers.regions import format_paddle_row

POINTS = [[2, 2], [90, 2], [90, 40], [2, 40]]
QUAD = "2,2,90,2,90,40,2,40"
FILE_COUNT = 40


def format_rows(template, encode=str, header=""):
    return lambda labels: header + "".join(template.format(encode(label)) + "\n" for label in labels)


def format_csv(header, first_cells, encode=str, **options):
    def format_labels(labels):
        output = io.StringIO()
        csv.writer(output, **options).writerows([header, *([*first_cells, encode(label)] for label in labels)])
        return output.getvalue()

    return format_labels


def format_labelme(labels):
    return json.dumps({"imagePath": "a.png", "shapes": [{"label": label, "points": POINTS} for label in labels]})


FORMATS = {
    "tab/gt.txt": format_rows("a.png\t{}"),
    "space/gt.txt": format_rows("a.png {}"),
    "icdar-words/gt.txt": format_rows("a.png, {}", json.dumps),
    "mlt-words/gt.txt": format_rows("a.png,Latin,{}"),
    "easyocr/labels.csv": format_rows("a.png,{}", header="filename,words\n"),
    "tsv/gt.tsv": format_rows("a.png\t{}", header="path\ttext\n"),
    "csv/gt.csv": format_csv(["path", "text"], ["a.png"]),
    "csv-headerless/gt.csv": format_csv([], ["a.png"]),
    "csv-semicolon/gt.csv": format_csv(["path", "text"], ["a.png"], delimiter=";"),
    "csv-quoted/gt.csv": format_csv(["path", "text"], ["a.png"], quoting=csv.QUOTE_ALL),
    "readings/gt.csv": format_csv(["path", "confidence", "text"], ["a.png", 1], escape_formulas),
    "jsonl/gt.jsonl": format_rows('{{"path": "a.png", "text": {}}}', json.dumps),
    "json/gt.json": lambda labels: json.dumps([{"path": "a.png", "text": label} for label in labels]),
    "icdar-2013/gt_a.txt": format_rows("2 2 90 40 {}", json.dumps),
    "icdar-2013-test/gt_a.txt": format_rows("2, 2, 90, 40, {}", json.dumps),
    "icdar-2015/gt_a.txt": format_rows(QUAD + ",{}"),
    "icdar-polygon/gt_a.txt": format_rows("2,2,45,2,90,2,90,40,45,40,2,40,{}"),
    "mlt/gt_a.txt": format_rows(QUAD + ",Latin,{}"),
    "ctw1500/a.txt": format_rows(QUAD + ",####{}"),
    "total-text/poly_gt_a.txt": format_rows("x: [[2 9 9]], y: [[2 2 9]], ornt: [u'h'], transcriptions: [u{}]", repr),
    "paddleocr/Label.txt": lambda labels: format_paddle_row("a.png", *((label, POINTS) for label in labels)),
    "labelme/a.json": format_labelme,
}


def sample_labels(seed, alphabet="0125,,\"'"):
    """One plain word is included, as without it some files are ambiguous."""
    generator = random.Random(seed)
    labels = ["OPEN", *("".join(generator.choices(alphabet, k=generator.randint(1, 9))) for _ in range(8))]
    generator.shuffle(labels)
    return labels


def read_labels(path):
    return [getattr(record, "text", record) for record in read_dataset(path)]


@pytest.mark.parametrize("name", FORMATS)
def test_text_format_round_trips_labels(write_files, name):
    directory_name = name.partition("/")[0]
    for seed in range(FILE_COUNT):
        labels = sample_labels(seed)
        root = write_files({name: FORMATS[name](labels), f"{directory_name}/a.png": None})
        assert read_labels(root / directory_name) == labels


def test_escaped_readings_round_trip_formulas(write_files):
    for seed in range(FILE_COUNT):
        labels = sample_labels(seed, "1'=-;%")
        assert read_labels(write_files({"gt.csv": FORMATS["readings/gt.csv"](labels), "a.png": None})) == labels


def test_pairs_and_databases_round_trip_labels(write_files):
    labels = [label for seed in range(5) for label in sample_labels(seed)]
    for index, label in enumerate(labels):
        root = write_files({f"pairs/{index:02}.png": None, f"pairs/{index:02}.gt.txt": label})
    parquet.write_table(pyarrow.table({"image": [b""] * len(labels), "text": labels}), root / "a.parquet")
    with lmdb.open(str(root / "lmdb")) as database, database.begin(write=True) as transaction:
        transaction.put(b"num-samples", b"%d" % len(labels))
        for number, label in enumerate(labels, 1):
            transaction.put(b"image-%09d" % number, b"image")
            transaction.put(b"label-%09d" % number, label.encode())
    for name in ("pairs", "a.parquet", "lmdb"):
        assert read_labels(root / name) == labels
