"""Speed and memory on large inputs: python benchmarks/scale.py DATA [PART...]    (Linux; run it on an idle machine)"""

import io
import itertools
import os
import string
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from PIL import Image
from shared import (
    RARE_COMMAND,
    SETS,
    Table,
    list_english_words,
    list_test_paths,
    measure_seconds,
    read_megabytes,
    run_parts,
)

from rare_ocr import Lexicon, Reader
from rare_ocr.decoding.constraints.lexicon import get_lexicon_constraint
from rare_ocr.imaging.loading import load_pixels


def run_in_new_process(function, *arguments):
    """So that the peak memory is this function's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def read_stream(paths, count):
    reader = Reader()
    rng = Random(0)
    list(reader.read_many(paths[::40]))
    seconds = measure_seconds(lambda: sum(1 for _ in reader.read_many(rng.choice(paths) for _ in range(count))), 1)
    return [f"{count:,}", f"{count / seconds:.0f}", f"{read_megabytes():.0f}", len(os.listdir("/proc/self/fd"))]


def measure_stream(data_directory):
    paths = list_test_paths(data_directory, *SETS)
    rows = [run_in_new_process(read_stream, paths, count) for count in (10_000, 100_000)]
    yield Table(
        "stream", ["Crops, sampled from all seven sets", "Crops a second", "Peak MB", "Open files at the end"], rows
    )


def encode_jpeg(image):
    content = io.BytesIO()
    image.convert("RGB").save(content, "JPEG", quality=90)
    return content.getvalue()


def measure_regions(data_directory):
    crops = [Image.open(path) for path in list_test_paths(data_directory, "iiit5k")[::30]]
    photo = Image.new("RGB", (4000, 3000), "gray")
    boxes = []
    for index, crop in enumerate(crops):
        crop.thumbnail((380, 280))
        x = index % 10 * 400 + 5
        y = index // 10 * 300 + 5
        photo.paste(crop, (x, y))
        boxes.append([(x, y), (x + crop.width, y), (x + crop.width, y + crop.height), (x, y + crop.height)])
    # One point is moved by a pixel, so that the polygons are rectified, not just cut out.
    quadrilaterals = [[(a[0], a[1] + 1), b, c, d] for a, b, c, d in boxes]
    curved = [[a, ((a[0] + b[0]) / 2, a[1] - 1), b, c, ((c[0] + d[0]) / 2, c[1] + 1), d] for a, b, c, d in boxes]
    reader = Reader()
    photo_file = encode_jpeg(photo)
    crop_files = list(map(encode_jpeg, crops))
    jobs = {
        "Decoding the photo": partial(load_pixels, photo_file),
        "100 crops, from files": lambda: list(reader.read_many(crop_files)),
    }
    for name, regions in (("boxes", boxes), ("quadrilaterals", quadrilaterals), ("six-point polygons", curved)):
        jobs[f"The photo's 100 {name}"] = partial(reader.read_regions, photo_file, regions)
    rows = [[name, f"{1000 * measure_seconds(job, 15):.0f}"] for name, job in jobs.items()]
    yield Table("region-speed", ["12-megapixel JPEG", "Milliseconds"], rows)


def measure_photos(data_directory):
    """The command on a directory of photos, without its start-up: the time that five further copies of it add."""
    directory = data_directory / "scenes"

    def read_copies(copy_count):
        arguments = [*[directory] * copy_count, "--regions", directory / "Label.txt"]
        return subprocess.check_output([*RARE_COMMAND, "read", *arguments])

    added_seconds = measure_seconds(partial(read_copies, 6)) - measure_seconds(partial(read_copies, 1))
    region_count = len(read_copies(1).splitlines())
    rows = [[len(list(directory.glob("*.jpg"))), region_count, f"{5 * region_count / added_seconds:.0f}"]]
    yield Table("photo-speed", ["Photos", "Regions", "Regions a second"], rows)


def read_with_lexicon(paths, lexicon_path):
    reader = Reader()
    start = time.perf_counter()
    lexicon = Lexicon.from_file(lexicon_path) if lexicon_path else None
    if lexicon:
        get_lexicon_constraint(lexicon, reader.charset)
    load_seconds = time.perf_counter() - start
    rate = len(paths) / measure_seconds(lambda: list(reader.read_many(paths, lexicon=lexicon)))
    return [f"{len(lexicon):,}" if lexicon else "none", f"{load_seconds:.2f}", f"{read_megabytes():.0f}", f"{rate:.0f}"]


def measure_lexicons(data_directory):
    """English words, and beyond those, words with a random suffix. Crops whose word is not listed count too."""
    rng = Random(0)
    words = list_english_words(50_000)
    paths = list_test_paths(data_directory, "iiit5k", "svt")[::2]
    suffixed = (rng.choice(words) + "".join(rng.choices(string.ascii_lowercase, k=3)) for _ in range(1_050_000))
    rows = [run_in_new_process(read_with_lexicon, paths, None)]
    with TemporaryDirectory() as directory:
        lexicon_path = Path(directory) / "words.txt"
        for entries in (words[::1000], words, itertools.islice(dict.fromkeys([*words, *suffixed]), 1_000_000)):
            lexicon_path.write_text("\n".join(entries))
            rows.append(run_in_new_process(read_with_lexicon, paths, lexicon_path))
    yield Table("lexicon-speed", ["Entries", "Seconds to load", "Peak MB of the process", "Crops a second"], rows)


if __name__ == "__main__":
    parts = {
        "stream": measure_stream,
        "regions": measure_regions,
        "photos": measure_photos,
        "lexicon": measure_lexicons,
    }
    run_parts(parts, __doc__)
