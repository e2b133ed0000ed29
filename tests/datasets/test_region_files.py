"""Parsing region files, and matching their entries to images."""

import pytest

from rare_ocr import RegionError
from rare_ocr.datasets.region_files import RegionIndex
from tests.helpers.regions import create_box, format_paddle_row


def test_find_regions_rejects_ambiguous_image(tmp_path):
    (labels := tmp_path / "Label.txt").write_text(
        format_paddle_row("a/1.jpg", ("A", create_box(0, 0))) + format_paddle_row("b/1.jpg", ("B", create_box(0, 0)))
    )
    files = RegionIndex([labels])
    assert files.find_regions(tmp_path / "b/1.jpg")[0].text == "B"
    with pytest.raises(RegionError, match="2 entries"):
        files.find_regions(tmp_path / "c/1.jpg")
    with pytest.raises(RegionError, match="no entry"):
        files.find_regions(tmp_path / "a/2.jpg", only_image=True)


def test_region_index_reads_icdar_spreadsheet_exports(tmp_path):
    path = tmp_path / "gt_a.txt"
    for content in (
        '"1";"2";"3e1";"40";"7 up"\n"1";"2";"30";"40";"42"',
        "x1,y1,x2,y2,text\n1,2,30,40,7 up,\n1,2,30,40,42,\n",
    ):
        path.write_text(content)
        regions = RegionIndex([path]).find_regions(tmp_path / "a.jpg")
        assert [(r.points, r.text) for r in regions] == [([1, 2, 30, 40], "7 up"), ([1, 2, 30, 40], "42")]
    for row in ("NaN,1,9,1,9,9,1,9,a", "1,1,9,1,9,9,n/a,9,a"):
        path.write_text(f"{row}\n1,1,9,1,9,9,1,9,b\n")
        with pytest.raises(RegionError, match="line 1"):
            RegionIndex([path])
