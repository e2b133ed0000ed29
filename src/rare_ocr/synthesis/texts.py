"""The texts of signs: words, names, numbers, codes and lines."""

import itertools
import string
from collections.abc import Sequence
from random import Random

from rare_ocr.model.charset import DEFAULT_CHARACTERS, EUROPEAN_CHARACTERS, UNKNOWN_CHARACTER
from rare_ocr.synthesis.sampling import sample_option
from rare_ocr.synthesis.word_lists import load_words

_LANGUAGES = {"en": (90_000, 0.88), **dict.fromkeys(("fr", "de", "es", "pt", "it"), (20_000, 0.024))}
"""How many of each language's words are used, and its fraction of the samples."""

_NUMBER_TEMPLATES = (
    *("#.##", "##.##", "###.##", "0.##", "#.#0", "##.00", "##.#", "-#.##", "-0.##", "+##", "#,###", "##,###.##"),
    *("#,##", "#.###,##", "#,###,###", "¤#", "¤##", "¤###", "¤#.##", "¤##.99", "##¤", "#,##¤", "##%", "#%", "##°"),
    *("-#°C", "##°F", "19##", "20##", "201#", "202#", "##/##/20##", "##.##.##", "20##-0#-##", "0#-1#-20##", "#/#"),
    *("##:##", "1#:##:##", "#:#0pm", "#am", "###-####", "(###)", "0#-#######", "1-800-###-####", "##th", "No.##"),
    *("##kg", "###ml", "###g", "#x", "##mm", "@@@-####", "@@##@@@", "@@-###-@@", "#@@@###", "@##", "@#", "##@"),
    *("@@####", "@@@###", "(######-@)", "@@#:##", "-@@#", "@#-@##", "####-@@-##-#######", "@.@.", "@.@.@.", "@&@"),
    *("#### ####", "@@@ ####", "@@## @@@", "@ @@ ###", "# @", "¤ #.##"),
)
"""# stands for a digit, @ for a capital, and ¤ for a currency sign."""

_LOOKALIKES = "O0" * 10 + "I1I1B8S5Z2G6DQ"
"""In a code, only shape tells these apart, and the model learns that only from many of them side by side."""

_RARE_LETTERS = frozenset(EUROPEAN_CHARACTERS).difference(DEFAULT_CHARACTERS)
"""Left out of random codes: their accents do not survive a scene's degradations."""

_LONE_CHARACTERS = string.ascii_letters + string.ascii_uppercase + string.digits * 3 + "&&$€£?@#%" + "1" * 40
"""Stretched to the full width, a lone 1 is easily taken for a 7, an l or an I."""

_TOKEN_WEIGHTS = {"number": 85, "code": 95, "character": 35, "address": 12, "name": 68, "compound": 20, "word": 685}
_PUNCTUATION_WEIGHTS = {"suffix": 70, "brackets": 15, "prefix": 12, "none": 903}
_UPPERCASE_QUANTILE = 0.52
_CAPITALIZED_QUANTILE = 0.8

_PREFIXES = "(\"#@'-=+*<$&"
_SUFFIXES = (*".,.,.,::!!?;-*", "'s", "'s", "'s", "...", "s", ")", '"')
_BRACKETS = ("()", "()", '""', "''", "[]", "<>", "{}", "**", "--", "¿?", "¡!")
_SEPARATORS = ("-", "-", "&", "/", ":", "=", "+", "|", "@", "x", "*", "#")


def fill_template(template: str, rng: Random, capitals: str = string.ascii_uppercase) -> str:
    """Replace each # by a digit, each @ by one of `capitals`, and each ¤ by a currency sign."""
    choices = {"#": string.digits, "@": capitals, "¤": "$$$$€€€£¥₹"}
    return "".join(rng.choice(choices.get(symbol, symbol)) for symbol in template)


class TextSampler:
    """Samples texts in the given characters. `phrases` are mixed in as they are."""

    def __init__(self, characters: str, phrases: Sequence[str] = ()) -> None:
        self._characters = "".join(
            c for c in characters if c not in (" ", UNKNOWN_CHARACTER) and c not in _RARE_LETTERS
        )
        self._phrases = phrases
        self._words: list[str] = []
        weights: list[float] = []
        for language, (count, fraction) in _LANGUAGES.items():
            words = load_words(language, count)
            # Flatter than real frequencies: the model should know words, but read letters.
            flattened = [(rank + 30) ** -0.72 for rank in range(len(words))]
            total = sum(flattened)
            self._words += words
            weights += [fraction * weight / total for weight in flattened]
        self._cumulative_weights = list(itertools.accumulate(weights))

    def sample_word(self, rng: Random) -> str:
        return rng.choices(self._words, cum_weights=self._cumulative_weights)[0]

    def sample_common_word(self, rng: Random) -> str:
        """An English word, by about its real frequency."""
        return self._words[int(5000 ** rng.random()) - 1]

    def sample_number(self, rng: Random) -> str:
        if rng.random() < 0.3:
            return "".join(rng.choices(string.digits, k=rng.choice((1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 10, 13))))
        return fill_template(rng.choice(_NUMBER_TEMPLATES), rng)

    def sample_serial(self, rng: Random) -> str:
        """Capitals and digits, many of them look-alikes."""
        plain = string.ascii_uppercase + string.digits
        return "".join(rng.choice(_LOOKALIKES if rng.random() < 0.35 else plain) for _ in range(rng.randint(3, 12)))

    def _sample_code(self, rng: Random) -> str:
        if rng.random() < 0.25:
            return self.sample_serial(rng)
        capitals = string.ascii_uppercase
        digits = string.digits
        alphabets = (capitals, capitals + digits * 2, capitals + digits * 2 + "--/", string.ascii_lowercase)
        alphabet = rng.choice((*alphabets, *[capitals + digits] * 2, string.ascii_letters + digits, self._characters))
        code = rng.choices(alphabet, k=rng.randint(2, 11))
        if rng.random() < 0.25:
            code[rng.randrange(len(code))] = rng.choice("0000" + digits + alphabet[:26]) * rng.randint(2, 8)
            code = code[: rng.randint(1, 8)]
        return "".join(code)

    def _sample_address(self, rng: Random) -> str:
        name = self.sample_word(rng) + (self.sample_word(rng) if rng.random() < 0.4 else "")
        start = rng.choice(("www.", "www.", "www.", "", "", "http://", "https://www.", self.sample_word(rng) + "@"))
        return start + name + rng.choice((".com", ".com", ".com", ".org", ".net", ".co.uk", ".de", ".in", ".fr"))

    def _sample_cased_word(self, form: str, case_quantile: float, rng: Random) -> str:
        word = self.sample_word(rng)
        if form == "name":  # made up, but pronounceable
            other = self.sample_word(rng)
            word = word[: rng.randint(2, 5)] + other[rng.randrange(len(other)) :]
        elif form == "compound":
            word += rng.choice(("", "", "", "-", "-", "/", "&", ".", "_")) + self.sample_word(rng).capitalize()
        is_uppercase = case_quantile < _UPPERCASE_QUANTILE
        if case_quantile < _CAPITALIZED_QUANTILE:
            word = word.upper() if is_uppercase else word[0].upper() + word[1:]
        punctuation = sample_option(_PUNCTUATION_WEIGHTS, rng)
        if punctuation == "suffix":
            suffix = rng.choice(_SUFFIXES)
            return word + (suffix.upper() if is_uppercase else suffix)
        if punctuation == "brackets":
            return word.join(rng.choice(_BRACKETS))
        return rng.choice(_PREFIXES) + word if punctuation == "prefix" else word

    def sample_token(self, rng: Random, case_quantile: float | None = None) -> str:
        """A word, a number or a code. `case_quantile` runs from uppercase, at 0, to lowercase, at 1."""
        form = sample_option(_TOKEN_WEIGHTS, rng)
        if case_quantile is None:
            case_quantile = rng.random()
        if form == "number":
            return self.sample_number(rng)
        if form == "code":
            return self._sample_code(rng)
        if form == "character":
            return rng.choice(_LONE_CHARACTERS)
        if form == "address":
            address = self._sample_address(rng)
            return address.upper() if case_quantile < 0.2 else address
        return self._sample_cased_word(form, case_quantile, rng)

    def sample_line(self, rng: Random, length: int) -> str:
        """Several tokens, of about `length` characters in all."""
        case_quantile = rng.random() ** 0.8
        number_probability = rng.choice((0.0, 0.0, 0.1, 0.3, 0.3, 0.9))
        phrase_probability = 0.6 if self._phrases and rng.random() < 0.25 else 0.0
        text = ""
        while len(text) < length - 2 or not text:
            if rng.random() < phrase_probability:
                token = rng.choice(self._phrases)
            elif text and rng.random() < 0.07:
                token = rng.choice(_SEPARATORS)
            elif rng.random() < number_probability:
                token = self.sample_number(rng)
            else:
                token = self.sample_token(rng, case_quantile if rng.random() < 0.85 else None)
            text += token + " "
        return text[: length + length // 5 + 2].strip()
