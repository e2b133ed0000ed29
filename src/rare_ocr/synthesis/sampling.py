"""Sampling from weight tables."""

from collections.abc import Mapping
from random import Random


def sample_option[Option](weights: Mapping[Option, float], rng: Random) -> Option:
    """One key of `weights`, with a probability in proportion to its value."""
    return rng.choices(list(weights), list(weights.values()))[0]
