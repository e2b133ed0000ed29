"""Words by language, and words chosen by a rare letter."""

from functools import cache
from random import Random

from wordfreq import top_n_list

from rare_ocr.model.charset import EUROPEAN_CHARACTERS, get_base_letter
from rare_ocr.synthesis.sampling import sample_option

_LANGUAGES = [
    "pl",
    "cs",
    "sk",
    "sl",
    "sh",
    "hu",
    "ro",
    "lt",
    "lv",
    "tr",
    "sv",
    "da",
    "nb",
    "is",
    "fi",
    "de",
    "fr",
    "es",
    "pt",
    "it",
]
_WORD_COUNT = 12_000
_MIN_MATCH_COUNT = 15
"""A language uses a letter if this many of its words have it. Fewer are loanwords."""

_SLOW_LETTERS = "łłłłøøøıııåďťľđąęğşșțőűůí"
"""Repeated in the sampling pool: they differ little from another letter, and are learned last."""
_RARE_LETTERS = [c for c in EUROPEAN_CHARACTERS if c.islower() and not c.isascii() and c != "µ"] + list(_SLOW_LETTERS)
_LANGUAGE_DEPENDENT = "ðđşș"
"""Only the word tells Ð from Đ, and in many faces ş from ș."""


@cache
def load_words(language: str, count: int = _WORD_COUNT) -> list[str]:
    """Those of wordfreq's `count` most frequent words that consist of letters and apostrophes."""
    return [word for word in top_n_list(language, count) if word.replace("'", "").isalpha()]


@cache
def _find_words(letter: str) -> list[tuple[str, list[str]]]:
    """Each language that uses the letter, with its words that have it."""
    matches = ((language, [word for word in load_words(language) if letter in word]) for language in _LANGUAGES)
    return [(language, words) for language, words in matches if len(words) >= _MIN_MATCH_COUNT]


def insert_letter(word: str, letter: str, rng: Random) -> str:
    """The word with `letter` in place of one occurrence of its base letter, or else at a random index."""
    indices = [index for index, character in enumerate(word) if character == get_base_letter(letter)]
    index = rng.choice(indices) if indices else rng.randrange(len(word))
    return word[:index] + letter + word[index + 1 :]


def sample_phrase(language: str, length: int, rng: Random, first_word: str = "") -> list[str]:
    """Words of the language, of about `length` characters in all."""
    vocabulary = load_words(language)
    words = [first_word or rng.choice(vocabulary)]
    while len(" ".join(words)) < length - 4:
        words.append(vocabulary[int(len(vocabulary) * rng.random() ** 2)])
    rng.shuffle(words)
    return words


def apply_case(words: list[str], rng: Random, language: str = "") -> str:
    """The words as one text: in capitals, capitalized, or in lowercase."""

    def convert_to_uppercase(text: str) -> str:
        return (text.replace("i", "İ") if language == "tr" else text).upper()

    text = " ".join(words)
    case = sample_option({"upper": 30, "title": 25, "sentence": 25, "lower": 20}, rng)
    if case == "upper":
        return convert_to_uppercase(text)
    if case == "title":
        return " ".join(convert_to_uppercase(word[0]) + word[1:] for word in words)
    return convert_to_uppercase(text[0]) + text[1:] if case == "sentence" else text


def sample_rare_letter_text(length: int, rng: Random) -> str:
    """Words with a letter that is chosen evenly. At its natural frequency, each is too rare to be learned."""
    letter = rng.choice(_RARE_LETTERS)
    matches = _find_words(letter)
    if matches and (letter in _LANGUAGE_DEPENDENT or rng.random() < 0.85):
        language, words = rng.choice(matches)
        word = rng.choice(words)
    else:  # so that the glyph decides, and for Maltese and Estonian, which wordfreq lacks
        language = rng.choice(_LANGUAGES)
        word = insert_letter(rng.choice(load_words(language)), letter, rng)
    return apply_case(sample_phrase(language, length, rng, word), rng, language)
