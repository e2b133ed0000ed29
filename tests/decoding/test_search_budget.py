"""The work of a search, counted as decoder rows times encoder columns."""

from random import Random

import pytest
from PIL import ImageFilter

from rare_ocr import Lexicon
from rare_ocr.decoding import beam_search
from rare_ocr.model.onnx_runtime import OnnxModelRunner
from tests.helpers.rendering import render_text


def sample_lines(count, group_count=12):
    rng = Random(0)
    return [" ".join(f"{rng.randrange(1 << 16):04x}" for _ in range(group_count)) for _ in range(count)]


@pytest.fixture
def measure_work(reader, monkeypatch):
    build_inputs = OnnxModelRunner.build_decoder_inputs
    cell_counts = []

    def count_cells(*arguments):
        cell_counts.append(arguments[-1].size)
        return build_inputs(*arguments)

    def measure_work(image, **options):
        cell_counts.clear()
        assert reader.read(image, **options).text
        return sum(cell_counts)

    monkeypatch.setattr(OnnxModelRunner, "build_decoder_inputs", count_cells)
    return measure_work


def test_default_exact_search_of_an_unlisted_line_costs_about_a_narrow_beam(measure_work):
    unlisted, *entries = sample_lines(101)
    image = render_text(unlisted)
    assert measure_work(image, lexicon=Lexicon(entries)) < 2 * measure_work(image, lexicon=Lexicon(entries), beam=12)


@pytest.mark.parametrize(
    "options",
    [{"top": 100}, {"beam": 10_000, "pattern": ".+"}, {"beam": "exact", "lexicon": Lexicon(sample_lines(2000)[1:])}],
)
def test_wide_search_stays_within_the_work_budget(measure_work, monkeypatch, options):
    monkeypatch.setattr(beam_search, "MAX_SEARCH_WORK", 1 << 17)
    image = render_text(sample_lines(1, 6)[0]).filter(ImageFilter.GaussianBlur(3))
    assert measure_work(image, **options) < 6 * beam_search.MAX_SEARCH_WORK  # two views, and the default searches
