"""Write the rehearsal crops that fine-tuning mixes in. Needs the installed assets."""

from random import Random

import cv2
import pyarrow
from pyarrow import parquet

from rare_ocr.common.array_types import Pixels
from rare_ocr.imaging.preprocessing import resize_image
from rare_ocr.synthesis.generator import Generator
from rare_ocr.training.data.rehearsal import REHEARSAL_PATH

CROP_COUNTS = {(0.0, 3.7): 5200, (3.1, 5.0): 1100, (4.2, 7.4): 450, (6.3, 15.0): 300, (15.0, 35.0): 60}
"""For each range of aspect ratios."""
MAX_HEIGHT = 40
SEVERITY = 0.4
"""Mild, since the crops are degraded again each time that they are used."""
WEBP_QUALITY = 35


def encode_crop(pixels: Pixels) -> bytes:
    height, width = pixels.shape
    scale = MAX_HEIGHT / min(height, width / 1.6)
    if scale < 1:
        pixels = resize_image(pixels, (round(height * scale), round(width * scale)))
    pixels = cv2.normalize(pixels, None, 0, 255, cv2.NORM_MINMAX)
    return cv2.imencode(".webp", pixels, (cv2.IMWRITE_WEBP_QUALITY, WEBP_QUALITY))[1].tobytes()


def main() -> None:
    generator = Generator()
    rng = Random("rehearsal")
    rows = []
    for aspects, count in CROP_COUNTS.items():
        for _ in range(count):
            sample = generator.generate_sample(rng, aspects, SEVERITY)
            rows.append({"image": encode_crop(sample.pixels), "text": sample.text})
    parquet.write_table(pyarrow.Table.from_pylist(rows), REHEARSAL_PATH, compression="zstd")


if __name__ == "__main__":
    main()
