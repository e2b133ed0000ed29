"""Platt scaling of the model's probabilities."""

import math
from dataclasses import dataclass

from rare_ocr.model.stored_fields import stored_field


def compute_log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-30), 1 - 1e-6)
    return math.log(probability / (1 - probability))


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: from the model's probability of a text to the probability that it is exactly correct."""

    slope: float = stored_field("slope", 1.0)
    offset: float = stored_field("offset", 0.0)

    def __post_init__(self) -> None:
        if not 0 < self.slope < math.inf:
            raise ValueError(f"calibration.slope must be positive and finite, got {self.slope}")

    def __call__(self, probability: float) -> float:
        return 0.5 + 0.5 * math.tanh((self.slope * compute_log_odds(probability) + self.offset) / 2)
