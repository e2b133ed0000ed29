"""`rare serve`."""

from typing import Any

import click

from rare_ocr.cli import shared
from rare_ocr.imaging.limits import MAX_PIXELS
from rare_ocr.inference.reader import Reader
from rare_ocr.server import DEFAULT_MAX_MEGAPIXELS


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, metavar="N", help="0 selects a free port.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="By default, only this machine can connect.")
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="Accept this host name in Host and Origin headers, as behind a reverse proxy. Repeatable.",
)
@click.option(
    "--max-megapixels",
    type=click.IntRange(1, MAX_PIXELS // 10**6),
    default=DEFAULT_MAX_MEGAPIXELS,
    metavar="N",
    help="Reject larger images. The server's memory use grows with this limit.",
)
@shared.reader_options
def serve_command(
    port: int, host: str, allowed_hosts: tuple[str, ...], max_megapixels: int, **reader_arguments: Any
) -> None:
    """Serve the HTTP API and its web UI."""
    with shared.require_extra("serve"):
        from rare_ocr.server.app import run_server

    reader = Reader(**reader_arguments)
    run_server(reader, host=host, port=port, max_megapixels=max_megapixels, allowed_hosts=allowed_hosts)
