"""From a text mask to a gray scene: background, fill, outline, shadow, light and occlusion."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import cv2
import numpy as np
from PIL import Image

from rare_ocr.common.array_types import Pixels, Points
from rare_ocr.synthesis.glyphs import CAP_HEIGHT
from rare_ocr.synthesis.sampling import sample_option

_TEXTURE_SIZE = 640
_PROCEDURAL_TEXTURE_COUNT = 32

_BACKGROUNDS = {"faint": 37, "cluttered": 13, "flat": 50}
_BACKGROUND_AMPLITUDES = {"faint": (0.02, 0.12), "cluttered": (0.1, 0.26)}
_FINISHES = {"textured": 15, "worn": 3, "flat": 82}
_EFFECTS = {"outline": 9, "shadow": 6, "extrusion": 8, "glow": 3.5, "relief": 2, "none": 71.5}


def _standardize_texture(texture: Pixels) -> Pixels:
    texture = texture.astype(np.float32)
    return np.asarray((texture - texture.mean()) / (texture.std() + 1e-3))


def _generate_texture(seed: int) -> Pixels:
    """Clouds, grain, streaks, bricks or scattered shapes."""
    rng = np.random.default_rng(seed)
    size = (_TEXTURE_SIZE, _TEXTURE_SIZE)
    stretches = [int(rng.choice([1, 1, 6])) for _ in size]
    texture = np.zeros(size, np.float32)
    roughness = rng.uniform(0.0, 1.0)
    for cell_size in (2, 4, 8, 16, 32, 64):
        shape = [max(2, _TEXTURE_SIZE // (cell_size * stretch)) for stretch in stretches]
        noise = rng.standard_normal(shape, np.float32)
        texture += cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC) * cell_size**roughness
    texture = _standardize_texture(texture)
    if seed % 4 == 1:
        pitch = int(rng.integers(5, 24))
        texture[::pitch] -= 4
        texture[:, :: pitch * int(rng.integers(1, 4))] -= rng.uniform(0, 4)
    elif seed % 4 == 2:
        for _ in range(120):
            corners = rng.integers(0, _TEXTURE_SIZE, 2) + rng.integers(-90, 90, (3, 2))
            cv2.fillPoly(texture, [corners.astype(np.int32)], float(rng.normal(0, 3)))
    return _standardize_texture(cv2.blur(texture, (2, 2)))


def _load_texture(path: Path) -> Pixels:
    size = (_TEXTURE_SIZE, _TEXTURE_SIZE)
    with Image.open(path) as photo:
        photo.draft("L", size)
        return _standardize_texture(np.asarray(photo.convert("L").resize(size)))


def _draw_outline(scene: Pixels, alpha: Pixels, rng: Random) -> bool:
    """Returns whether the letters are to be hollow."""
    diameter = rng.choice((3, 3, 5, 5, 7))
    is_hollow = rng.random() < 0.3
    dilated = cv2.dilate(alpha, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter)))
    scene += dilated * ((1.0 if is_hollow else rng.choice((-1.0, -0.5, -0.3, 0.45, 1.8))) - scene)
    return is_hollow


def _draw_shadow(scene: Pixels, alpha: Pixels, depths: Sequence[float], rng: Random) -> None:
    """A drop shadow or, with several `depths`, the sides of extruded letters."""
    x = rng.uniform(-4, 4) * rng.choice((1, 1, 1.6))
    y = rng.uniform(-2, 4)
    shadow = np.zeros(scene.shape, np.float32)
    for depth in depths:
        translation = np.array([[1, 0, x * depth], [0, 1, y * depth]])
        np.maximum(shadow, cv2.warpAffine(alpha, translation, scene.shape[::-1]), out=shadow)
    if rng.random() < 0.5:
        shadow = cv2.blur(shadow, (3, 3))
    scene += shadow * (rng.choice((-1.0, -0.6, -0.3, 0.35, 0.55)) - scene)


def _draw_text(scene: Pixels, alpha: Pixels, fill: Pixels | float, effect: str, rng: Random) -> None:
    if effect == "outline":
        if _draw_outline(scene, alpha, rng):
            fill = rng.uniform(-0.2, 0.35)
    elif effect in ("shadow", "extrusion"):
        _draw_shadow(scene, alpha, (1.0,) if effect == "shadow" else (0.33, 0.66, 1.0), rng)
    elif effect == "glow":
        scene += cv2.blur(cv2.blur(alpha, (7, 7)), (5, 5)) * rng.uniform(0.5, 1.1)
    elif effect == "relief":  # the letters differ from their background mostly by lighting
        blurred = cv2.blur(alpha, (3, 3))
        scene += (blurred - np.roll(blurred, (rng.choice((-2, 2)), rng.choice((-2, 2))), (0, 1))) * 1.2
        alpha *= rng.uniform(0.1, 0.5)
    scene += alpha * (fill - scene)


def _draw_shadow_edge(scene: Pixels, rng: Random) -> None:
    """The sharp edge of a shadow or a reflection, across the text."""
    height, width = scene.shape
    x = rng.uniform(0.1, 0.9) * width
    slope = rng.gauss(0, 1.5)
    rows = np.arange(-height / 2, height / 2, dtype=np.float32)[:, None]
    distance = np.arange(width, dtype=np.float32) - x + slope * rows
    alpha = (distance * (rng.choice((-1, 1)) * rng.uniform(0.1, 1))).clip(0, 1)
    scene += alpha * (rng.uniform(-0.5, 0.9) - scene) * rng.uniform(0.3, 0.7)


def _draw_occlusions(scene: Pixels, rng: Random) -> None:
    """Wires, branches and spots, each too small to hide a whole letter."""
    height, width = scene.shape
    for _ in range(rng.randint(1, 3)):
        x = rng.randrange(width)
        y = rng.randrange(height)
        value = rng.choice((0.0, 0.0, -0.4, 0.6, 1.0))
        if rng.random() < 0.6:
            dx = rng.randint(-width, width)
            dy = rng.randint(-3 * height, 3 * height)
            cv2.line(scene, (x - dx, y - dy), (x + dx, y + dy), value, rng.randint(1, 3))
        else:
            cv2.circle(scene, (x, y), rng.randint(2, CAP_HEIGHT // 4), value, -1)


class Compositor:
    def __init__(self, photo_paths: Sequence[Path] = ()) -> None:
        self._textures = [*map(_generate_texture, range(_PROCEDURAL_TEXTURE_COUNT)), *map(_load_texture, photo_paths)]

    def sample_texture(self, rng: Random, shape: tuple[int, ...]) -> Pixels:
        """A patch with a mean of 0 and a standard deviation of about 1."""
        zoom = rng.uniform(0.4, 2.0)
        height, width = (max(2, min(_TEXTURE_SIZE, round(side * zoom))) for side in shape)
        y = rng.randint(0, _TEXTURE_SIZE - height)
        x = rng.randint(0, _TEXTURE_SIZE - width)
        patch = cv2.resize(rng.choice(self._textures)[y : y + height, x : x + width], (shape[1], shape[0]))
        mean, deviation = (value.item() for value in cv2.meanStdDev(patch))
        return (patch - mean) * (rng.choice((-1, 1)) / (deviation + 0.05))

    def composite_text(self, mask: Pixels, rng: Random) -> tuple[Pixels, bool]:
        """A float scene, whose background is about 0 and whose text about 1, and whether effects make it harder."""
        alpha = mask.astype(np.float32) * (1 / 255)
        background = sample_option(_BACKGROUNDS, rng)
        scene: Pixels = np.zeros(mask.shape, np.float32)
        if background != "flat":
            scene = self.sample_texture(rng, mask.shape) * rng.uniform(*_BACKGROUND_AMPLITUDES[background])
        finish = sample_option(_FINISHES, rng)
        fill: Pixels | float = 1.0
        if finish == "textured":
            fill = 1 + self.sample_texture(rng, mask.shape) * rng.uniform(0.05, 0.27)
        elif finish == "worn":
            alpha *= (rng.uniform(0.8, 1.5) + self.sample_texture(rng, mask.shape)).clip(rng.uniform(0, 0.4), 1)
        effect = sample_option(_EFFECTS, rng)
        _draw_text(scene, alpha, fill, effect, rng)
        if rng.random() < 0.05:
            _draw_shadow_edge(scene, rng)
        if rng.random() < 0.07:
            _draw_occlusions(scene, rng)
        return scene, effect != "none" or background == "cluttered" or finish == "worn"

    def draw_surroundings(self, scene: Pixels, fiducials: Points, rng: Random) -> None:
        """Fill what lies outside the text's region with something else: the street around a sign, a seal's emblem."""
        top, bottom = fiducials.reshape(2, -1, 2)
        top_margin, bottom_margin = (
            rng.choice((rng.uniform(0.02, 0.35), rng.uniform(0.02, 0.35), 0.7)) for _ in range(2)
        )
        sides = np.stack([top + top_margin * (top - bottom), bottom + bottom_margin * (bottom - top)])
        sides[:, [0, -1]] += (sides[:, [0, -1]] - sides[:, [1, -2]]) * rng.uniform(0.3, 3)
        outside = np.full(scene.shape, 255, np.uint8)
        cv2.fillPoly(outside, [(np.concatenate([sides[0], sides[1, ::-1]]) * 8).astype(np.int32)], 0, cv2.LINE_AA, 3)
        texture = self.sample_texture(rng, scene.shape) * rng.uniform(0.05, 0.6) + rng.uniform(-0.7, 1.3)
        scene += (texture.clip(-1, 1.8) - scene) * (outside * np.float32(1 / 255))
