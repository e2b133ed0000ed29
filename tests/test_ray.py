import runpy

import pyarrow
import pytest
import ray
from pyarrow import parquet

from tests.helpers.commands import REPOSITORY_ROOT
from tests.helpers.rendering import encode_image, render_text


def test_ray_example_isolates_bad_images_and_never_duplicates_rows(tmp_path, monkeypatch):
    images = [
        {"bytes": content}
        for content in (encode_image(render_text("Harbour")), b"junk", None, encode_image(render_text("42")))
    ]
    parquet.write_table(pyarrow.table({"id": range(4), "image": images}), tmp_path / "crops.parquet")
    # Nothing may leave this machine. Without a cluster file, Ray asks the clouds' metadata services where it runs.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=200 << 20, _node_ip_address="127.0.0.1")
    try:
        read_parquet = runpy.run_path(REPOSITORY_ROOT / "examples/ray_parquet.py")["read_parquet"]
        paths = (str(tmp_path / "crops.parquet"), str(tmp_path / "out"))
        read_parquet(*paths)
        with pytest.raises(ValueError, match="already exists"):
            read_parquet(*paths)
        read_parquet(*paths, overwrite=True)
    finally:
        ray.shutdown()
    rows = parquet.read_table(tmp_path / "out").sort_by("id").to_pylist()
    assert [(row["reading"], row["error"] is None) for row in rows] == [
        ("Harbour", True),
        (None, False),
        (None, False),
        ("42", True),
    ]
