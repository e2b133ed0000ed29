"""A labeled crop, and the flips and rotations that make one unreadable."""

from dataclasses import dataclass
from random import Random

import numpy as np

from rare_ocr.common.array_types import Pixels, Points
from rare_ocr.model.charset import UNREADABLE_LABEL

type AspectRange = tuple[float, float]
"""The least and the greatest width over height."""

WORD_ASPECTS: AspectRange = (0.0, 7.0)

_SYMMETRIC_MARKS = " -+=/\\|:.,'()[]<>{}%$#*!"
_VALID_WHEN_ROTATED = frozenset("0125689HIMNOSWXZbdlnopqsuxzi" + _SYMMETRIC_MARKS)
_VALID_WHEN_MIRRORED = frozenset("018AHIMOTUVWXYbdilmnopquvwx" + _SYMMETRIC_MARKS)
_VALID_WHEN_FLIPPED = frozenset("0138BCDEHIKMOWXbcdlopqwx" + _SYMMETRIC_MARKS)


@dataclass(frozen=True)
class Sample:
    """A gray crop and its label. Points run from -1 to 1 across the crop; they are None where unknown."""

    pixels: Pixels
    text: str
    fiducials: Points | None = None
    """(K, 2): along the top of the text, then along its bottom."""
    boxes: Points | None = None
    """(characters, 4, 2): each character's corners, clockwise from its upper left."""
    cased: bool = True
    """The label's case and accents can be trusted."""
    punctuated: bool = True
    """The label has all the punctuation and spaces that the crop shows."""


def rotate_sample(sample: Sample, rng: Random, aspects: AspectRange) -> Sample:
    """The sample sideways or upside down, labeled unreadable so that the reader tries another orientation.

    A text that could pass for another when rotated is returned unchanged.
    """
    if len(set(sample.text) - _VALID_WHEN_ROTATED) < 2:
        return sample
    quarter_turns = rng.choice((1, 2, 2, 3)) if aspects[0] == 0 else 2
    return Sample(np.rot90(sample.pixels, quarter_turns).copy(), UNREADABLE_LABEL)


def mirror_sample(sample: Sample, rng: Random) -> Sample:
    """The sample mirrored and labeled unreadable, unless its text could then pass for another.

    Some are flipped vertically, which is how a mirrored crop looks once the reader has rotated it.
    """
    axis, valid = (1, _VALID_WHEN_MIRRORED) if rng.random() < 0.6 else (0, _VALID_WHEN_FLIPPED)
    if sum(character not in valid for character in sample.text) < 2:
        return sample
    return Sample(np.flip(sample.pixels, axis).copy(), UNREADABLE_LABEL)
