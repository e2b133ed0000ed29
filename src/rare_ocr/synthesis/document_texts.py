"""What documents and labels say: codes, machine-readable zones, addresses, amounts, prose and subtitles.

Each sampler takes the approximate length of the text in characters.
"""

import string
from random import Random

from rare_ocr.model.charset import fold_case_and_accents
from rare_ocr.synthesis.sampling import sample_option
from rare_ocr.synthesis.texts import TextSampler, fill_template

_UPPERCASE = string.ascii_uppercase
_DIGITS = string.digits

_CODE_LABELS = [
    "EXP",
    "LOT",
    "S/N",
    "P/N",
    "MFG",
    "BB",
    "REF",
    "No.",
    "ID",
    "TEL",
    "QTY",
    "Lot",
    "Exp.",
    "IBAN",
    "VIN",
    "ISBN",
]
_CODE_TEMPLATES = ("@@@U ###### #", "@@@U#######", "978-#-###-#####-#", "# ###### ######", "+## ### #######")
_LOOKALIKES = dict(zip("OISBZGAETLolisecnuh", "01582643710115ceunb", strict=True))
_UNITS = [
    "m²",
    "m²",
    "cm²",
    "mm²",
    "km²",
    "ft²",
    "m³",
    "m³",
    "cm³",
    "cm³",
    "µg",
    "µm",
    "µF",
    "µl",
    "mg",
    "ml",
    "kg",
    "g",
    "mm",
    "%",
    "°C",
    "V",
]
_AMOUNTS = (
    "₹{}",
    "₹{}",
    "₹{}",
    "₹ {}",
    "₹{}/-",
    "±{}",
    "± {}",
    "-${}",
    "${}",
    "{} €",
    "£{}",
    "{}-",
    "-{}",
    "+{}",
    "<{}",
)
_SHORT_VALUES = ("#/# mg", "#/#", "@@+", "@@-", "@+", "@++", "#.#±0.#", "x=##", "(#.##)", ">###", "##/##")
_SHORT_WORDS = [
    "I",
    "I",
    "I",
    "a",
    "A",
    "1",
    "is",
    "it",
    "in",
    "of",
    "to",
    "the",
    "II",
    "If",
    "It",
    "In",
    "Is",
    "I'm",
    "I'll",
    "I've",
]
_CONTRACTIONS = [
    "I'm",
    "I'll",
    "I'd",
    "I've",
    "don't",
    "it's",
    "that's",
    "you're",
    "can't",
    "we'll",
    "isn't",
    "what's",
    "let's",
    "'em",
    "goin'",
    "o'clock",
]
_VERBS = [
    "am",
    "was",
    "have",
    "had",
    "need",
    "want",
    "like",
    "love",
    "know",
    "think",
    "see",
    "saw",
    "can",
    "will",
    "do",
    "did",
    "found",
    "took",
    "made",
    "said",
    "got",
    "hope",
]


def _sample_string(alphabet: str, length: int, rng: Random) -> str:
    return "".join(rng.choices(alphabet, k=length))


def _sample_ascii_word(texts: TextSampler, rng: Random) -> str:
    return "".join(c for c in fold_case_and_accents(texts.sample_word(rng)) if c in string.ascii_lowercase) or "x"


def _sample_digit_runs(length: int, rng: Random) -> str:
    text = ""
    while len(text) < length:
        text += rng.choice("000" + _DIGITS) * rng.choice((1, 1, 1, 1, 1, 1, 2, 2, 3, rng.randint(2, 7)))
    return text[:length]


def _sample_groups(length: int, rng: Random) -> str:
    """As in account numbers and product keys."""
    alphabet = rng.choice(
        (_DIGITS, _DIGITS, "000" + _DIGITS, _DIGITS + "ABCDEF", _UPPERCASE + _DIGITS, _DIGITS + "abcdef")
    )
    group_size = rng.choice((2, 3, 4, 4, 4, 5))
    groups = [_sample_string(alphabet, group_size, rng) for _ in range(max(1, round(length / (group_size + 1))))]
    text = rng.choice("   --:.").join(groups)
    return _sample_string(_UPPERCASE, 2, rng) + text[2:] if rng.random() < 0.3 else text


def sample_code(texts: TextSampler, length: int, rng: Random) -> str:
    """A code in one of the formats that labels and documents use."""
    form = sample_option({"digits": 22, "groups": 26, "vehicle": 20, "prefixed": 12, "template": 8, "labeled": 12}, rng)
    if form == "digits":
        return _sample_digit_runs(length, rng)
    if form == "groups":
        return _sample_groups(length, rng)
    if form == "vehicle":
        return _sample_string("ABCDEFGHJKLMNPRSTUVWXYZ" + _DIGITS * 3, length, rng)
    if form == "prefixed":
        prefix = _sample_string(_UPPERCASE, min(rng.randint(2, 4), length // 2), rng)
        return prefix + rng.choice(("", "", " ", "-")) + _sample_digit_runs(max(1, length - 4), rng)
    if form == "template":
        return fill_template(rng.choice(_CODE_TEMPLATES), rng)
    value = rng.choice((texts.sample_number(rng), _sample_string(_UPPERCASE + _DIGITS * 3, max(2, length - 5), rng)))
    return rng.choice(_CODE_LABELS) + rng.choice((" ", ": ", ":", "")) + value


def sample_mixed_case_code(_: TextSampler, length: int, rng: Random) -> str:
    """Rich in the letters whose two cases differ only in size."""
    return _sample_string(string.ascii_letters + _DIGITS + "CcSsUuVvWwXxZzKkPpYyJj", min(length, 32), rng)


def sample_word_like_code(texts: TextSampler, _: int, rng: Random) -> str:
    """A word with one look-alike character, such as BENEFIT5, so that sharp glyphs outweigh the learned spelling."""
    word = _sample_ascii_word(texts, rng)
    word = word.upper() if rng.random() < 0.6 else word
    index = rng.randrange(len(word))
    return word[:index] + _LOOKALIKES.get(word[index], word[index]) + word[index + 1 :]


def sample_machine_readable_zone(texts: TextSampler, length: int, rng: Random) -> str:
    """A line of a passport's or an identity card's zone, or a part of one."""

    def sample_name() -> str:
        return "<".join(_sample_ascii_word(texts, rng).upper() for _ in range(rng.choice((1, 1, 2))))

    country = rng.choice((_sample_string(_UPPERCASE, 3, rng), _sample_string(_UPPERCASE, 3, rng), "D<<"))
    number = fill_template(rng.choice(("@#########", "@@########", "##########", "@#@#@@####", "@#######<#")), rng)
    dates = _sample_string(_DIGITS, 7, rng) + rng.choice("MFMF<") + _sample_string(_DIGITS, 7, rng)
    optional = rng.choice(("", "", _sample_digit_runs(rng.randint(4, 14), rng)))
    line_length = rng.choice((30, 36, 44, 44, 44))
    lines = (
        (f"{rng.choice(('P<', 'P<', 'I<', 'ID', 'V<'))}{country}{sample_name()}<<{sample_name()}", 0),
        (f"{number}{country}{dates}{optional}", rng.choice((1, 2, 2))),
        (rng.choice((f"I<{country}{number}{optional}", f"{sample_name()}<<{sample_name()}", dates + country)), 0),
    )
    ((fields, check_digit_count),) = rng.choices(lines, (2, 2, 1))
    text = fields.ljust(line_length, "<")[: line_length - check_digit_count] + _sample_string(
        _DIGITS, check_digit_count, rng
    )
    if length >= 30:
        return text
    start = rng.randrange(len(text) - length + 1)
    return text[start : start + length]


def sample_address(texts: TextSampler, length: int, rng: Random) -> str:
    """An email address, a URL or a file path."""

    def sample_part() -> str:
        number = str(rng.randint(0, 10 ** rng.randint(1, 3))) if rng.random() < 0.25 else ""
        return _sample_ascii_word(texts, rng) + number

    domain = ".".join(_sample_ascii_word(texts, rng) for _ in range(1 + (length > 24 and rng.random() < 0.5)))
    domain += rng.choice((".com", ".com", ".org", ".net", ".de", ".io", ".co.uk", ".eu", ".info"))
    form = sample_option({"email": 40 if length < 48 else 0, "url": 45, "path": 15}, rng)
    if form == "email":
        return rng.choice("...._-").join(sample_part() for _ in range(1 + (length > 20))) + "@" + domain
    separator = "/" if form == "url" else rng.choice("/\\_")
    text = rng.choice(("https://www.", "https://", "http://", "www.", "")) + domain if form == "url" else sample_part()
    query = f"?{rng.choice(('id', 'q', 'page', 'v', 'ref'))}={rng.randint(1, 9999)}" if rng.random() < 0.4 else ""
    while len(text + query) < length - 4:
        text += rng.choice(separator * 5 + "-_.") + sample_part()
    return text + query


def _sample_value(rng: Random) -> str:
    integer = int(10 ** rng.uniform(0, 4.3))
    return rng.choice((f"{integer}", f"{integer:,}", f"{integer:,}.{rng.choice((0, 99, rng.randrange(100))):02}"))


def sample_quantity(texts: TextSampler, length: int, rng: Random) -> str:
    """Prices and measurements, with their signs and units."""
    parts: list[str] = []
    while len(" ".join(parts)) < length - 4 or not parts:
        form = sample_option({"amount": 45, "unit": 35, "short": 12, "word": 60 if parts else 0}, rng)
        if form == "amount":
            parts.append(rng.choice(_AMOUNTS).format(_sample_value(rng)))
        elif form == "unit":
            parts.append(_sample_value(rng) + rng.choice((" ", " ", "")) + rng.choice(_UNITS))
        else:
            parts.append(fill_template(rng.choice(_SHORT_VALUES), rng) if form == "short" else texts.sample_word(rng))
    rng.shuffle(parts)
    return " ".join(parts)


def sample_prose(texts: TextSampler, length: int, rng: Random) -> str:
    """Running text, with the short words in which I, l and 1 are confused."""
    words = ["I", rng.choice(_VERBS)] if rng.random() < 0.2 else []
    while len(" ".join(words)) < length - 2 or not words:
        source = sample_option({"short": 15, "common": 60, "any": 25}, rng)
        if source == "short":
            word = rng.choice(_SHORT_WORDS)
        else:
            word = texts.sample_common_word(rng) if source == "common" else texts.sample_word(rng)
        word = word.capitalize() if word.startswith("i'") or word == "i" or rng.random() < 0.06 else word
        words.append(word + (rng.choice(".,,;:?!") if rng.random() < 0.08 else ""))
    text = " ".join(words).rstrip(".,;:?!") + rng.choice(("", "", ".", ".", ".", ",", "?"))
    return text[0].upper() + text[1:] if rng.random() < 0.6 else text


def sample_subtitle(texts: TextSampler, length: int, rng: Random) -> str:
    """Dialogue, with a leading dash, contractions, and typographic or typewriter marks."""
    words = sample_prose(texts, max(length - 7, 2), rng).split()
    words.insert(rng.randrange(len(words)), rng.choice(_CONTRACTIONS))
    text = " ".join(words)
    text = text[0].upper() + text[1:]
    text = rng.choice(("- {}", "- {}", "-{}", "– {}", "— {}", "{}", "“{}”", '"{}"')).format(text)
    return text.replace("'", "’") if rng.random() < 0.5 else text


def sample_leader(texts: TextSampler, length: int, rng: Random) -> str:
    """A row of a table of contents or a menu: a title, a leader and a number."""
    title = texts.sample_word(rng).capitalize()
    while len(title) < length * rng.uniform(0.15, 0.55):
        title += " " + texts.sample_word(rng)
    title = title.upper() if rng.random() < 0.15 else title
    number = rng.choice((str(rng.randint(1, 499)), texts.sample_number(rng)))
    mark = sample_option({".": 80, ". ": 8, "-": 6, "*": 3, "=": 3}, rng)
    count = max(4, round((length - len(title) - len(number)) * (1.8 if mark == "." else 0.8)))
    gap = rng.choice((" ", " ", ""))
    return gap.join((title, (mark * count).strip(), number))


def sample_superscript(texts: TextSampler, rng: Random) -> tuple[str, str]:
    """A text, and the suffix that is raised after it: a unit's power, cents, an ordinal's ending or a footnote."""
    form = sample_option({"unit": 22, "cents": 28, "ordinal": 22, "footnote": 28}, rng)
    number = int(10 ** rng.uniform(0, 3))
    if form == "unit":
        return f"{number}{rng.choice((' ', ' ', ''))}{rng.choice(('m', 'm', 'cm', 'mm', 'km', 'ft'))}", rng.choice("23")
    if form == "cents":
        return f"{rng.choice('$$$€£')}{number}", rng.choice(("99", "99", "00", "95", f"{rng.randrange(100):02}"))
    if form == "ordinal":
        number = rng.randint(1, 40)
        return str(number), "th" if 10 < number < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    word = texts.sample_word(rng)
    return rng.choice((word, word, word.capitalize())), str(
        rng.choice((rng.randint(1, 9), rng.randint(1, 9), rng.randint(1, 30)))
    )
