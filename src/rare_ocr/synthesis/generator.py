"""The generator: one labeled crop for each state of a random number generator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from rare_ocr.common.errors import RareError
from rare_ocr.model.charset import EUROPEAN_CHARACTERS, Charset
from rare_ocr.synthesis.assets import find_assets, get_assets_directory
from rare_ocr.synthesis.fonts import FaceSampler, load_faces
from rare_ocr.synthesis.glyphs import Face, needs_shaping
from rare_ocr.synthesis.kinds import KINDS
from rare_ocr.synthesis.kinds.context import Context
from rare_ocr.synthesis.layout import layout_line, layout_shaped
from rare_ocr.synthesis.renderer import CropRenderer
from rare_ocr.synthesis.sample import WORD_ASPECTS, AspectRange, Sample
from rare_ocr.synthesis.text_mask import build_sign_mask
from rare_ocr.synthesis.texts import TextSampler
from rare_ocr.synthesis.warp import WarpParameters, sample_warp_parameters

_PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
_MIN_LINE_ASPECT = 6.0
_ATTEMPTS_PER_KIND = 25
_MAX_KIND_DRAWS = 200


class Generator:
    """Renders synthetic crops.

    Args:
        fonts: Font files or directories. By default, the installed assets.
        backgrounds: Photos without text, or directories of them. By default, the installed assets.
        characters: The charset of the labels.
        phrases: Texts that are mixed into lines as they are.
        fiducial_count: The number of fiducial points of each sample.
        kind_weights: Replaces the default weights of these `KINDS`.
    """

    def __init__(
        self,
        fonts: Sequence[Path] = (),
        backgrounds: Sequence[Path] = (),
        characters: str = EUROPEAN_CHARACTERS,
        phrases: Sequence[str] = (),
        fiducial_count: int = 20,
        kind_weights: Mapping[str, float] | None = None,
    ) -> None:
        fonts = fonts or [get_assets_directory() / "fonts"]
        self.faces = load_faces(fonts, characters)
        if not self.faces:
            sources = ", ".join(map(str, fonts))
            raise RareError(f"no legible font in {sources}: run scripts/install-assets.sh, or name your own fonts")
        self.background_paths = find_assets(backgrounds or [get_assets_directory() / "backgrounds"], _PHOTO_SUFFIXES)
        self.face_sampler = FaceSampler(self.faces)
        self._renderer = CropRenderer(self.background_paths, fiducial_count)
        self._charset = Charset(characters)
        self._texts = TextSampler(characters, phrases)
        self._kind_weights = {name: kind.weight for name, kind in KINDS.items()} | dict(kind_weights or {})

    def _get_weights(self, aspects: AspectRange) -> list[float]:
        min_aspect, max_aspect = aspects
        weights = []
        for name, kind in KINDS.items():
            is_in_range = min_aspect < kind.aspects[1] and max_aspect > kind.aspects[0]
            factor = kind.line_factor if min_aspect > _MIN_LINE_ASPECT else 1.0
            weights.append(self._kind_weights[name] * factor if is_in_range else 0.0)
        return weights

    def generate_sample(self, rng: Random, aspects: AspectRange = WORD_ASPECTS, severity: float = 1.0) -> Sample:
        """A crop of a random kind, whose width over height is roughly within `aspects`."""
        weights = self._get_weights(aspects)
        for _ in range(_MAX_KIND_DRAWS if any(weights) else 0):
            (name,) = rng.choices(list(KINDS), weights)
            if sample := self.generate_kind(name, rng, aspects, severity):
                return sample
        raise RareError(
            f"no sample with an aspect ratio from {aspects[0]:.1f} to {aspects[1]:.1f} can be rendered: the fonts have "
            "too few of the charset's characters, or no kind with a positive weight has that shape"
        )

    def generate_kind(self, name: str, rng: Random, aspects: AspectRange, severity: float = 1.0) -> Sample | None:
        """A crop of one of `KINDS`, or None if the fonts, the charset or `aspects` do not allow one."""
        context = Context(self._charset, self._texts, self.face_sampler, self._renderer, rng, aspects, severity)
        for _ in range(_ATTEMPTS_PER_KIND):
            sample = KINDS[name].render(context)
            if (
                sample
                and (label := self._charset.map_to_charset(sample.text)) is not None
                and len(label) == len(sample.text)
            ):
                return replace(sample, text=label)
        return None

    def render_text(
        self, text: str, face: Face, rng: Random, warp_parameters: WarpParameters | None = None, severity: float = 1.0
    ) -> Sample:
        """A scene crop of exactly `text`."""
        line = layout_shaped(text, face) if needs_shaping(text) else layout_line(text, face, rng)
        warp_parameters = warp_parameters or sample_warp_parameters(rng, line.aspect)
        return self._renderer.render_sample(text, build_sign_mask(line, None, rng), warp_parameters, rng, severity)
