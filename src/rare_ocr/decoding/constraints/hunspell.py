"""Expanding a Hunspell dictionary into its word forms."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rare_ocr.common.errors import ConstraintError
from rare_ocr.common.file_io import find_files

_MAX_RULE_TESTS = 200_000_000
"""The budget of affix rules tried on a word, whether they apply or not."""
_MAX_FORMS_PER_ENTRY = 3
"""The budget of generated forms, duplicates included, as a multiple of the entry limit."""

_COMMENT = re.compile(r"^[\s#/].*| #.*")
"""The format has no comment syntax. Dictionaries use lines that no word can match."""
_UNDECODABLE_BYTE = re.compile("[\udc80-\udcff]")


class DictionaryFiles(NamedTuple):
    stem_path: Path
    affix_path: Path


class _Form(NamedTuple):
    text: str
    flags: set[str]
    """The stem's flags, or the continuation flags of its last suffix."""
    allows_prefix: bool = True
    has_suffix: bool = False


def find_dictionary(path: Path) -> DictionaryFiles | None:
    """Return the `.dic` and `.aff` pair that `path` belongs to, or None if there is no `.aff` file."""
    if path.suffix.lower() not in (".dic", ".aff"):
        return None
    siblings = find_files(path.parent, (".dic", ".aff"), recursive=False).files
    paths = {sibling.suffix.lower(): sibling for sibling in [*siblings, path] if sibling.stem == path.stem}
    if ".aff" not in paths:
        return None
    return DictionaryFiles(paths.get(".dic", path.with_suffix(".dic")), paths[".aff"])


def expand_dictionary(files: DictionaryFiles, max_entries: int) -> list[str]:
    """Return every distinct form of a stem with up to two suffixes and one prefix. Compounds are not formed.

    Raises:
        ConstraintError: The dictionary is unreadable, or has more than `max_entries` forms. It is never truncated.
    """
    rules, stems = _load_dictionary(files)
    expander = _AffixExpander(rules, files.stem_path)
    forbidden_forms = {stem.stem for stem in stems if rules.FORBIDDENWORD in stem.flags}
    forms = (form for stem in stems for form in expander.generate_forms(stem))
    distinct_forms: dict[str, None] = {}
    for form_count, form in enumerate(forms, 1):
        if form not in forbidden_forms:
            distinct_forms[form] = None
        if len(distinct_forms) > max_entries or form_count > _MAX_FORMS_PER_ENTRY * max_entries:
            raise ConstraintError(
                f"{files.stem_path}: its affixes expand it over the limit of {max_entries:,} entries; "
                "use a list of the words that you need"
            )
    if undecodable_form := next(filter(_UNDECODABLE_BYTE.search, distinct_forms), None):
        raise ConstraintError(
            f"{files.stem_path}: {undecodable_form!a} is not valid {rules.SET}, the encoding of the .aff file's SET"
        )
    return _convert_output(list(distinct_forms), rules.OCONV.pairs if rules.OCONV else ())


def _load_dictionary(files: DictionaryFiles) -> tuple[Any, list[Any]]:
    """Return the affix rules and the stems."""
    from spylls.hunspell import readers
    from spylls.hunspell.readers.file_reader import BaseReader

    try:
        rules, context = readers.read_aff(readers.FileReader(str(files.affix_path)))
        # Some dictionaries have flags that are single bytes outside their encoding.
        text = files.stem_path.read_text(context.encoding, "surrogateescape").removeprefix("\ufeff")
        lines = filter(None, (_COMMENT.sub("", line) for line in text.split("\n")))
        stems = readers.read_dic(BaseReader(io.StringIO("\n".join(lines))), aff=rules, context=context).words
    except Exception as error:  # spylls has no error type of its own
        raise ConstraintError(f"{files.stem_path} is not a readable Hunspell dictionary: {error}") from error
    return rules, stems


def _convert_output(forms: list[str], pairs: Sequence[tuple[str, str]]) -> list[str]:
    """Apply `OCONV`, longest pattern first. An underscore anchors a pattern, and is a space in a replacement.

    spylls's `ConvTable` tries every pattern at every character, which is too slow for a whole dictionary.
    """
    pairs = sorted((pair for pair in pairs if pair[0].strip("_")), key=lambda pair: -len(pair[0].strip("_")))
    if not pairs:
        return forms
    groups = []
    for source, _ in pairs:
        start_anchor = "^" if source.startswith("_") else ""
        end_anchor = "$" if source.endswith("_") else ""
        groups.append(f"({start_anchor}{re.escape(source.strip('_').replace('_', ' '))}{end_anchor})")
    pattern = re.compile("|".join(groups))

    def get_replacement(match: re.Match[str]) -> str:
        return pairs[(match.lastindex or 1) - 1][1].replace("_", " ")

    return [pattern.sub(get_replacement, form) for form in forms]


class _AffixExpander:
    """Applies affix rules to stems, within `_MAX_RULE_TESTS`."""

    def __init__(self, rules: Any, path: Path) -> None:
        self._rules = rules
        self._path = path
        self._test_count = 0

    def generate_forms(self, stem: Any) -> Iterator[str]:
        rules = self._rules
        excluded_flags = {rules.FORBIDDENWORD, rules.ONLYINCOMPOUND}
        if not excluded_flags.isdisjoint(stem.flags):
            return
        for form in self._generate_suffixed_forms(_Form(stem.stem, stem.flags)):
            if not excluded_flags.isdisjoint(form.flags):
                continue
            if rules.NEEDAFFIX not in form.flags and rules.CIRCUMFIX not in form.flags:
                yield form.text
            if form.allows_prefix:
                yield from self._apply_prefixes(form, stem.flags | form.flags)

    def _generate_suffixed_forms(self, stem: _Form) -> Iterator[_Form]:
        yield stem
        for form in self._apply_suffixes(stem):
            yield form
            yield from self._apply_suffixes(form)

    def _select_rules(self, table: dict[str, list[Any]], flags: set[str]) -> list[Any]:
        selected_rules = [rule for flag in sorted(flags) for rule in table.get(flag, ())]
        self._test_count += len(flags) + len(selected_rules)
        if self._test_count > _MAX_RULE_TESTS:
            raise ConstraintError(f"{self._path}: expanding it is over the limit of {_MAX_RULE_TESTS:,} affix tests")
        return selected_rules

    def _apply_suffixes(self, form: _Form) -> Iterator[_Form]:
        for suffix in self._select_rules(self._rules.SFX, form.flags):
            if form.text.endswith(suffix.strip) and suffix.cond_regexp.search(form.text):
                text = form.text.removesuffix(suffix.strip) + suffix.add
                yield _Form(text, suffix.flags, allows_prefix=suffix.crossproduct, has_suffix=True)

    def _apply_prefixes(self, form: _Form, flags: set[str]) -> Iterator[str]:
        for prefix in self._select_rules(self._rules.PFX, flags):
            is_match = form.text.startswith(prefix.strip) and prefix.cond_regexp.search(form.text)
            if is_match and self._can_combine(prefix, form):
                yield prefix.add + form.text.removeprefix(prefix.strip)

    def _can_combine(self, prefix: Any, form: _Form) -> bool:
        rules = self._rules
        if rules.ONLYINCOMPOUND in prefix.flags:
            return False
        if form.has_suffix:
            return prefix.crossproduct and (rules.CIRCUMFIX in prefix.flags) == (rules.CIRCUMFIX in form.flags)
        return rules.NEEDAFFIX not in prefix.flags and rules.CIRCUMFIX not in prefix.flags
