from dataclasses import replace
from random import Random

import numpy as np

from rare_ocr.synthesis.plates import PlateCode, build_plate, layout_plate_code


def test_plate_decorations_surround_the_code_without_covering_a_character(generator):
    caption = np.full((20, 80), 255, np.uint8)
    for seed in range(100):
        rng = Random(seed)
        code = PlateCode("KE 4821", is_tall=bool(seed % 2), region_indices=range(0))
        line = layout_plate_code(code, generator.faces[0], rng)
        blank_line = replace(line, masks=[np.zeros_like(mask) for mask in line.masks])
        plate = build_plate(code, blank_line, lambda _: caption, rng)
        left, top, right, _ = plate.bounds
        assert plate.mask[:top, left:right].any()
        for left, top, right, bottom in np.delete(plate.boxes, 2, 0).astype(int):
            # A tall plate's background graphic is fainter than its characters; a long plate has at most a bolt there.
            assert plate.mask[top:bottom, left:right].mean() < (140 if code.is_tall else 15), seed
