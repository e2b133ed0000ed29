"""Where the generator's fonts and background photos are."""

import os
from collections.abc import Sequence
from pathlib import Path

from rare_ocr.common.file_io import find_files, get_cache_directory


def get_assets_directory() -> Path:
    """The output directory of scripts/install-assets.sh."""
    return Path(os.environ.get("RARE_ASSETS") or get_cache_directory() / "assets")


def find_assets(sources: Sequence[Path], suffixes: Sequence[str]) -> list[Path]:
    """The files among `sources`, and below its directories, that have one of the lowercase `suffixes`."""
    return sorted(path for source in sources if source.exists() for path in find_files(source, suffixes).files)
