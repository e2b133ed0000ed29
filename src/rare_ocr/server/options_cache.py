"""Decoding options from a form. They are cached, because clients tend to repeat a lexicon or a pattern."""

from collections import OrderedDict
from functools import partial

from fastapi import HTTPException

from rare_ocr.decoding.constraints.lexicon import Lexicon
from rare_ocr.decoding.constraints.word_lists import parse_entries
from rare_ocr.decoding.options import DecodingOptions, build_decoding_options
from rare_ocr.model.charset import Charset
from rare_ocr.server.batcher import RequestBatcher
from rare_ocr.server.cost_estimation import estimate_constraint_work
from rare_ocr.server.forms import LexiconSource, OptionsForm

MAX_LEXICON_ENTRIES = 100_000
_CACHE_SIZE = 8


class OptionsCache:
    """An LRU cache on the event loop: unlike `functools.lru_cache`, only a miss has to wait for a worker thread."""

    def __init__(self, charset: Charset, batcher: RequestBatcher) -> None:
        self._charset = charset
        self._batcher = batcher
        self._entries = OrderedDict[tuple[object, ...], DecodingOptions]()

    async def get_options(self, client: str, form: OptionsForm) -> DecodingOptions:
        if not form.is_constrained:
            return self._build_options(form)
        key = (form.lexicon_sources, form.pattern, form.allow, form.top, form.beam, form.min_confidence)
        options = self._entries.get(key)
        if options is None:
            work = estimate_constraint_work(form)
            options = await self._batcher.run_call(client, partial(self._build_options, form), work)
            self._entries[key] = options
        self._entries.move_to_end(key)
        if len(self._entries) > _CACHE_SIZE:
            self._entries.popitem(last=False)
        return options

    def _build_options(self, form: OptionsForm) -> DecodingOptions:
        lexicon = _build_lexicon(form.lexicon_sources) if form.lexicon_sources else None
        return build_decoding_options(
            self._charset,
            lexicon=lexicon,
            pattern=form.pattern,
            allow=form.allow,
            top=form.top,
            beam=form.beam,
            min_confidence=form.min_confidence,
        )


def _build_lexicon(sources: tuple[LexiconSource, ...]) -> Lexicon:
    entries = [entry for source in sources for entry in parse_entries(source.text, source.filename or "lexicon")]
    if len(entries) > MAX_LEXICON_ENTRIES:
        raise HTTPException(413, f"the lexicon exceeds the limit of {MAX_LEXICON_ENTRIES:,} entries")
    return Lexicon(entries)
