"""Crops from the generator that ship with the package. Mixed into fine-tuning, they keep the model from forgetting,
on a machine that has neither the training data nor the fonts."""

from collections.abc import Iterator
from pathlib import Path

from pyarrow import parquet

from rare_ocr.imaging.loading import load_pixels
from rare_ocr.imaging.preprocessing import convert_to_gray
from rare_ocr.model.charset import Charset
from rare_ocr.synthesis.sample import Sample

REHEARSAL_PATH = Path(__file__).with_name("rehearsal.parquet")


def read_rehearsal(charset: Charset) -> Iterator[Sample]:
    for row in parquet.read_table(REHEARSAL_PATH).to_pylist():
        if (text := charset.map_to_charset(row["text"])) is not None:
            yield Sample(convert_to_gray(load_pixels(row["image"])), text)
