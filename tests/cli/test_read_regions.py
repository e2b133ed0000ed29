"""`rare read --regions`."""

import json

import numpy as np

from rare_ocr.datasets.region_files import RegionIndex
from tests.helpers.commands import run_cli
from tests.helpers.regions import WORD_IMAGE, create_box, format_paddle_row, render_scene, tilt_box
from tests.helpers.rendering import render_text


def test_read_accepts_each_region_file_format(tmp_path):
    other = render_text("1,250")
    render_scene((WORD_IMAGE, (50, 70)), (other, (300, 400))).save(photo := tmp_path / "street.jpg")
    regions = [("Harbour", create_box(50, 70)), ("###", create_box(5, 5)), ("1,250", create_box(300, 400, other))]
    files = {
        "Label.txt": format_paddle_row("set/other.jpg", regions[1]) + format_paddle_row("set\\street.jpg", *regions),
        "gt_street.txt": "\ufeff" + "".join(f"{','.join(map(str, np.ravel(p)))},{text}\r\n" for text, p in regions),
        "boxes.txt": "".join(f'{p[0][0]}, {p[0][1]}, {p[2][0]}, {p[2][1]}, "{text}"\n' for text, p in regions),
        "street.json": json.dumps(
            {
                "imagePath": "street.jpg",
                "shapes": [{"label": t, "points": p[::2], "shape_type": "rectangle"} for t, p in regions],
            }
        ),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content.encode())
        assert [region.text for region in RegionIndex([tmp_path / name]).find_regions(photo, only_image=True)] == [
            "Harbour",
            "1,250",
        ]
    result = run_cli("read", photo, tmp_path / "missing.jpg", "--regions", tmp_path / "Label.txt", "--format", "jsonl")
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(r["region"], r["text"], r["polygon"]) for r in records[:2]] == [(0, *regions[0]), (1, *regions[2])]
    assert (records[2].keys(), result.returncode) == ({"path", "error"}, 1)


def test_read_keeps_region_order_and_errors_across_photos(tmp_path, reader):
    rows, expected = [], []
    for number in range(9):
        word, name = render_text(f"Gate {number}"), f"{number}.png"
        boxes = [create_box(50, 70, word), create_box(900, 900), tilt_box(create_box(50, 70, word))][: number % 4]
        (photo := render_scene((word, (50, 70)))).save(tmp_path / name)
        rows.append(format_paddle_row(name, *(("", box) for box in boxes)))
        expected += [{"path": str(tmp_path / name)} | r.to_dict() for r in reader.read_regions(photo, boxes)]
    (tmp_path / "Label.txt").write_text("".join(rows))
    result = run_cli("read", tmp_path, "--regions", tmp_path / "Label.txt", "--format", "jsonl")
    assert [json.loads(line) for line in result.stdout.splitlines()] == json.loads(json.dumps(expected))
    assert [record.get("text") for record in expected[:6]] == ["Gate 1", "Gate 2", None, "Gate 3", None, "Gate 3"]
