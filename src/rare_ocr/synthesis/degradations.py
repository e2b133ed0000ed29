"""What a camera or a scanner does to text: uneven light, blur, low resolution, noise and compression."""

import math
from functools import cache
from random import Random

import cv2
import numpy as np

from rare_ocr.common.array_types import Pixels
from rare_ocr.synthesis.sampling import sample_option

_BLUR_PROBABILITIES = {"defocus": 0.05, "gaussian": 0.15, "motion": 0.08, "thermal_print": 0.04}
"""At a severity of 1."""


@cache
def _generate_noise_table() -> Pixels:
    return np.random.default_rng(0).standard_normal(1 << 20, np.float32)


def _sample_noise(rng: Random, shape: tuple[int, ...]) -> Pixels:
    """Standard normal noise. Slicing a table is much faster than generating it."""
    table = _generate_noise_table()
    size = math.prod(shape)
    start = rng.randrange(len(table))
    noise = table[start : start + size]
    return (noise if len(noise) == size else np.resize(table, size)).reshape(shape)


def _apply_uneven_light(scene: Pixels, rng: Random) -> Pixels:
    light = cv2.resize(_sample_noise(rng, (2, rng.randint(2, 5))), scene.shape[::-1])
    value_range = float(scene.max() - scene.min())
    return scene * cv2.exp(light * rng.uniform(0, 0.35)) + light * (value_range * rng.uniform(-0.2, 0.2))


def _apply_motion_blur(scene: Pixels, length: float, rng: Random) -> Pixels:
    radius = max(1, round(length / 2))
    angle = rng.gauss(0, 0.8)
    x = round(radius * math.cos(angle))
    y = round(radius * math.sin(angle))
    kernel = np.zeros((2 * radius + 1, 2 * radius + 1), np.float32)
    cv2.line(kernel, (radius - x, radius - y), (radius + x, radius + y), 1.0)
    return cv2.filter2D(scene, -1, kernel / kernel.sum())


def _apply_defocus(scene: Pixels, radius: float) -> Pixels:
    """A lens out of focus spreads each point over a disk, which can split a thin stroke in two."""
    offsets = np.arange(-math.ceil(radius), math.ceil(radius) + 1, dtype=np.float32)
    kernel = (radius + 0.5 - np.hypot(offsets, offsets[:, None])).clip(0, 1)
    return cv2.filter2D(scene, -1, kernel / kernel.sum())


def _apply_thermal_print(scene: Pixels, rng: Random) -> Pixels:
    """A thermal printer or a fax: hard edges, and gaps in the strokes."""
    blurred = cv2.blur(scene, (2, 2))
    noisy = blurred + _sample_noise(rng, scene.shape) * (float(blurred.std()) * rng.uniform(0.05, 0.4))
    threshold = float(blurred.max() + blurred.min()) * rng.uniform(0.3, 0.5)
    return np.tanh((noisy - threshold) * (2 / (blurred.std() + 1e-3)))


def _apply_blur(scene: Pixels, blur: str, letter_height: float, rng: Random) -> Pixels:
    if blur == "defocus":
        return _apply_defocus(scene, letter_height * rng.uniform(0.07, 0.18))
    if blur == "gaussian":
        sigma = letter_height * rng.uniform(0.035, 0.11)
        return cv2.GaussianBlur(scene, (0, 0), sigma, sigmaY=sigma * rng.uniform(0.6, 1.3))
    if blur == "motion":
        return _apply_motion_blur(scene, letter_height * rng.uniform(0.08, 0.26), rng)
    return _apply_thermal_print(scene, rng) if blur == "thermal_print" else scene


def _downsample(scene: Pixels, scale: float, rng: Random) -> Pixels:
    if scale >= 1:
        return scene
    height, width = scene.shape
    size = (max(2, round(width * scale)), max(2, round(height * scale)))
    return cv2.resize(cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.3, 0.55) / scale), size)


def _apply_sensor_effects(scene: Pixels, rng: Random, severity: float) -> Pixels:
    if rng.random() < 0.06 * severity:  # clipped highlights or shadows
        low, high = cv2.minMaxLoc(scene)[:2]
        scene = scene.clip(low + (high - low) * rng.uniform(0, 0.2), high - (high - low) * rng.uniform(0, 0.35))
    if rng.random() < 0.1:  # sharpening leaves halos
        scene = scene + (scene - cv2.blur(scene, (3, 3))) * rng.uniform(0.5, 2)
    if rng.random() < 0.55 * severity:
        noise = _sample_noise(rng, scene.shape)
        if rng.random() < 0.5:
            noise = cv2.blur(noise, (2, 2)) * 1.5
        scene = scene + noise * (cv2.meanStdDev(scene)[1].item() * 0.36 * rng.random() ** 1.7)
    return scene


def _quantize_scene(scene: Pixels, rng: Random, severity: float) -> Pixels:
    """8-bit pixels of random contrast and polarity, at times JPEG-compressed."""
    contrast = rng.uniform(25, 90) if rng.random() < 0.25 else rng.uniform(90, 255)
    black_level = rng.uniform(0, 255 - contrast)
    if rng.random() < 0.2:  # over- or underexposure thickens or thins the strokes
        scene = cv2.pow(cv2.normalize(scene, scene, 0.001, 1, cv2.NORM_MINMAX), math.exp(rng.uniform(-0.6, 0.6)))
    pixels = cv2.normalize(scene, np.empty(0), black_level, black_level + contrast, cv2.NORM_MINMAX, cv2.CV_8U)
    if rng.random() < 0.35 * severity:
        quality = rng.randint(20 if contrast > 90 else 55, 90)
        encoded = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
        pixels = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
    return cv2.bitwise_not(pixels) if rng.random() < 0.5 else pixels


def apply_degradations(scene: Pixels, letter_height: float, rng: Random, severity: float = 1.0) -> Pixels:
    """8-bit pixels of a float scene, whose capitals are `letter_height` pixels high. The size may shrink.

    `severity` scales the probability of each loss of detail.
    """
    if rng.random() < 0.35:
        scene = _apply_uneven_light(scene, rng)
    weights = {name: severity * probability for name, probability in _BLUR_PROBABILITIES.items()}
    blur = sample_option(weights | {"none": max(0.0, 1 - sum(weights.values()))}, rng)
    scene = _apply_blur(scene, blur, letter_height, rng)
    if rng.random() < 0.55 * severity:
        min_letter_height = 7 if blur == "none" else 11
        scene = _downsample(scene, rng.uniform(min_letter_height, 19) / letter_height, rng)
    return _quantize_scene(_apply_sensor_effects(scene, rng, severity), rng, severity)
