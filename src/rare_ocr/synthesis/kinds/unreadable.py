"""Crops without text, and those whose text cannot be read as it stands: rotated, mirrored or in several lines."""

import cv2
import numpy as np

from rare_ocr.common.array_types import Pixels
from rare_ocr.model.charset import UNREADABLE_LABEL
from rare_ocr.synthesis.degradations import apply_degradations
from rare_ocr.synthesis.glyphs import CAP_HEIGHT
from rare_ocr.synthesis.kinds.context import Context
from rare_ocr.synthesis.kinds.documents import render_printed_text
from rare_ocr.synthesis.kinds.signs import render_sign
from rare_ocr.synthesis.layout import layout_line
from rare_ocr.synthesis.sample import Sample, mirror_sample, rotate_sample
from rare_ocr.synthesis.sampling import sample_option
from rare_ocr.synthesis.text_mask import build_paragraph_mask
from rare_ocr.synthesis.texts import fill_template

_MAX_PARAGRAPH_HEIGHT = 80
_TWO_ROW_PLATES = (("@@", "###"), ("@@@", "####"), ("@@ ##", "@@ ####"), ("##-@#", "###.##"), ("@@##", "@@@"))


def _keep_if_unreadable(sample: Sample) -> Sample | None:
    return sample if sample.text == UNREADABLE_LABEL else None


def render_rotated(context: Context) -> Sample | None:
    sample = render_sign(context, is_level=True)
    return sample and _keep_if_unreadable(rotate_sample(sample, context.rng, context.aspects))


def render_mirrored(context: Context) -> Sample | None:
    rng = context.rng
    if rng.random() < 0.35:
        sample = render_sign(context, is_level=True)
    else:
        length = context.sample_length()
        text = fill_template("#" * length, rng) if rng.random() < 0.4 else context.texts.sample_line(rng, length)
        sample = render_printed_text(context, text)
    return sample and _keep_if_unreadable(mirror_sample(sample, rng))


def _draw_frame(mask: Pixels) -> Pixels:
    mask = cv2.copyMakeBorder(mask, 4, 4, 4, 4, cv2.BORDER_CONSTANT)
    cv2.rectangle(mask, (1, 1), (mask.shape[1] - 2, len(mask) - 2), 255, 2)
    return mask


def render_multiline(context: Context) -> Sample | None:
    """A paragraph, at times small in a larger scene; a line with a much shorter one; or a two-row plate."""
    rng, texts = context.rng, context.texts
    form = sample_option({"paragraph": 45, "short_line": 40, "plate": 15 if context.aspects[0] == 0 else 0}, rng)
    length = rng.randint(5, 22) if context.aspects[0] == 0 else 2 * context.sample_length()
    if form == "paragraph":
        rows = [texts.sample_line(rng, length) for _ in range(rng.choice((2, 2, 2, 3, 3, 4, 5, 7)))]
    elif form == "short_line":
        rows = rng.sample([texts.sample_line(rng, length), texts.sample_line(rng, rng.randint(2, 4))], 2)
    else:
        rows = [fill_template(template, rng) for template in rng.choice(_TWO_ROW_PLATES)]
    pool = context.faces.plates if form == "plate" else rng.choice((context.faces.signs, context.faces.print))
    if not (face := pool.sample_face("".join(rows), rng)):
        return None
    mask = build_paragraph_mask([layout_line(row, face, rng) for row in rows], rng)
    mask = _draw_frame(mask) if form == "plate" else mask
    scale = min(1.0, _MAX_PARAGRAPH_HEIGHT / len(mask))
    mask = cv2.resize(mask, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    scene, _ = context.renderer.compositor.composite_text(mask, rng)
    return Sample(apply_degradations(scene, CAP_HEIGHT * scale, rng, 0.3), UNREADABLE_LABEL)


def render_blank(context: Context) -> Sample:
    """Noise, a ruled line or a texture."""
    rng = context.rng
    height = rng.randint(20, 64)
    width = max(8, round(height * rng.uniform(*context.aspects)))
    content = sample_option({"noise": 20, "rule": 20, "texture": 60}, rng)
    if content == "noise":
        numpy_rng = np.random.default_rng(rng.getrandbits(32))
        noise = numpy_rng.normal(rng.uniform(0, 255), 90 * rng.random() ** 3, (height, width))
        return Sample(noise.clip(0, 255).astype(np.uint8), "")
    zoom = rng.choice((1, 1, 3, 8))
    texture = context.renderer.compositor.sample_texture(rng, (max(2, height // zoom), max(2, width // zoom)))
    scene = cv2.resize(texture, (width, height), interpolation=cv2.INTER_CUBIC)
    if content == "rule":
        scene *= rng.choice((0, 0.1))
        for _ in range(rng.randint(1, 2)):
            y = rng.randrange(height)
            cv2.line(scene, (0, y), (width, y + rng.choice((0, 0, -3, 3))), 1.0, rng.randint(1, 4))
    return Sample(apply_degradations(scene, CAP_HEIGHT, rng), "")
