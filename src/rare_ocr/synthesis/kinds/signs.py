"""Scene text: words and lines on signs, stacked letters, serial numbers and license plates."""

from dataclasses import replace

from rare_ocr.common.array_types import Pixels
from rare_ocr.synthesis.kinds.context import Context
from rare_ocr.synthesis.layout import layout_line
from rare_ocr.synthesis.plates import build_plate, layout_plate_code, sample_plate_code
from rare_ocr.synthesis.print_layout import layout_print
from rare_ocr.synthesis.sample import Sample
from rare_ocr.synthesis.text_mask import build_plain_mask, build_sign_mask
from rare_ocr.synthesis.warp import sample_warp_parameters

_MAX_CHARACTERS_PER_ASPECT = 4.6


def _sample_sign_text(context: Context) -> str:
    min_aspect, _ = context.aspects
    # Attempts with one word fail more often as the shape gets longer, so lines soon dominate.
    line_probability = 0.04 if min_aspect == 0 else (min_aspect - 2) / 9
    if " " in context.charset.class_ids and context.rng.random() < line_probability:
        return context.texts.sample_line(context.rng, context.sample_length())
    return context.texts.sample_token(context.rng)


def render_sign(context: Context, *, is_stacked: bool = False, is_level: bool = False) -> Sample | None:
    rng = context.rng
    min_aspect, max_aspect = context.aspects
    text = context.texts.sample_token(rng, 0.0) if is_stacked else _sample_sign_text(context)
    if not max(0.9 * min_aspect, 2 if is_stacked else 1) <= len(text) <= _MAX_CHARACTERS_PER_ASPECT * max_aspect:
        return None
    if not (face := context.faces.sample_sign_face(text, rng)):
        return None
    line = layout_line(text, face, rng, is_stacked=is_stacked)
    warp_parameters = sample_warp_parameters(rng, line.aspect, 0.2 if is_stacked or min_aspect > 6 else 1.0)
    # A curved or rotated word makes a squarer crop, so it comes with a narrower width than its length asks for.
    tolerance = 1.3 + min(1.0, abs(warp_parameters.arc) + 3 * abs(warp_parameters.rotation))
    if not min_aspect <= line.aspect * warp_parameters.stretch <= max_aspect * tolerance:
        return None
    if is_level and abs(warp_parameters.arc) + abs(warp_parameters.rotation) > 0.5:
        return None
    text_mask = build_sign_mask(line, context.sample_neighbor(face), rng)
    severity = context.severity * (1.0 if face.plainness > 0.7 else 0.5)
    return context.renderer.render_sample(text, text_mask, warp_parameters, rng, severity)


def render_stack(context: Context) -> Sample | None:
    return render_sign(context, is_stacked=True)


def render_serial(context: Context) -> Sample | None:
    """A serial number as on a label: sharp and plain enough for its look-alikes to differ."""
    text = context.texts.sample_serial(context.rng)
    pool = context.faces.print if context.rng.random() < 0.7 else context.faces.signs
    face = pool.sample_face(text, context.rng)
    return context.render_sign(text, face, 0.15) if face else None


def render_plate(context: Context) -> Sample | None:
    rng = context.rng
    min_aspect, max_aspect = context.aspects

    def sample_caption(max_length: int) -> Pixels:
        text = context.texts.sample_line(rng, rng.randint(max_length // 3, max_length))[:max_length].strip()
        text = text.upper() if rng.random() < 0.7 else text
        if not (caption_face := context.faces.sample_sign_face(text, rng)):
            text, caption_face = "H", face
        assert caption_face is not None
        return build_plain_mask(layout_print(text, caption_face, rng), padding=(1, 1)).mask

    code = sample_plate_code(rng, is_tall=rng.random() < (0.5 if min_aspect == 0 else 0.2))
    if not (face := context.faces.plates.sample_face(code.text + "H", rng)):
        return None
    line = layout_plate_code(code, face, rng)
    # Whatever the face, a plate's characters are narrow.
    character_aspect = rng.uniform(0.4, 0.75) if code.is_tall else rng.uniform(0.42, 0.8)
    stretch = min(character_aspect * len(code.text) / line.aspect, 1.15)
    # The second pass reads a plate at the width of its code, so the code's own shape is the lower bound.
    if not 0.8 * min_aspect <= line.aspect * stretch <= 1.7 * max_aspect:
        return None
    warp_parameters = replace(sample_warp_parameters(rng, line.aspect, 0.7), arc=0.0, stretch=stretch)
    plate = build_plate(code, line, sample_caption, rng)
    return context.renderer.render_sample(
        code.text, plate, warp_parameters, rng, 0.85 * context.severity, allow_effects=rng.random() < 0.6
    )
