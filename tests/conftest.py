import pytest

from rare_ocr import Reader
from tests.helpers.rendering import load_font


@pytest.fixture(scope="session")
def reader():
    return Reader()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """No test reads the installed assets or writes to the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("RARE_ASSETS", raising=False)
        yield


@pytest.fixture(scope="session")
def font_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("fonts") / "plain.ttf"
    path.write_bytes(load_font().font_bytes)
    return path
