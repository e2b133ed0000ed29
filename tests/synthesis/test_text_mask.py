from random import Random

from rare_ocr.synthesis.layout import layout_line
from rare_ocr.synthesis.text_mask import build_sign_mask


def test_sign_mask_has_ink_in_each_characters_box(generator):
    for seed in range(300):
        rng = Random(seed)
        text_mask = build_sign_mask(layout_line("HOME", generator.faces[0], rng), None, rng)
        for left, top, right, bottom in text_mask.boxes.astype(int):
            assert text_mask.mask[top:bottom, left:right].mean() > 5, seed
