from random import Random

import cv2
import numpy as np
import pytest

from rare_ocr.synthesis.warp import Warp, sample_warp_parameters


def test_warp_moves_points_with_the_pixels():
    rng = Random(1)
    for _ in range(100):
        x = rng.randint(30, 170)
        y = rng.randint(20, 40)
        image = np.zeros((60, 200), np.uint8)
        image[y - 2 : y + 2, x - 2 : x + 2] = 255
        warp = Warp(sample_warp_parameters(rng, 6, strength=3), (20, 15, 180, 45))
        (point,) = warp.transform_points(np.array([[x, y]], np.float32))
        moments = cv2.moments(warp.transform_image(image, (point - 20).tolist(), (40, 40), cv2.BORDER_CONSTANT))
        centroid = [moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]]
        assert centroid == pytest.approx([19.5, 19.5], abs=0.4)
