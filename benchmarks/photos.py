"""Whole photos, beside RapidOCR: python benchmarks/photos.py DATA [PART...] [--record]

Needs the extra `detect`. Both engines use one thread, take turns on each photo, and are timed by CPU time.
"""

import time
from collections import defaultdict

import cv2
from documents import render_receipt, render_screenshot
from rapidfuzz.distance import LCSseq
from shared import Table, run_parts

from rare_ocr import Reader
from rare_ocr.datasets.photo_evaluation import PhotoReport, split_scored_words
from rare_ocr.datasets.region_files import RegionIndex

DOCUMENT_COUNT = 8
FIRST_DOCUMENT_SEED = 100
"""The settings were chosen on lower seeds."""


def create_rare_ocr():
    reader = Reader(threads=1)
    return lambda content: reader.detect_and_read(content).text


def create_rapidocr():
    from rapidocr import RapidOCR

    engine = RapidOCR(params={"Global.log_level": "error", "EngineConfig.onnxruntime.intra_op_num_threads": 1})
    return lambda content: "\n".join(engine(content).txts or ())


def measure_text(read_text, content):
    start = time.process_time()
    text = read_text(content)
    return text, time.process_time() - start


def compare_scenes(data_directory):
    cv2.setNumThreads(1)
    photos = sorted(RegionIndex([data_directory / "scenes/Label.txt"]).match_images(), key=lambda item: item[1])
    engines = {"rare-ocr": create_rare_ocr(), "RapidOCR": create_rapidocr()}
    for read_text in engines.values():
        read_text(photos[0][1].read_bytes())  # both load their models on first use
    reports = defaultdict(PhotoReport)
    seconds = defaultdict(float)
    for index, (annotation, path) in enumerate(photos):
        for name, read_text in engines.items():
            text, duration = measure_text(read_text, path.read_bytes())
            seconds[name] += duration / len(photos)
            for subset in ("all", "held-out" if index % 2 else "tuning"):
                reports[name, subset].add_photo(path.name, [region.text for region in annotation.regions], [text])
    subsets = ("all", "tuning", "held-out")
    rows = [
        [name, *(f"{reports[name, subset].f_score:.1f}" for subset in subsets), f"{seconds[name]:.2f}"]
        for name in engines
    ]
    yield Table("photos", ["Engine", "All 50 photos", "Tuning half", "Held-out half", "CPU seconds per photo"], rows)


def measure_documents(_data_directory):
    """The ordered F-score counts only the words of the longest common subsequence of the page's text and the truth."""
    cv2.setNumThreads(1)
    read_text = create_rare_ocr()
    read_text(render_receipt(0).content)
    rows = []
    for name, render_document in {"Tilted receipts": render_receipt, "Screenshots": render_screenshot}.items():
        report = PhotoReport()
        ordered_count = 0
        seconds = 0.0
        for seed in range(FIRST_DOCUMENT_SEED, FIRST_DOCUMENT_SEED + DOCUMENT_COUNT):
            document = render_document(seed)
            text, duration = measure_text(read_text, document.content)
            report.add_photo(str(seed), [document.text], [text])
            ordered_count += LCSseq.similarity(split_scored_words([document.text]), split_scored_words([text]))
            seconds += duration / DOCUMENT_COUNT
        ordered_score = report.f_score * ordered_count / report.matched_count
        rows.append([name, report.expected_count, f"{report.f_score:.1f}", f"{ordered_score:.1f}", f"{seconds:.2f}"])
    yield Table("documents", ["Rendered images", "Words", "F-score", "In order", "CPU seconds per image"], rows)


if __name__ == "__main__":
    run_parts({"scenes": compare_scenes, "documents": measure_documents}, __doc__)
