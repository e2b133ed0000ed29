"""Printed and on-screen text: prose, codes, forms, leaders, superscripts and subtitles."""

import re
from collections.abc import Callable
from dataclasses import replace
from random import Random

from rare_ocr.synthesis import document_texts
from rare_ocr.synthesis.kinds.context import Context
from rare_ocr.synthesis.print_layout import (
    draw_cells,
    draw_field,
    draw_strikethrough,
    layout_cells,
    layout_dots,
    layout_print,
)
from rare_ocr.synthesis.sample import Sample
from rare_ocr.synthesis.text_mask import TextMask
from rare_ocr.synthesis.texts import TextSampler
from rare_ocr.synthesis.word_lists import sample_rare_letter_text

type TextSource = Callable[[TextSampler, int, Random], str]

_LEADER = re.compile(r"\.(?: ?\.){3,}")
_LEADER_DOT_POSITIONS = (0.25, 0.5, 0.75)
"""A dot is narrower than an encoder column, and cannot be counted. So a leader is labeled as three dots, spread over
it so that the attention moves in short steps."""
_SUPERSCRIPTS = {"2": "²", "3": "³"}


def render_printed_text(
    context: Context, text: str, draw_marks: Callable[[TextMask, Random], TextMask] | None = None
) -> Sample | None:
    if not (face := context.faces.print.sample_face(text, context.rng)):
        return None
    return context.render_print(text, layout_print(text, face, context.rng), face, draw_marks)


def render_document(sample_text: TextSource, context: Context) -> Sample | None:
    return render_printed_text(context, sample_text(context.texts, context.sample_length(), context.rng))


def render_print_or_sign(context: Context, text: str, sign_probability: float) -> Sample | None:
    if context.rng.random() >= sign_probability:
        return render_printed_text(context, text)
    face = context.faces.signs.sample_face(text, context.rng)
    return context.render_sign(text, face, 0.35) if face else None


def render_rare_letters(context: Context) -> Sample | None:
    return render_print_or_sign(context, sample_rare_letter_text(context.sample_length(), context.rng), 0.4)


def render_subtitle(context: Context) -> Sample | None:
    text = document_texts.sample_subtitle(context.texts, context.sample_length(), context.rng)
    return render_print_or_sign(context, text, 0.3)


def render_machine_readable_zone(context: Context) -> Sample | None:
    rng, faces = context.rng, context.faces
    text = document_texts.sample_machine_readable_zone(context.texts, round(0.8 * context.sample_length()), rng)
    pool = faces.machine_readable if rng.random() < 0.7 else faces.monospaced
    face = pool.sample_face(text, rng) or faces.print.sample_face(text, rng)
    return context.render_print(text, layout_print(text, face, rng), face) if face else None


def _sample_field_text(context: Context) -> str:
    sources = (document_texts.sample_prose, document_texts.sample_code, document_texts.sample_quantity)
    return context.rng.choice(sources)(context.texts, context.sample_length(), context.rng)


def render_strikethrough(context: Context) -> Sample | None:
    return render_printed_text(context, _sample_field_text(context), draw_strikethrough)


def render_form(context: Context) -> Sample | None:
    text = _sample_field_text(context)
    if context.rng.random() < 0.5:
        return render_printed_text(context, text, draw_field)
    text = text.upper().replace(" ", "")[: max(2, len(text) // 2)]
    face = context.faces.print.sample_face(text, context.rng)
    return context.render_print(text, layout_cells(text, face, context.rng), face, draw_cells) if face else None


def render_dot_matrix(context: Context) -> Sample | None:
    text = document_texts.sample_code(context.texts, context.sample_length(), context.rng).upper()
    face = context.faces.print.sample_face(text, context.rng)
    if not face or not 0.25 < face.ink < 0.52:
        return None
    return context.render_print(text, layout_dots(text, face, context.rng), face)


def render_leader(context: Context) -> Sample | None:
    sample = render_document(document_texts.sample_leader, context)
    if not sample or sample.boxes is None or not (leader := _LEADER.search(sample.text)):
        return sample
    start, end = leader.span()
    dot_indices = [start + int(position * (end - start)) for position in _LEADER_DOT_POSITIONS]
    indices = [*range(start), *dot_indices, *range(end, len(sample.text))]
    label = sample.text[:start] + "." * len(dot_indices) + sample.text[end:]
    return replace(sample, text=label, boxes=sample.boxes[indices])


def render_raised(context: Context, base: str, raised: str, raised_label: str) -> Sample | None:
    """`raised` as a superscript after `base`, and after other words where the shape is long."""
    prefix_length = context.sample_length() - len(base + raised)
    if prefix_length > 5:
        base = f"{document_texts.sample_prose(context.texts, prefix_length, context.rng)} {base}"
    text = base + raised
    if not (face := context.faces.print.sample_face(text, context.rng)):
        return None
    return context.render_print(
        base + raised_label, layout_print(text, face, context.rng, range(len(base), len(text))), face
    )


def render_superscript(context: Context) -> Sample | None:
    """A lone raised 2 or 3 is labeled ² or ³, and other raised characters as plain ones."""
    base, raised = document_texts.sample_superscript(context.texts, context.rng)
    return render_raised(context, base, raised, _SUPERSCRIPTS.get(raised, raised))
