from pathlib import Path

import matplotlib
import pytest

from rare_ocr.synthesis.generator import Generator


@pytest.fixture(scope="session")
def generator(font_file):
    """With a font that has ASCII alone."""
    return Generator([font_file])


@pytest.fixture(scope="session")
def unicode_font_file():
    """DejaVu Sans, which has every character of the European charset, and other scripts."""
    return Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf"


@pytest.fixture(scope="session")
def unicode_generator(unicode_font_file):
    return Generator([unicode_font_file])
