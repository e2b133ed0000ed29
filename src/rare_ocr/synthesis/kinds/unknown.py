"""Text with glyphs outside the charset, each labeled as the unknown class."""

from dataclasses import replace
from random import Random

from rare_ocr.model.charset import TYPOGRAPHIC_TO_ASCII, UNKNOWN_CHARACTER, UNREADABLE_LABEL
from rare_ocr.synthesis import unknown_glyphs
from rare_ocr.synthesis.document_texts import sample_prose
from rare_ocr.synthesis.kinds.context import Context
from rare_ocr.synthesis.kinds.documents import render_print_or_sign, render_raised
from rare_ocr.synthesis.sample import Sample
from rare_ocr.synthesis.sampling import sample_option
from rare_ocr.synthesis.word_lists import apply_case, insert_letter, sample_phrase

_RARE_LOWERCASE = [letter for letter in unknown_glyphs.LATIN_LETTERS if letter.islower()]


def _sample_script_text(length: int, rng: Random) -> str:
    """Letters of another script, often with a number or a Latin abbreviation among them."""
    script = rng.choice(unknown_glyphs.SCRIPTS)
    parts = ["".join(rng.choices(script, k=rng.randint(1, 4))) for _ in range(rng.randint(1, 2) + length // 10)]
    if rng.random() < 0.6:
        insert = (
            str(rng.randint(1, 10 ** rng.randint(1, 4))) if rng.random() < 0.8 else rng.choice(("A", "TV", "ATM", "km"))
        )
        parts.insert(rng.randint(0, len(parts)), insert)
    return rng.choice(("", "", " ")).join(parts)


def _sample_latin_text(context: Context, length: int) -> str:
    """Vietnamese, or other words with one letter from outside the charset."""
    rng = context.rng
    if rng.random() < 0.5:
        return apply_case(sample_phrase("vi", length + 2, rng), rng)
    word = insert_letter(context.texts.sample_word(rng), rng.choice(_RARE_LOWERCASE), rng)
    return apply_case(sample_phrase("en", length, rng, word), rng)


def _sample_symbol_text(context: Context, length: int) -> str:
    rng = context.rng
    number = rng.choice((str(rng.randint(1, 999)), f"{rng.uniform(0, 99):.1f}"))
    gap = rng.choice(("", "", " "))
    form = sample_option({"suffix": 45, "prefix": 30, "symbol": 25}, rng)
    if form == "suffix":
        text = number + gap + rng.choice(unknown_glyphs.NUMBER_SUFFIXES)
    elif form == "prefix":
        text = rng.choice(unknown_glyphs.NUMBER_PREFIXES) + gap + number
    else:
        text = gap.join(rng.sample([rng.choice(unknown_glyphs.SYMBOLS), context.texts.sample_token(rng)], 2))
    return f"{sample_prose(context.texts, length - len(text), rng)} {text}" if length > len(text) + 5 else text


def _render_power(context: Context) -> Sample | None:
    """A number's exponent is unknown, so that 10⁴ is never a confident 104."""
    exponent = context.rng.choice(("-{}", "{}")).format(
        context.rng.randint(4, 9) if context.rng.random() < 0.7 else context.rng.randint(10, 49)
    )
    return render_raised(
        context, context.rng.choice(("10", "10", "10", "2")), exponent, UNKNOWN_CHARACTER * len(exponent)
    )


def render_unknown_glyphs(context: Context) -> Sample | None:
    """For a charset without the unknown class, only other scripts are rendered, and are labeled unreadable."""
    rng, classes = context.rng, context.charset.class_ids
    length = context.sample_length()
    has_class = UNKNOWN_CHARACTER in classes
    sources = ("script", "cyrillic_or_greek", "latin", "symbol", "power")
    (source,) = rng.choices(sources, (20, 10, 48, 19, 3)) if has_class else ("script",)
    if source == "power":
        return _render_power(context)
    if source == "script":
        text = _sample_script_text(length, rng)
    elif source == "cyrillic_or_greek":
        text = apply_case(sample_phrase(rng.choice(("ru", "ru", "el")), length, rng), rng)
    else:
        text = _sample_latin_text(context, length) if source == "latin" else _sample_symbol_text(context, length)
    if not (sample := render_print_or_sign(context, text, 0.3)):
        return None
    transliterated = (
        c if c in classes else c.translate(unknown_glyphs.LATIN_HOMOGLYPHS | TYPOGRAPHIC_TO_ASCII) for c in text
    )
    label = "".join(c if c in classes else UNKNOWN_CHARACTER for c in transliterated)
    if UNKNOWN_CHARACTER not in label:
        return None
    return replace(sample, text=label) if has_class else Sample(sample.pixels, UNREADABLE_LABEL)
