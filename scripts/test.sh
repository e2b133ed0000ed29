#!/usr/bin/env bash
# Set up .venv (or the folder that $VENV names), then run ruff, import-linter, mypy and pytest. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=${VENV:-.venv}
[ -d "$venv" ] || "python$(<.python-version)" -m venv "$venv"
source "$venv/bin/activate"
pip install --quiet --editable ".[dev]"
ruff check .
ruff format --check .
lint-imports --no-logo
mypy
pytest "$@"
