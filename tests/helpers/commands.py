"""The repository's root, and the `rare` command in a subprocess."""

import subprocess
import sys
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[2]


def run_cli(*arguments, **options):
    """Run the command as a user would."""
    command = [sys.executable, "-m", "rare_ocr", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, **{"encoding": "utf-8", "timeout": 240} | options)
