import json

import pytest
from click.testing import CliRunner

from rare_ocr.cli import command_group
from rare_ocr.model import archive
from tests.helpers.models import write_edited_model


@pytest.mark.parametrize("version", [1, 2])
def test_info_prints_format_version_of_file(tmp_path, monkeypatch, version):
    monkeypatch.setattr(archive, "FORMAT_VERSION", 2)
    path = write_edited_model(tmp_path / "my.rare", lambda header: header.update(version=version))
    result = CliRunner().invoke(command_group, ["info", str(path), "--format", "json"])
    assert json.loads(result.stdout)["format"] == version
