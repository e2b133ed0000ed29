"""Calibration, the word prior and the search limits: python benchmarks/confidence.py DATA [PART...]

Needs the installed assets. Only the `prior` part reads DATA, for validation.parquet.
"""

import resource
import string
import time
from random import Random

import numpy as np
from kinds import create_generator, render_print
from PIL import Image, ImageFilter
from shared import Table, list_english_words, read_megabytes, run_parts

from rare_ocr import Lexicon, Reader
from rare_ocr.datasets import LabeledCrop, read_dataset
from rare_ocr.datasets.evaluation import EvaluationReport, evaluate_reader

CODE_COUNT = 300
LINE_COUNT = 150
LEXICON_SIZE = 50_000
MAX_BLUR = 0.06
"""The largest Gaussian blur radius, as a fraction of the image height."""
MEMORY_CAP_BYTES = 4 << 30
DIGIT_LOOKALIKES = dict(zip("OISBZGE", "0158263", strict=True))


def list_plain_faces():
    characters = set(string.ascii_letters + string.digits + "-")
    return [face for face in create_generator().faces if face.plainness > 0.8 and face.characters >= characters]


def render_blurred(text, face, blur):
    image = Image.fromarray(render_print(text, face))
    return image.filter(ImageFilter.GaussianBlur(blur * image.height))


def sample_code(rng):
    return "".join([*rng.choices(string.ascii_uppercase, k=3), "-", *rng.choices(string.digits, k=4)])


def sample_wordlike_codes(count):
    """Words in capitals, with one letter replaced by a similar digit."""
    rng = Random("codes")
    words = [word.upper() for word in list_english_words(5000) if len(word) > 5 and set(word) & set("oisbzge")]
    codes = []
    for word in rng.sample(words, count):
        index = rng.choice([index for index, letter in enumerate(word) if letter in DIGIT_LOOKALIKES])
        codes.append(word[:index] + DIGIT_LOOKALIKES[word[index]] + word[index + 1 :])
    return codes


def measure_calibration(_):
    """Half of the images are sharp, and half are blurred. Every text satisfies its constraint."""
    rng = Random("calibration")
    reader = Reader()
    faces = list_plain_faces()
    words = list_english_words(5000)
    kinds = {
        "Codes": (lambda: sample_code(rng), CODE_COUNT, r"[A-Z]{3}-\d{4}"),
        "Lines": (lambda: " ".join(rng.choices(words, k=rng.randint(3, 6))), LINE_COUNT, "[a-z]+( [a-z]+)*"),
    }
    rows = []
    for name, (sample_text, count, pattern) in kinds.items():
        entries = [sample_text() for _ in range(LEXICON_SIZE)]
        texts = entries[:count]
        images = [render_blurred(text, rng.choice(faces), max(0, rng.uniform(-1, 1) * MAX_BLUR)) for text in texts]
        constraints = {"none": {}, "pattern": {"pattern": pattern}, "lexicon of 50,000": {"lexicon": Lexicon(entries)}}
        for constraint, options in constraints.items():
            report = EvaluationReport()
            readings = list(reader.read_many(images, **options))
            for image, text, reading in zip(images, texts, readings, strict=True):
                report.add_reading(LabeledCrop(text, image, text), reading)
            accuracy = f"{report.to_percent(report.exact_count):.1f}"
            confidence = f"{100 * np.mean([reading.confidence for reading in readings]):.1f}"
            rows.append([name, constraint, accuracy, confidence, f"{report.calibration_error:.3f}"])
    yield Table(
        "rendered-calibration", ["Text", "Constraint", "Exact (%)", "Mean confidence (%)", "Calibration error"], rows
    )


def measure_word_prior(data_directory):
    rng = Random("prior")
    faces = list_plain_faces()
    codes = sample_wordlike_codes(200)
    images = [render_print(code, rng.choice(faces)) for code in codes]
    validation = list(read_dataset(data_directory / "validation.parquet"))
    is_correct = {}
    rows = []
    for name, reader in (("off", Reader(prior=False)), ("on", Reader())):
        is_correct[name] = np.array([reading.text for reading in reader.read_many(images)]) == codes
        lost_count = (is_correct["off"] & ~is_correct[name]).sum()
        report = evaluate_reader(reader, validation)
        rows.append([name, is_correct[name].sum(), lost_count, f"{report.to_percent(report.alphanumeric_count):.2f}"])
    header = ["Word prior", "Correct of 200 sharp codes", "Lost to the prior", "Validation accuracy (%)"]
    yield Table("word-prior", header, rows)


def measure_search_limits(_):
    """Each search reads a line that its lexicon does not list. The memory cap stays in force for the process."""
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))
    rng = Random("limits")
    reader = Reader(threads=1)
    face = list_plain_faces()[0]
    words = list_english_words(5000)
    hex_groups = [f"{number:04x}" for number in range(1 << 16)]

    def sample_line(vocabulary, length):
        return " ".join(rng.choices(vocabulary, k=length))

    def sample_lexicon(vocabulary, length, count):
        return Lexicon(sample_line(vocabulary, length) for _ in range(count))

    line = render_print(sample_line(words, 8), face)
    hex_line = render_print(sample_line(hex_groups, 12), face)
    long_line = render_blurred(sample_line(words, 28), face, MAX_BLUR)
    cases = {
        "100 entries of 8 words": (line, {"lexicon": sample_lexicon(words, 8, 100)}),
        "100 entries of 12 hex groups": (hex_line, {"lexicon": sample_lexicon(hex_groups, 12, 100)}),
        "`top=100`, 28 blurred words": (long_line, {"top": 100}),
        "`beam=10000` and a pattern, 28 blurred words": (long_line, {"beam": 10_000, "pattern": "[a-z ]+"}),
        "Exact, 10,000 entries of 8 words": (line, {"lexicon": sample_lexicon(words, 8, 10_000), "beam": "exact"}),
        "Exact, 100,000 entries of 8 words": (line, {"lexicon": sample_lexicon(words, 8, 100_000), "beam": "exact"}),
    }
    rows = []
    for name, (image, options) in cases.items():
        reader.read_many([], **options)  # builds the constraint
        start = time.process_time()
        reader.read(image, **options)
        rows.append([name, f"{time.process_time() - start:.2f}", f"{read_megabytes():.0f}"])
    yield Table("search-limits", ["Search", "CPU seconds", "Peak MB of the process so far"], rows)


if __name__ == "__main__":
    parts = {"calibration": measure_calibration, "prior": measure_word_prior, "limits": measure_search_limits}
    run_parts(parts, __doc__)
