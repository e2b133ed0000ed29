"""Which spaces and punctuation marks are mere separators. Removing any other mark changes the value of a text."""

import re

from rare_ocr.model.charset import TYPOGRAPHIC_TO_ASCII

_LETTER = r"[^\W\d_]"
_ALPHANUMERIC = r"[^\W_]"

_SIGNIFICANT_MARKS = (
    r"(?<![\w-])\d{1,3}-\d{1,3}(?![\d-])",  # a range: 10-20
    r"(?<![\w-])\d+-\d+(?= ?[a-zµ%]{1,3}(?![\w-]))",  # a range with a unit: 500-1000 mg
    r"(?<=\d) (?=\d/\d\d?(?![\d/]))",  # the space of a mixed fraction: 1 1/2
    r"(?<=\d[eE])-(?=\d{1,3}(?![\w-]))",  # the sign of an exponent: 1e-5
    r"-(?=\d+[.,]\d)",  # the sign of a decimal number: USD-5.00
    r"\((?=[^\w()]*\d[\d.,]*[^\w()]*\)(?! ?-?\d))",  # a negative amount in accounting: (26.44), but not (555) 123
    r"(?<=\d ) *[.,:;](?= ?\d)|(?<=\d)[.,:;](?= \d)",  # a decimal point with a stray space: 12. 50
)
_SEPARATORS = (
    r"[ ()\[\]{}!?¿¡_]",
    r"\.{2,}",  # an ellipsis or a dot leader
    r"[.,:;](?!\d)",  # 389.
    rf"(?<={_LETTER}{{2}})[.,]|(?<!\d)[:;]",  # No.5
    r"(?<=\d),(?=\d{3}(?:,\d{3})*\.\d)|(?<=\d)\.(?=\d{3}(?:\.\d{3})*,\d)",  # thousands, before a decimal mark: 1,250.00
    r"(?<!\d)['\"`]",  # Joe's, but not 5'10"
    rf"(?<={_ALPHANUMERIC})-(?={_ALPHANUMERIC})",  # KXT-4821
    rf"(?<={_LETTER} )-(?= {_ALPHANUMERIC})|(?<=\d )-(?= {_LETTER})",  # a dash between words
)
_MARK = re.compile(f"(?P<significant>{'|'.join(_SIGNIFICANT_MARKS)})|{'|'.join(_SEPARATORS)}")


def find_separators(text: str) -> set[int]:
    """The indices of the separators in `text`."""
    matches = _MARK.finditer(text.translate(TYPOGRAPHIC_TO_ASCII))
    return {index for match in matches if not match["significant"] for index in range(*match.span())}


def remove_separators(text: str) -> str:
    """`text` without its separators, and with ASCII marks for typographic ones."""
    return _MARK.sub(r"\g<significant>", text.translate(TYPOGRAPHIC_TO_ASCII))
