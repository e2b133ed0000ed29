"""Hypotheses with chosen probabilities, for tests that need no model."""

import math

import numpy as np

from rare_ocr.decoding.hypotheses import Hypothesis


def create_hypothesis(charset, text, probability, skipped_indices=(), constraint_state=0):
    """The first token has `probability`; the other tokens, and the case of all, are certain."""
    class_ids = np.array([*charset.encode_text(text), 0])
    token_probabilities = np.array([probability] + [1.0] * len(text))
    is_emitted = class_ids != 0
    is_emitted[list(skipped_indices)] = False
    return Hypothesis(
        score=math.log(probability),
        constraint_state=constraint_state,
        class_ids=class_ids,
        is_emitted=is_emitted,
        token_probabilities=token_probabilities,
        class_probabilities=np.eye(len(charset))[class_ids] * token_probabilities[:, None],
        attention_weights=np.eye(len(class_ids)),
    )
