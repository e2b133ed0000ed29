"""Accuracy on rendered text, in faces that are held out of training: python benchmarks/kinds.py DATA [PART...]

Needs the installed assets. DATA is not read.
"""

import string
from random import Random

import cv2
import numpy as np
from PIL import ImageFont
from shared import Table, list_english_words, run_parts

from rare_ocr import Reader
from rare_ocr.geometry.transforms import denormalize_points
from rare_ocr.synthesis.assets import get_assets_directory
from rare_ocr.synthesis.generator import Generator
from rare_ocr.synthesis.glyphs import render_glyph
from rare_ocr.synthesis.kinds import KINDS

SAMPLE_COUNT = 300
SEVERITY = 0.2
CONFIDENT = 0.5
ASPECT_RANGES = ((0, 4.2), (0, 4.2), (3.6, 7.5), (7, 18))
PASSPORT_LINE_ASPECTS = (23, 41)
SKIPPED_KINDS = ("stack", "rotated", "blank")
UNREADABLE_KINDS = ("unknown_glyphs", "mirrored", "multiline")


def create_generator():
    return Generator([get_assets_directory() / "held-out-fonts"])


def generate_kind(generator, name):
    rng = Random(name)
    min_aspect, max_aspect = KINDS[name].aspects
    ranges = [aspects for aspects in ASPECT_RANGES if aspects[0] < max_aspect and aspects[1] > min_aspect]
    if name == "machine_readable_zone":
        ranges = [PASSPORT_LINE_ASPECTS]
    samples = (generator.generate_kind(name, rng, rng.choice(ranges), SEVERITY) for _ in range(SAMPLE_COUNT))
    return list(filter(None, samples))


def measure_kinds(_):
    generator = create_generator()
    reader = Reader()
    rows = []
    for name in KINDS:
        if name in SKIPPED_KINDS:
            continue
        samples = generate_kind(generator, name)
        readings = list(reader.read_many(sample.pixels for sample in samples))
        is_correct = np.array([reading.text == s.text for reading, s in zip(readings, samples, strict=True)])
        is_confident = np.array([bool(reading.text) and reading.confidence >= CONFIDENT for reading in readings])
        exact = "" if name in UNREADABLE_KINDS else f"{100 * is_correct.mean():.1f}"
        rows.append([f"`{name}`", exact, f"{100 * (is_confident & ~is_correct).mean():.1f}"])
    yield Table("kinds", ["Kind", "Exact (%)", f"Wrong at a confidence of {CONFIDENT} or more (%)"], rows)


def render_print(text, face):
    """Black on white, as the font itself sets it."""
    return 255 - np.pad(render_glyph(ImageFont.truetype(face.path, face.size), text).mask, 6)


def measure_codes(_):
    """Printed words, and random codes of the same lengths."""
    rng = Random("benchmark")
    words = rng.sample([word.upper() for word in list_english_words(20_000) if 4 <= len(word) <= 10], 1000)
    codes = ["".join(rng.choices(string.ascii_uppercase + string.digits, k=len(word))) for word in words]
    faces = create_generator().faces
    reader = Reader()
    rows = []
    for name, texts in (("Words", words), ("Random codes", codes)):
        readings = reader.read_many(render_print(text, Random(index).choice(faces)) for index, text in enumerate(texts))
        is_correct = [(reading.text or "").upper() == text for reading, text in zip(readings, texts, strict=True)]
        rows.append([name, f"{100 * np.mean(is_correct):.1f}"])
    yield Table("printed-codes", ["Printed in capitals", "Accuracy (%)"], rows)


def measure_character_boxes(_):
    samples = generate_kind(create_generator(), "sign")
    is_inside = []
    for sample, reading in zip(samples, Reader().read_many(sample.pixels for sample in samples), strict=True):
        if reading.text != sample.text or sample.boxes is None or reading.angle:
            continue
        boxes = denormalize_points(sample.boxes, sample.pixels.shape[::-1]).astype(np.float32)
        for box, character in zip(boxes, reading.characters, strict=True):
            center = np.mean(character.polygon, 0).tolist()
            is_inside.append(cv2.pointPolygonTest(box, center, measureDist=False) >= 0)
    rows = [[f"{len(is_inside):,}", f"{100 * np.mean(is_inside):.1f}"]]
    yield Table("character-boxes", ["Characters read correctly", "Center inside the true box (%)"], rows)


if __name__ == "__main__":
    run_parts({"kinds": measure_kinds, "codes": measure_codes, "boxes": measure_character_boxes}, __doc__)
