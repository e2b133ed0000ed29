"""Read curved and slanted text from crops, offline. Start with `Reader`."""

from rare_ocr.common.errors import ConstraintError, DatasetError, ImageError, ModelError, RareError, RegionError
from rare_ocr.decoding.constraints.lexicon import Lexicon
from rare_ocr.inference.page import Page
from rare_ocr.inference.reader import Reader
from rare_ocr.inference.results import Alternative, Character, Reading
from rare_ocr.inference.words import Word

__version__ = "0.1.0"

__all__ = [
    "Alternative",
    "Character",
    "ConstraintError",
    "DatasetError",
    "ImageError",
    "Lexicon",
    "ModelError",
    "Page",
    "RareError",
    "Reader",
    "Reading",
    "RegionError",
    "Word",
]
