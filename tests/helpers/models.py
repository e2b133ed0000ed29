"""The stored model of format 1, and edited copies of it."""

import json
import zipfile

from tests.helpers.commands import REPOSITORY_ROOT

STORED_MODEL = REPOSITORY_ROOT / "tests/stored/format-1.rare"
STORED_CHECKPOINT = STORED_MODEL.with_suffix(".safetensors")
STORED_WORDS = ["cat", "dog", "42", "7up"]
"""What the tiny network in those files has learned."""


def read_model_header(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json"))


def write_edited_model(path, edit_header):
    """Copy the stored model to `path`, after `edit_header` has changed its header in place."""
    header = read_model_header(STORED_MODEL)
    edit_header(header)
    with zipfile.ZipFile(STORED_MODEL) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, json.dumps(header) if name == "model.json" else source.read(name))
    return path
