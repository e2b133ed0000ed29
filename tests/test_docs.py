"""The docs' Python examples run, and the generated references match the source."""

import re
import runpy
import shutil
import subprocess
import sys

import pytest

from rare_ocr.model.archive import DEFAULT_MODEL_PATH
from tests.helpers.commands import REPOSITORY_ROOT, run_cli

PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)
IMAGE_FILENAME = re.compile(r'"([\w-]+\.(?:jpg|png))"')
PAGES = [REPOSITORY_ROOT / "README.md", *sorted((REPOSITORY_ROOT / "docs").glob("*.md"))]
EXAMPLES = {page.name: source for page in PAGES if (source := "\n".join(PYTHON_BLOCK.findall(page.read_text("utf-8"))))}


def create_input_files(source, directory):
    """Create the files that an example names as if the user had them."""
    for name in ("examples", "docs/images"):
        shutil.copytree(REPOSITORY_ROOT / name, directory / name)
    for filename in IMAGE_FILENAME.findall(source):
        shutil.copy(directory / "examples/arch.jpg", directory / filename)
    for filename in re.findall(r'"([\w-]+\.rare)"', source):
        shutil.copy(DEFAULT_MODEL_PATH, directory / filename)
    if '"rare.onnx"' in source:
        run_cli("export", "-o", directory / "rare.onnx", check=True)


@pytest.mark.parametrize("page_name", EXAMPLES)
def test_docs_examples_run(page_name, tmp_path, monkeypatch):
    """A page's blocks run in order, as one script."""
    create_input_files(EXAMPLES[page_name], tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(compile(EXAMPLES[page_name], page_name, "exec"), {"__name__": "__main__"})


def test_docs_examples_are_found():
    assert {"README.md", "reading.md", "constraints.md", "deploying.md"} <= EXAMPLES.keys()


def test_docs_references_are_current():
    script = runpy.run_path(str(REPOSITORY_ROOT / "scripts/generate_reference.py"))
    for path, content in script["render_pages"]().items():
        assert path.read_text("utf-8") == content, f"{path.name} is outdated: run scripts/generate_reference.py"


def test_docs_tables_match_the_results_file():
    command = [sys.executable, REPOSITORY_ROOT / "benchmarks/update_docs.py", "--check"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")
