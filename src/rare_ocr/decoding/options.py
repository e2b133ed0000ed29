"""The decoding options of a reading, validated and compiled for one charset."""

import math
from functools import lru_cache
from typing import Literal, NamedTuple

from rare_ocr.common.errors import ConstraintError, RareError
from rare_ocr.decoding.constraints.base import Constraint
from rare_ocr.decoding.constraints.lexicon import Lexicon, get_lexicon_constraint
from rare_ocr.decoding.constraints.regex import PatternLike, RegexConstraint, get_pattern_source
from rare_ocr.model.charset import Charset

BeamSize = int | Literal["exact"] | None

MAX_N_BEST = 100
MAX_BEAM_SIZE = 10_000
MAX_EXACT_ENTRIES = 100_000

_get_regex_constraint = lru_cache(maxsize=32)(RegexConstraint)


class DecodingOptions(NamedTuple):
    constraint: Constraint | None = None
    n_best: int | None = None
    beam_size: float | None = None
    min_confidence: float = 0.0


def _check_count(name: str, value: object, max_value: int) -> None:
    if value is not None and (not isinstance(value, int) or not 1 <= value <= max_value):
        raise RareError(f"{name} must be a whole number from 1 to {max_value}, not {value!r}")


def build_decoding_options(
    charset: Charset,
    lexicon: Lexicon | None,
    pattern: PatternLike | None,
    allow: str | None,
    top: int | None,
    beam: BeamSize,
    min_confidence: float,
) -> DecodingOptions:
    """Validate the public reading options, and build their constraint or take it from a cache."""
    _check_count("top", top, MAX_N_BEST)
    _check_count("beam", None if beam == "exact" else beam, MAX_BEAM_SIZE)
    if not 0 <= min_confidence <= 1:
        raise RareError(f"the minimum confidence must be from 0 to 1, not {min_confidence!r}")
    if pattern is not None:
        pattern = get_pattern_source(pattern)
    if not isinstance(allow, str | None):
        raise ConstraintError(f"the allowlist must be a string, not {type(allow).__name__}")
    if not isinstance(lexicon, Lexicon | None):
        raise ConstraintError(f"the lexicon must be a Lexicon, not a {type(lexicon).__name__}: use Lexicon(entries)")
    if beam == "exact" and (lexicon is None or len(lexicon) > MAX_EXACT_ENTRIES):
        raise ConstraintError(f"an exact search needs a lexicon of at most {MAX_EXACT_ENTRIES:,} entries")
    constraint: Constraint | None = None
    if lexicon is not None:
        constraint = get_lexicon_constraint(lexicon, charset, pattern, allow)
    elif pattern is not None or allow is not None:
        constraint = _get_regex_constraint(charset, pattern, allow)
    return DecodingOptions(constraint, top, math.inf if beam == "exact" else beam, min_confidence)
