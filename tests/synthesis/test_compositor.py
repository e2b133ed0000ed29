from random import Random

import numpy as np

from rare_ocr.geometry.tps import compute_base_points
from rare_ocr.synthesis.compositor import Compositor


def test_surroundings_leave_the_text_region_unchanged():
    compositor = Compositor()
    fiducials = (compute_base_points(20) * (60, 12) + (100, 40)).astype(np.float32)
    for seed in range(30):
        scene = np.zeros((80, 200), np.float32)
        compositor.draw_surroundings(scene, fiducials, Random(seed))
        assert not scene[30:51, 41:160].any()
        assert scene[:8].all()
