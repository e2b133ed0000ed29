import csv
import io
import json

import lmdb
import pyarrow
import pytest
from pyarrow import parquet

from rare_ocr import DatasetError
from rare_ocr.datasets import InvalidRecord, LabeledCrop, read_dataset
from tests.helpers.rendering import encode_image, render_text

STORED = ["0072", "NA", "1,250", "]^-\\", "北京", "cafe\u0301", "café", "two words", '"quoted', 'say "hi"', "a;b"]
LABELS = [label.replace("e\u0301", "é") for label in STORED]
IMAGE = encode_image(render_text("x"))
NAMES = [f"word {number}.png" for number in range(len(STORED))]


def format_lines(template, header=""):
    return header + "".join(template.format(name, label) + "\n" for name, label in zip(NAMES, STORED, strict=True))


def format_table(header, delimiter=",", **options):
    content = io.StringIO()
    columns = {"name": NAMES, "label": STORED, "other": ["7"] * len(NAMES)}
    rows = zip(*(columns[kind] for kind in header.values()), strict=True)
    csv.writer(content, delimiter=delimiter, **options).writerows([list(header), *rows])
    return content.getvalue()


PAIRS = list(zip(NAMES, STORED, strict=True))
LABEL_FILES = {
    "tab": ("gt.tsv", format_lines("{}\t{}")),
    "space": ("rec_gt_train.txt", format_lines("{} {}")),
    "windows": ("GT.TXT", "\ufeffMy crops\r\n\r\n" + format_lines(".\\{}\t{}\r\n\t\r")),
    "icdar": ("gt.txt", "".join(f"{name}, {json.dumps(label, ensure_ascii=False)}\n" for name, label in PAIRS)),
    "easyocr": ("labels.csv", format_lines("{},{}", "filename,words\n")),
    "semicolons": (
        "export.csv",
        "Batch 7;;\n" + format_table({"Text": "label", "Id": "other", "File Name": "name"}, ";"),
    ),
    "all quoted": ("export.csv", format_table({"image": "name", "label": "label"}, quoting=csv.QUOTE_ALL)),
    "quoted tabs": ("gt.tsv", format_table({"": "name", " ": "label"}, "\t", quoting=csv.QUOTE_ALL)),
    "line break in a cell": (
        "labels.csv",
        format_table({"path": "name", "text": "label"}).replace("two words", '"two\nwords"'),
    ),
    "hugging face csv": ("metadata.csv", format_table({"file_name": "name", "text": "label", "label": "other"})),
    "hugging face jsonl": ("metadata.jsonl", "".join(json.dumps({"file_name": n, "text": t}) + "\n" for n, t in PAIRS)),
    "doctr": ("labels.json", json.dumps(dict(PAIRS))),
    "mmocr": (
        "textrecog_train.json",
        json.dumps({"metainfo": {}, "data_list": [{"img_path": n, "instances": [{"text": t}]} for n, t in PAIRS]}),
    ),
}


def read_labels(path):
    rows = list(read_dataset(path))
    assert [row for row in rows if isinstance(row, InvalidRecord)] == []
    assert all(row.load_crop().gray.size for row in rows)
    return [row.text for row in rows]


def write_images(directory):
    directory.mkdir(parents=True, exist_ok=True)
    for name in NAMES:
        (directory / name).write_bytes(IMAGE)


@pytest.mark.parametrize("layout", LABEL_FILES)
def test_read_dataset_keeps_labels_as_text(tmp_path, layout):
    name, content = LABEL_FILES[layout]
    write_images(tmp_path / "images" if layout == "doctr" else tmp_path)
    (tmp_path / name).write_bytes(content.encode())
    (tmp_path / "README.txt").write_text("Photos of our labels.\n")
    assert read_labels(tmp_path) == read_labels(tmp_path / name) == LABELS


def test_read_dataset_reads_tesseract_pairs(tmp_path):
    write_images(tmp_path)
    for name, label in PAIRS:
        (tmp_path / name).with_suffix(".gt.txt").write_text(label + "\n", "utf-8")
    assert sorted(read_labels(tmp_path)) == sorted(LABELS)


def test_read_dataset_reads_parquet_shards(tmp_path):
    (tmp_path / "data").mkdir()
    parquet.write_table(
        pyarrow.table({"image": [{"bytes": IMAGE, "path": None}] * 5, "text": STORED[:5]}), tmp_path / "data/0.parquet"
    )
    parquet.write_table(pyarrow.table({"image": [IMAGE] * 6, "label": STORED[5:]}), tmp_path / "data/1.parquet")
    assert read_labels(tmp_path) == LABELS


def test_read_dataset_reads_nested_lmdb(tmp_path):
    for directory, part in (("MJ/train", STORED[:4]), ("ST", STORED[4:])):
        (tmp_path / directory).mkdir(parents=True)
        with lmdb.open(str(tmp_path / directory)) as database, database.begin(write=True) as records:
            records.put(b"num-samples", str(len(part)).encode())
            for number, label in enumerate(part, 1):
                records.put(b"image-%09d" % number, IMAGE)
                records.put(b"label-%09d" % number, label.encode())
    assert read_labels(tmp_path) == LABELS


def test_read_dataset_takes_mjsynth_label_from_file_name(tmp_path):
    (tmp_path / "2425/1").mkdir(parents=True)
    (tmp_path / "2425/1/115_Lube_45484.jpg").write_bytes(IMAGE)
    (tmp_path / "annotation_train.txt").write_text("./2425/1/115_Lube_45484.jpg 45484\n")
    (tmp_path / "imlist.txt").write_text("./2425/1/115_Lube_45484.jpg\n")
    assert read_labels(tmp_path / "annotation_train.txt") == read_labels(tmp_path / "imlist.txt") == ["Lube"]


def test_read_dataset_reads_photos_with_region_files(tmp_path):
    box = [[0, 0], [30, 0], [30, 30], [0, 30]]
    files = {
        "paddle/Label.txt": "paddle/p.png\t"
        + json.dumps([{"transcription": t, "points": box} for t in ["###", *STORED]]),
        "icdar/gt/gt_p.txt": "".join(f"0,0,30,0,30,30,0,30,{label}\n" for label in [*STORED, "###"]),
        "labelme/p.json": json.dumps({"imagePath": "p.png", "shapes": [{"label": t, "points": box} for t in STORED]}),
    }
    for name, content in files.items():
        directory = tmp_path / name.split("/")[0]
        for path, data in (
            (tmp_path / name, content.encode()),
            (directory / ("images/p.png" if "icdar" in name else "p.png"), IMAGE),
        ):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        assert read_labels(directory) == LABELS


def test_read_dataset_reports_invalid_rows(tmp_path):
    write_images(tmp_path)
    (tmp_path / "gt.txt").write_text(
        f"{NAMES[0]}\tgood\ngone.png\tlost\n{NAMES[1]}\nstray words\n{NAMES[2]}\t\n{NAMES[3]}\ta\t0.9\n"
    )
    rows = list(read_dataset(tmp_path))
    assert [row.text for row in rows if isinstance(row, LabeledCrop)] == ["good", ""]
    reasons = {row.name.rsplit(":", 1)[1]: row.reason[:14] for row in rows if isinstance(row, InvalidRecord)}
    assert reasons == {"2": "image not foun", "3": "no label after", "4": "not an image p", "6": "more than two "}


def test_read_dataset_rejects_numeric_labels(tmp_path):
    parquet.write_table(pyarrow.table({"image": [IMAGE], "label": [72]}), tmp_path / "set.parquet")
    assert "stored as int" in next(read_dataset(tmp_path)).reason


def test_read_dataset_rejects_missing_or_ambiguous_dataset(tmp_path):
    with pytest.raises(DatasetError, match="no such file"):
        read_dataset(tmp_path / "nowhere")
    write_images(tmp_path)
    with pytest.raises(DatasetError, match="no labeled images"):
        read_dataset(tmp_path)
    for name in ("train.txt", "test.txt"):
        (tmp_path / name).write_text(format_lines("{}\t{}"), "utf-8")
    with pytest.raises(DatasetError, match=r"several label files \(test.txt, train.txt\)"):
        read_dataset(tmp_path)
    (tmp_path / "train.txt").write_text(format_lines("{}\t{}"), "utf-16")
    with pytest.raises(DatasetError, match="UTF-8"):
        read_dataset(tmp_path / "train.txt")
