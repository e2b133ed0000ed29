import pickle

import numpy as np
import pytest

from rare_ocr import Alternative, Reading
from tests.helpers.rendering import render_text


def test_read_many_captures_reused_file_and_yields_before_error(reader, tmp_path):
    texts = ["Exit", "Harbour", "Bakery"]

    def generate_frames():
        for text in texts:
            render_text(text).save(tmp_path / "frame.png")
            yield tmp_path / "frame.png"
        raise ConnectionError("camera disconnected")

    readings = reader.read_many(generate_frames())
    assert [next(readings).text for _ in texts] == texts
    with pytest.raises(ConnectionError):
        next(readings)


def test_reading_holds_bounded_snapshot_of_photo(reader):
    word = np.asarray(render_text("Harbour", ink="red"))
    height, width = word.shape[:2]
    photo = np.full((3000, 4000, 3), 255, np.uint8)
    photo[2000 : 2000 + height, 3000 : 3000 + width] = word
    readings = reader.read_regions(photo, [(3000, 2000, 3000 + width, 2000 + height), (0, 0, 4000, 3000)])
    readings.append(reader.read(photo))
    photo[:] = 0
    assert max(len(pickle.dumps(reading)) for reading in readings) < 500_000
    assert reader.read(pickle.loads(pickle.dumps(readings[0])).get_rectified_image()).text == "Harbour"


def test_to_dict_keeps_alternatives_without_trace():
    record = Reading("a", 0.5, alternatives=(Alternative("a", 0.5),), region=2).to_dict()
    assert record["alternatives"] == [{"text": "a", "confidence": 0.5}]
    assert record["region"] == 2
