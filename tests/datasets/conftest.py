import pytest

from tests.helpers.rendering import encode_image, render_text


@pytest.fixture
def write_files(tmp_path):
    """Write files below `tmp_path`, from a map of names to texts. None stands for an image."""
    image = encode_image(render_text("OPEN"))

    def write(files):
        for name, text in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(image if text is None else text.encode())
        return tmp_path

    return write
