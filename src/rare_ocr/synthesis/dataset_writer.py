"""Writing a synthetic dataset to a directory, from the generator's own texts or from the user's."""

import itertools
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random

from PIL import Image

from rare_ocr.common.errors import RareError
from rare_ocr.decoding.constraints.lexicon import Lexicon
from rare_ocr.decoding.constraints.regex import RegexConstraint, check_pattern, list_pattern_characters
from rare_ocr.geometry.transforms import denormalize_points
from rare_ocr.model.charset import UNKNOWN_CHARACTER, UNREADABLE_LABEL, Charset, is_right_to_left
from rare_ocr.synthesis.contact_sheet import render_contact_sheet
from rare_ocr.synthesis.generator import Generator
from rare_ocr.synthesis.sample import WORD_ASPECTS, Sample

type SampleSource = Callable[[Random], Sample | None]
"""One attempt at a sample."""

_CONTACT_SHEET_SAMPLE_COUNT = 150
_LINE_FRACTION = 0.1
_LINE_ASPECTS = (5.0, 20.0)
_MAX_ATTEMPTS = 200


def _generate_readable_sample(generator: Generator, rng: Random) -> Sample | None:
    sample = generator.generate_sample(rng, _LINE_ASPECTS if rng.random() < _LINE_FRACTION else WORD_ASPECTS)
    return sample if sample.text not in ("", UNREADABLE_LABEL) and UNKNOWN_CHARACTER not in sample.text else None


def _create_user_source(
    fonts: Sequence[Path], backgrounds: Sequence[Path], words: Lexicon | None, pattern: str | None
) -> SampleSource:
    """Samples of the user's texts. With both `words` and `pattern`, each gives half."""
    pattern_characters = list_pattern_characters(check_pattern(pattern).pattern) if pattern is not None else ""
    characters = "".join(sorted({*pattern_characters, *"".join(words.entries if words else ())}))
    if is_right_to_left(characters):
        raise RareError("right-to-left text is not supported: the model reads from left to right")
    text_samplers: list[Callable[[Random], str]] = []
    if words:
        text_samplers.append(lambda rng: rng.choice(words.entries))
    if pattern is not None:
        text_samplers.append(RegexConstraint(Charset(characters), pattern, None).sample_text)
    generator = Generator(fonts, backgrounds, characters)
    if missing := set(characters).difference(*(face.characters for face in generator.faces)):
        message = "No font has a glyph for %r; texts with these characters are skipped"
        logging.getLogger(__name__).warning(message, "".join(sorted(missing))[:80])

    def generate_sample(rng: Random) -> Sample | None:
        text = " ".join(rng.choice(text_samplers)(rng).split())
        if not text:
            return None
        face = generator.face_sampler.sample_sign_face(text, rng)
        face = face or next((other for other in generator.faces if other.characters.issuperset(text)), None)
        return generator.render_text(text, face, rng) if face else None

    return generate_sample


def _generate_samples(source: SampleSource, count: int, seed: int) -> Iterator[Sample]:
    for index in range(count):
        rng = Random(f"{seed} {index}")
        if (sample := next(filter(None, (source(rng) for _ in range(_MAX_ATTEMPTS))), None)) is None:
            raise RareError("no font has the glyphs of the requested texts; name one that does with --fonts")
        yield sample


def _format_geometry(sample: Sample, path: str) -> str:
    record: dict[str, object] = {"path": path}
    for key, points in (("fiducials", sample.fiducials), ("boxes", sample.boxes)):
        if points is not None:
            record[key] = denormalize_points(points.astype(float), sample.pixels.shape[::-1]).round(1).tolist()
    return json.dumps(record)


def write_dataset(
    output_directory: Path,
    *,
    count: int,
    seed: int,
    fonts: Sequence[Path],
    backgrounds: Sequence[Path],
    words: Lexicon | None,
    pattern: str | None,
    overwrite: bool = False,
) -> None:
    """Write `images/`, `gt.tsv`, `geometry.jsonl` (points and character boxes, in pixels) and `sheet.png`."""
    if output_directory.exists() and not output_directory.is_dir():
        raise RareError(f"{output_directory} exists and is not an empty directory")
    if output_directory.exists() and any(output_directory.iterdir()) and not overwrite:
        raise RareError(f"{output_directory} exists and is not an empty directory; pass --overwrite to write into it")
    source: SampleSource
    if words or pattern is not None:
        source = _create_user_source(fonts, backgrounds, words, pattern)
    else:
        source = partial(_generate_readable_sample, Generator(fonts, backgrounds))
    samples = _generate_samples(source, count, seed)
    first_samples = list(itertools.islice(samples, _CONTACT_SHEET_SAMPLE_COUNT))  # fails before any file is written
    (output_directory / "images").mkdir(parents=True, exist_ok=True)
    for stale_image in output_directory.glob(f"images/{'[0-9]' * 7}.png"):
        stale_image.unlink()
    render_contact_sheet(first_samples).save(output_directory / "sheet.png")
    with (
        (output_directory / "gt.tsv").open("w", encoding="utf-8") as label_file,
        (output_directory / "geometry.jsonl").open("w", encoding="utf-8") as geometry_file,
    ):
        for index, sample in enumerate(itertools.chain(first_samples, samples)):
            path = f"images/{index:07}.png"
            Image.fromarray(sample.pixels).save(output_directory / path, compress_level=1)
            print(path, sample.text, sep="\t", file=label_file)
            print(_format_geometry(sample, path), file=geometry_file)
