"""Validation of an architecture, and its choice of rectified widths."""

import re
from dataclasses import replace

import pytest

from rare_ocr.model.architecture import Architecture


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fiducial_count": 7}, "fiducials must be even and at least 4, got 7"),
        ({"characters": "aa"}, "characters must be non-empty and unique, got 'aa'"),
        ({"rectified_widths": (128, 96)}, "widths must be non-empty and strictly increasing, got (128, 96)"),
        ({"lstm_hidden_size": 0}, "lstm must be positive, got 0"),
        ({"width_reduction": -1}, "squeeze must be from 0 to 65536, got -1"),
        ({"oversampling": float("nan")}, "oversampling must be positive, got nan"),
    ],
)
def test_architecture_rejects_invalid_value(change, message):
    with pytest.raises(ValueError, match=re.escape(f"network.{message}")):
        replace(Architecture(), **change)


def test_width_reduction_narrows_words_but_not_lines():
    plain = Architecture(rectified_widths=(64, 96, 128, 384, 512), pixels_per_aspect=19.0)
    reduced = replace(plain, width_reduction=16)
    aspects = (1, 4.2, 4.3, 5.8, 20, 22, 200)
    assert [plain.select_rectified_width(aspect) for aspect in aspects] == [64, 96, 96, 128, 384, 512, 512]
    assert [reduced.select_rectified_width(aspect) for aspect in aspects] == [64, 64, 96, 96, 384, 512, 512]
