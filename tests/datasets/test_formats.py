"""The dialects and directory layouts of other tools."""

import json

import pyarrow
import pytest
from pyarrow import parquet

from rare_ocr import DatasetError
from rare_ocr.datasets import InvalidRecord, read_dataset
from tests.helpers.commands import run_cli
from tests.helpers.regions import format_paddle_row
from tests.helpers.rendering import render_text

POINTS = [[2, 2], [90, 2], [90, 40], [2, 40]]
QUAD = "2,2,90,2,90,40,2,40"
HEXAGON = "2,2,45,2,90,2,90,40,45,40,2,40"
PADDLE_ROW = format_paddle_row("p/a.png", ("OPEN", POINTS), ("*", POINTS), ("###", POINTS))
TOTAL_TEXT = """x: [[2 90
 90 2]], y: [[2 2 40 40]], ornt: [u'h'], transcriptions: [u"Joe's"]
x: [[2 90 90 2]], y: [[2 2 40 40]], ornt: [u'#'], transcriptions: [u'#']
x: [[2 90 90 2]], y: [[2 2 40 40]], ornt: [], transcriptions: [u'caf\\xe9'
"""


def format_labelme(image_name, *shapes):
    return json.dumps({"shapes": [{"points": POINTS} | shape for shape in shapes], "imagePath": image_name})


def read_results(path):
    return [record if isinstance(record, InvalidRecord) else record.text for record in read_dataset(path)]


@pytest.mark.parametrize(
    ("coordinates", "labels"),
    [
        (QUAD, ["OPEN", "1,250,000,000", "12,14,16,18 MAIN ST", "1,2,3,4,5"]),
        (QUAD, ["1,250,000,000"]),
        (QUAD, ["Main Street,", "London,"]),
        (QUAD, ["OPEN", '"SALE"']),
        (QUAD, ["OPEN", "Chinese, Thai", "Latin,Greek"]),
        (HEXAGON, ["2015", "1,250", "12,50 EUR"]),
        (HEXAGON, ["1,250"]),
        ("2,2,45,1,90,2,90,40,2,40", ["OPEN"]),
        ("2,2,90,40", ["OPEN", "1,250,000,000"]),
    ],
)
def test_icdar_keeps_text_that_resembles_syntax(write_files, coordinates, labels):
    directory = write_files({"a.png": None, "gt_a.txt": "".join(f"{coordinates},{label}\n" for label in labels)})
    records = list(read_dataset(directory))
    assert [record.text for record in records] == labels
    assert {tuple(record.image[1]) for record in records} == {tuple(map(float, coordinates.split(",")))}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{QUAD},1,2,3\n", "could have 10 coordinates, or 8"),
        (f"2,2,90,40,A\n{QUAD},B\n", "either boxes or polygons"),
    ],
)
def test_icdar_rejects_ambiguous_file(write_files, text, message):
    with pytest.raises(DatasetError, match=message):
        read_dataset(write_files({"a.png": None, "gt_a.txt": text}))


LAYOUTS = {
    "varying polygons": ({"a.png": None, "gt_a.txt": f"{QUAD},A\n{HEXAGON},B\n{HEXAGON},7\n"}, ["A", "B", "7"]),
    "mlt regions": ({"a.png": None, "gt_a.txt": f"{QUAD},Latin,1,250\n{QUAD},None,###\n"}, ["1,250"]),
    "mlt words": ({"a.png": None, "gt.txt": "a.png,Latin,OPEN\na.png,Latin,1,250\n"}, ["OPEN", "1,250"]),
    "x-anylabeling": (
        {"a.png": None, "a.json": format_labelme("a.png", {"label": "text", "description": "OPEN"})},
        ["OPEN"],
    ),
    "labelme note": (
        {"a.png": None, "a.json": format_labelme("a.png", {"label": "OPEN", "description": "blurred"})},
        ["OPEN"],
    ),
    "labelme label.json": (
        {"label.png": None, "label.json": format_labelme("label.png", {"label": "A"})}
        | {"z.png": None, "z.json": format_labelme("z.png", {"label": "B"})}
        | {"sub/z.png": None, "sub/z.json": format_labelme("z.png", {"label": "C"})},
        ["A", "B", "C"],
    ),
    "ppocrlabel": (
        {"p/a.png": None, "p/Label.txt": "p/e.png\t[]\n" * 20 + PADDLE_ROW, "p/Cache.cach": PADDLE_ROW}
        | {"p/fileState.txt": "p/a.png\t1\n", "p/crop_img/a.png": None, "p/rec_gt.txt": "crop_img/a.png\tOPEN\n"},
        ["OPEN"],
    ),
    "paddleocr image list": ({"a.png": None, "b.png": None, "gt.txt": '["a.png", "b.png"]\tA\n'}, ["A", "A"]),
    "mjsynth": ({"30/7/18_word_71.jpg": None, "annotation.txt": ".\\30\\7\\18_word_71.jpg 71\n"}, ["word"]),
    "multi-line cell": ({"a.png": None, "gt.csv": 'file,text\na.png,"A\n\nB\nC"\na.png,D\n'}, ["A B C", "D"]),
    "multi-line tab cell": ({"a.png": None, "gt.txt": 'a.png\t"A\nB"\na.png\tD\n'}, ["A B", "D"]),
    "paddleocr extra column": ({"p/a.png": None, "p/Label.txt": PADDLE_ROW.replace("\n", "\tchecked\n")}, ["OPEN"]),
    "inch marks": ({"a.png": None, "gt.csv": 'file,text\na.png,"12\na.png,5"\n'}, ['"12', '5"']),
    "nested tesseract": ({"a.png": None, "a.gt.txt": "A", "sub/b.png": None, "sub/b.gt.txt": "B"}, ["A", "B"]),
    "sroie": ({"img/a.png": None, "box/a.txt": f"{QUAD},SHOP, LTD\n"}, ["SHOP, LTD"]),
    "icdar 2013": (
        {"Challenge2_Training_Task12_Images/1.png": None, "Challenge2_Training_Task1_GT/gt_1.txt": '2 2 90 40 "A"'},
        ["A"],
    ),
    "total-text": ({"Images/Train/a.png": None, "txt/Train/poly_gt_a.txt": TOTAL_TEXT}, ["Joe's", "café"]),
    "decomposed image name": ({"e\u0301.png": None, "gt.txt": "é.png\tA\n"}, ["A"]),
    "decomposed photo name": ({"e\u0301.png": None, "gt_é.txt": f"{QUAD},A\n"}, ["A"]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_read_dataset_reads_layout(write_files, layout):
    files, expected = LAYOUTS[layout]
    assert read_results(write_files(files)) == expected


def test_read_dataset_matches_photos_of_the_same_split(write_files):
    photos = {"ch4_test_images/img_1.png": None, "ch4_training_images/img_1.png": None}
    directory = write_files(photos | {"Challenge4_Test_Task4_GT/gt_img_1.txt": f"{QUAD},A\n"})
    [record] = read_dataset(directory / "Challenge4_Test_Task4_GT")
    assert record.image[0].path == directory / "ch4_test_images/img_1.png"


def test_labelme_circle_invalidates_one_region(write_files):
    shapes = [{"label": "ring", "shape_type": "circle"}, {"label": "OPEN"}]
    directory = write_files({"a.png": None, "a.json": format_labelme("a.png", *shapes)})
    invalid_record, label = read_results(directory)
    assert "shape_type is 'circle'" in invalid_record.reason
    assert label == "OPEN"
    output = run_cli("read", directory, "--regions", directory, "--format", "jsonl").stdout
    records = [json.loads(line) for line in output.splitlines()]
    assert [record.get("error") for record in records] == [invalid_record.reason, None]


def test_parquet_maps_class_label_to_name(tmp_path):
    features = {"label": {"names": ["OPEN", "SHUT"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    parquet.write_table(
        pyarrow.table({"image": [b"", b""], "label": [1, -1]}, metadata=metadata), tmp_path / "a.parquet"
    )
    label, invalid_record = read_results(tmp_path)
    assert label == "SHUT"
    assert invalid_record.reason == "no label"


def test_read_dataset_unescapes_csv_of_rare_read(tmp_path):
    render_text("-20%").save(tmp_path / "@a.png")
    output = run_cli("read", "@a.png", "--pattern", "-20%", "--format", "csv", cwd=tmp_path).stdout
    assert "'@a.png,'-20%," in output
    (tmp_path / "labels.csv").write_text(output)
    assert read_results(tmp_path) == ["-20%"]
