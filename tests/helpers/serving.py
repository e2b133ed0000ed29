"""Starting the server, and building requests for it."""

import re
import subprocess
import sys
from contextlib import contextmanager

MULTIPART_HEADERS = {"Content-Type": "multipart/form-data; boundary=b"}


@contextmanager
def start_server(*arguments):
    """Yield the process of `rare serve` and its port, which must be on loopback."""
    command = [sys.executable, "-m", "rare_ocr", "serve", "--port", "0", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            matches = (re.search(r"http://127\.0\.0\.1:(\d+)", line) for line in process.stderr)
            yield process, int(next(filter(None, matches))[1])
        finally:
            process.kill()


def post_form(client, images, route="/read", **fields):
    files = [("image", (f"{index}.png", image)) for index, image in enumerate(images)]
    return client.post(route, files=files, data=fields)


def encode_multipart_body(images):
    part_header = b'--b\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'
    return b"".join(part_header + image + b"\r\n" for image in images) + b"--b--\r\n"
