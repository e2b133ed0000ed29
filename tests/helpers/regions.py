"""Test photos, and the regions in them."""

import json

from PIL import Image

from tests.helpers.rendering import render_text

WORD_IMAGE = render_text("Harbour")


def render_scene(*pieces):
    photo = Image.new("RGB", (800, 600), "white")
    for piece, corner in pieces:
        photo.paste(piece, corner)
    return photo


def create_box(x, y, piece=WORD_IMAGE):
    return [[x, y], [x + piece.width, y], [x + piece.width, y + piece.height], [x, y + piece.height]]


def tilt_box(box):
    return [[box[0][0], box[0][1] + 2], *box[1:]]


def format_paddle_row(name, *regions):
    return f"{name}\t{json.dumps([{'transcription': text, 'points': points} for text, points in regions])}\n"
