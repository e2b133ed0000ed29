"""`rare serve` under load, on loopback: python benchmarks/server_load.py DATA    (Linux; run it on an idle machine)"""

import asyncio
import json
import re
import subprocess
import time
from collections import Counter
from pathlib import Path
from random import Random

from shared import RARE_COMMAND, Table, list_test_paths, measure_seconds, read_megabytes, run_parts

from rare_ocr import Reader

CLIENT_COUNT = 32
DURATION_SECONDS = 60
MEMORY_INTERVAL_SECONDS = 15
INVALID_FRACTION = 0.1


def build_request(content, port):
    body = b'--b\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n' + content + b"\r\n--b--\r\n"
    head = f"POST /read HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nContent-Type: multipart/form-data; boundary=b\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


async def run_client(port, cases, outcomes, rng):
    """A raw client, since an HTTP library would take more of the shared cores than the server."""
    deadline = time.monotonic() + DURATION_SECONDS
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    while time.monotonic() < deadline:
        is_valid = rng.random() >= INVALID_FRACTION
        content, expected_text = rng.choice(cases) if is_valid else (b"not an image", None)
        writer.write(build_request(content, port))
        head = await reader.readuntil(b"\r\n\r\n")
        record = json.loads(await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1])))
        if (int(head[9:12]), record.get("text")) != (200 if is_valid else 422, expected_text):
            outcomes["wrong"] += 1
        else:
            outcomes["valid" if is_valid else "invalid"] += 1
    writer.close()


async def sample_memory(process_id):
    megabytes = []
    for _ in range(DURATION_SECONDS // MEMORY_INTERVAL_SECONDS):
        await asyncio.sleep(MEMORY_INTERVAL_SECONDS)
        megabytes.append(f"{read_megabytes('VmRSS', process_id):.0f}")
    return megabytes


async def run_load(port, process_id, cases, outcomes):
    """Returns the server's memory over time."""
    clients = (run_client(port, cases, outcomes, Random(seed)) for seed in range(CLIENT_COUNT))
    megabytes, *_ = await asyncio.gather(sample_memory(process_id), *clients)
    return megabytes


def measure_server(data_directory):
    files = [Path(path).read_bytes() for path in list_test_paths(data_directory, "iiit5k")]
    reader = Reader()
    cases = [(file, reading.text) for file, reading in zip(files, reader.read_many(files), strict=True)]
    library_rate = len(files) / measure_seconds(lambda: list(reader.read_many(files)))
    outcomes = Counter()
    with subprocess.Popen([*RARE_COMMAND, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(filter(None, (re.search(r"127\.0\.0\.1:(\d+)", line) for line in process.stderr)))[1]
            megabytes = asyncio.run(run_load(int(port), process.pid, cases, outcomes))
        finally:
            process.terminate()
    rate = outcomes["valid"] / DURATION_SECONDS
    rows = [
        ["Valid requests a second", f"{rate:.0f}"],
        ["Fraction of `read_many`'s rate", f"{rate / library_rate:.0%} of {library_rate:.0f}"],
        ["Wrong answers", f"{outcomes['wrong']} of {outcomes.total():,}"],
        [f"Server's MB every {MEMORY_INTERVAL_SECONDS} s", ", ".join(megabytes)],
    ]
    yield Table("server", ["Server", ""], rows)


if __name__ == "__main__":
    run_parts({"server": measure_server}, __doc__)
