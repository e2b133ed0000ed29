"""What every kind of sample is made from, and the steps that the kinds share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

import cv2

from rare_ocr.model.charset import Charset
from rare_ocr.synthesis.fonts import FaceSampler
from rare_ocr.synthesis.glyphs import Face
from rare_ocr.synthesis.layout import Line, layout_line
from rare_ocr.synthesis.renderer import CropRenderer
from rare_ocr.synthesis.sample import AspectRange, Sample
from rare_ocr.synthesis.sampling import sample_option
from rare_ocr.synthesis.text_mask import TextMask, build_plain_mask, build_sign_mask
from rare_ocr.synthesis.texts import TextSampler
from rare_ocr.synthesis.warp import WarpParameters, sample_warp_parameters

_ASPECT_TOLERANCE = 1.3
"""A crop's margins make it squarer than its text, so the text may be this much longer than the range allows."""


@dataclass(frozen=True)
class Context:
    """The sources of one sample, and its requested shape. `severity` scales the probability of each degradation."""

    charset: Charset
    texts: TextSampler
    faces: FaceSampler
    renderer: CropRenderer
    rng: Random
    aspects: AspectRange
    severity: float

    def sample_length(self) -> int:
        """A number of characters that may fill the requested shape."""
        min_aspect, max_aspect = self.aspects
        return max(2, round(self.rng.uniform(max(min_aspect, 1.5), max_aspect) * self.rng.uniform(1.3, 2.3)))

    def accepts_aspect(self, aspect: float) -> bool:
        return self.aspects[0] <= aspect <= _ASPECT_TOLERANCE * self.aspects[1]

    def sample_neighbor(self, face: Face) -> Line | None:
        """At times, other text to stand beside the labeled one."""
        if self.rng.random() > 0.35:
            return None
        text = self.texts.sample_token(self.rng)
        other_face = self.faces.signs.sample_face(text, self.rng) if self.rng.random() < 0.3 else None
        face = other_face or face
        text = "".join(character for character in text if character in face.characters).strip()
        return layout_line(text, face, self.rng) if text else None

    def render_sign(self, text: str, face: Face, severity: float) -> Sample | None:
        """The text in a scene, with no glyph truncated. None if it does not fit the requested shape."""
        line = layout_line(text, face, self.rng)
        warp_parameters = sample_warp_parameters(self.rng, line.aspect, 0.4)
        if not self.accepts_aspect(line.aspect * warp_parameters.stretch):
            return None
        text_mask = build_sign_mask(line, None, self.rng)
        return self.renderer.render_sample(
            text, text_mask, warp_parameters, self.rng, severity * self.severity, allow_truncation=False
        )

    def render_print(
        self, text: str, line: Line, face: Face, draw_marks: Callable[[TextMask, Random], TextMask] | None = None
    ) -> Sample | None:
        """The line as a screenshot, a scan or a photo of print. None if it does not fit the requested shape."""
        rng = self.rng
        medium = sample_option({"screen": 40, "scan": 35, "photo": 25}, rng)
        if medium == "screen":
            warp_parameters = WarpParameters(stretch=rng.uniform(0.9, 1.1))
        else:
            warp_parameters = sample_warp_parameters(rng, line.aspect, 0.05 if medium == "scan" else 0.4)
        if not self.accepts_aspect(line.aspect * warp_parameters.stretch):
            return None
        if draw_marks:
            text_mask = draw_marks(build_plain_mask(line), rng)
        else:
            text_mask = (
                build_sign_mask(line, self.sample_neighbor(face), rng) if medium == "photo" else build_plain_mask(line)
            )
        severity = self.severity * {"screen": 0.03, "scan": 0.35, "photo": 0.45}[medium]
        sample = self.renderer.render_sample(
            text, text_mask, warp_parameters, rng, severity, allow_effects=medium == "photo", allow_truncation=False
        )
        if medium == "screen" and len(sample.pixels) > 24 and rng.random() < 0.7:
            scale = rng.uniform(0.3, 0.9)
            height, width = sample.pixels.shape
            size = (max(2, round(width * scale)), round(height * scale))
            return replace(sample, pixels=cv2.resize(sample.pixels, size, interpolation=cv2.INTER_AREA))
        return sample
