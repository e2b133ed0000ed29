"""The kinds of synthetic sample, and their default weights. docs/training.md describes each."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rare_ocr.synthesis import document_texts
from rare_ocr.synthesis.kinds import documents, signs, unknown, unreadable
from rare_ocr.synthesis.kinds.context import Context
from rare_ocr.synthesis.sample import Sample


class Kind(NamedTuple):
    render: Callable[[Context], Sample | None]
    """One attempt, which gives None if its text, face and warp do not fit the requested shape."""
    weight: float
    line_factor: float = 1.0
    """Multiplies the weight where long lines are requested."""
    aspects: tuple[float, float] = (0.0, math.inf)
    """The kind is left out where the requested range of aspect ratios lies outside this one."""


KINDS = {
    "sign": Kind(signs.render_sign, 52, line_factor=0.7),
    "stack": Kind(signs.render_stack, 1, aspects=(0, 8)),
    "serial": Kind(signs.render_serial, 4, aspects=(0, 8)),
    "plate": Kind(signs.render_plate, 8, aspects=(0, 7)),
    "prose": Kind(partial(documents.render_document, document_texts.sample_prose), 2, line_factor=5),
    "code": Kind(partial(documents.render_document, document_texts.sample_code), 2.5, line_factor=3),
    "mixed_case_code": Kind(
        partial(documents.render_document, document_texts.sample_mixed_case_code), 2.5, 1.5, (0, 22)
    ),
    "word_like_code": Kind(partial(documents.render_document, document_texts.sample_word_like_code), 1, aspects=(0, 7)),
    "address": Kind(partial(documents.render_document, document_texts.sample_address), 1.5, 5, (7, 45)),
    "quantity": Kind(partial(documents.render_document, document_texts.sample_quantity), 2.5),
    "machine_readable_zone": Kind(documents.render_machine_readable_zone, 0.5, line_factor=14, aspects=(0, 36)),
    "leader": Kind(documents.render_leader, 1, line_factor=5, aspects=(7, 45)),
    "superscript": Kind(documents.render_superscript, 1.5, line_factor=0.6),
    "subtitle": Kind(documents.render_subtitle, 1, line_factor=3, aspects=(5, math.inf)),
    "strikethrough": Kind(documents.render_strikethrough, 1.5, line_factor=1.5),
    "form": Kind(documents.render_form, 1),
    "dot_matrix": Kind(documents.render_dot_matrix, 0.8, aspects=(0, 22)),
    "rare_letters": Kind(documents.render_rare_letters, 9, line_factor=0.8),
    "unknown_glyphs": Kind(unknown.render_unknown_glyphs, 4.5, line_factor=0.8),
    "rotated": Kind(unreadable.render_rotated, 1.6),
    "mirrored": Kind(unreadable.render_mirrored, 1.6, line_factor=0.6),
    "multiline": Kind(unreadable.render_multiline, 1.2, line_factor=0.6, aspects=(0, 12)),
    "blank": Kind(unreadable.render_blank, 0.8),
}
