"""Finding the legible faces in font files, and sampling one that can render a text."""

import hashlib
import itertools
import json
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from random import Random

from rare_ocr.common.file_io import get_cache_directory, write_atomically
from rare_ocr.model.charset import EUROPEAN_CHARACTERS, UNKNOWN_CHARACTER
from rare_ocr.synthesis.assets import find_assets
from rare_ocr.synthesis.font_validation import validate_font
from rare_ocr.synthesis.glyphs import CAP_HEIGHT, Face
from rare_ocr.synthesis.unknown_glyphs import ALL_GLYPHS

_FONT_SUFFIXES = (".ttf", ".otf", ".ttc", ".woff", ".woff2")
_SUBSET = re.compile(r"-(latin-ext|vietnamese)(?=-\d00-)")
"""In a Fontsource file's name: a Unicode subset that extends the `latin` file of the same face."""

_CACHE_VERSION = 4

_VERY_PLAIN = 0.86
"""Above this `Face.plainness`, faces are mostly sans-serif ones."""


def load_faces(sources: Sequence[Path], characters: str) -> list[Face]:
    """The legible faces in the given font files and directories. The result of validating them is cached."""
    paths = sorted({path.resolve() for path in find_assets(sources, _FONT_SUFFIXES)})
    named_paths = {source.resolve() for source in sources}
    trusted = "".join(c for c in characters if c not in EUROPEAN_CHARACTERS)
    candidates = "".join(dict.fromkeys(EUROPEAN_CHARACTERS + trusted + ALL_GLYPHS)).replace(UNKNOWN_CHARACTER, "")
    key = repr((_CACHE_VERSION, candidates, trusted, [(str(p), p.stat().st_size, p in named_paths) for p in paths]))
    cache_path = get_cache_directory() / f"faces-{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"
    if not cache_path.exists():
        logging.getLogger(__name__).info("Validating %d font files; the result is cached", len(paths))
        groups = defaultdict(list)
        for path in sorted(paths, key=lambda path: bool(_SUBSET.search(path.name))):
            groups[path.with_name(_SUBSET.sub("-latin", path.name))].append(path)
        faces = (validate_font(g, candidates, trusted, allow_gaps=g[0] in named_paths) for g in groups.values())
        records = [[face.files, face.family, face.size, face.plainness, face.ink] for face in faces if face]
        write_atomically(cache_path, json.dumps(records).encode())
    return [Face(*record) for record in json.loads(cache_path.read_bytes())]


def _get_family_key(face: Face) -> str:
    return face.family.split()[0][:5].lower()


class FacePool:
    """Weighted faces. A large family weighs little more than a small one."""

    def __init__(self, faces: Sequence[Face], weights: Sequence[float]) -> None:
        family_sizes = Counter(map(_get_family_key, faces))
        self._faces = faces
        self._weights = [w * family_sizes[_get_family_key(f)] ** -0.65 for f, w in zip(faces, weights, strict=True)]
        self._by_character: dict[str, tuple[list[Face], list[float]]] = {}

    def _get_candidates(self, character: str) -> tuple[list[Face], list[float]]:
        """The faces that have the character, and their cumulative weights."""
        if character not in self._by_character:
            indices = [i for i, face in enumerate(self._faces) if character in face.characters and self._weights[i]]
            cumulative_weights = list(itertools.accumulate(self._weights[index] for index in indices))
            self._by_character[character] = [self._faces[index] for index in indices], cumulative_weights
        return self._by_character[character]

    def sample_face(self, text: str, rng: Random) -> Face | None:
        """A face that has every character of `text`, if a few attempts find one."""
        characters = set(text)
        rarest = min(sorted(characters), key=lambda character: len(self._get_candidates(character)[0]), default=" ")
        faces, cumulative_weights = self._get_candidates(rarest)
        for _ in range(8 if faces else 0):
            (face,) = rng.choices(faces, cum_weights=cumulative_weights)
            if characters <= face.characters:
                return face
        return None


def _weigh_for_signs(face: Face) -> float:
    """Plain and bold faces, which most signs use, weigh most."""
    if face.family.endswith(("BRK", "BRK)")):  # several hundred novelty faces by one designer
        style = 0.17
    elif face.plainness > _VERY_PLAIN or face.path.parent.name == "display":
        style = 2.2
    else:
        style = 1.0
    return style * min(max(face.ink / 0.4, 0.3), 1.4)


def _weigh_for_print(face: Face) -> float:
    """Upright text faces weigh most. Others keep a small weight, in case there is nothing else."""
    if face.plainness < 0.73 or face.is_cursive or "BRK" in face.family:
        return 0.01
    is_italic = re.search("ital|obli|slant|it\\b", face.path.stem, re.IGNORECASE)
    is_common = re.search("dejavu|liberation|roboto|arimo|tinos|nimbus|heros|termes|open ?sans", face.family, re.I)
    weight = 25.0 if is_common else 0.3 if face.path.parent.name == "display" else 1.0
    return weight * (0.2 if is_italic else 1) * min(face.ink / 0.3, 1) ** 2


def _weigh_for_plates(face: Face) -> float:
    """Narrow, sturdy faces weigh most, and those made for road signs and technical drawings."""
    if face.plainness < 0.72 or "H" not in face.characters or "8" not in face.characters:
        return 0.001
    is_technical = re.search(r"din\b|roadgeek|osifont|routed|barlow|oswald|teko|saira|share", face.family, re.I)
    is_narrow = face.get_glyph("H").mask.shape[1] < 0.72 * CAP_HEIGHT
    return (
        _weigh_for_print(face) ** 0.4 * (6 if is_technical else 1) * (4 if is_narrow else 1) * min(face.ink, 0.55) ** 2
    )


class FaceSampler:
    """Pools of faces for each kind of text."""

    def __init__(self, faces: Sequence[Face]) -> None:
        self.signs = FacePool(faces, [_weigh_for_signs(face) for face in faces])
        self.print = FacePool(faces, [_weigh_for_print(face) for face in faces])
        self.plates = FacePool(faces, [_weigh_for_plates(face) for face in faces])
        self.machine_readable = FacePool(faces, [bool(re.search("ocr.?b", f.family, re.I)) for f in faces])
        self.monospaced = FacePool(faces, [bool(re.search("mono|cour|ocr|code", f.family, re.I)) for f in faces])
        self._seven_segment = FacePool(faces, [face.family.startswith("DSEG7") for face in faces])
        self._cursive = FacePool(faces, [face.is_cursive for face in faces])

    def sample_sign_face(self, text: str, rng: Random) -> Face | None:
        """Any face, with more seven-segment and cursive ones than free fonts have, where they suit `text`."""
        face = None
        if len(text) > 1 and set(text) <= set("0123456789.-: ") and rng.random() < 0.1:
            face = self._seven_segment.sample_face(text, rng)
        elif text[1:].islower() and rng.random() < 0.17:
            face = self._cursive.sample_face(text, rng)
        return face or self.signs.sample_face(text, rng)
