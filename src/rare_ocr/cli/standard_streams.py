"""The standard streams of the `rare` process, any of which may be closed or full."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rare_ocr.cli.shared import escape_control_characters

INTERRUPT_EXIT_STATUS = 130


class StderrHandler(logging.Handler):
    """Writes to the current `sys.stderr`, which a progress bar replaces while it is displayed."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a failed message must not abort the results
            print(escape_control_characters(record.getMessage()), file=sys.stderr, flush=True)


def configure_output_streams() -> None:
    """Make standard output UTF-8, and replace a closed output stream with the null device."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115 (open until exit)
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]


def flush_or_discard_output() -> None:
    """Drop the output that cannot be written, so that the interpreter does not fail on it again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def exit_on_interrupt() -> Iterator[None]:
    """On Ctrl-C, flush the results and exit at once. A normal exit would join the threads that are still reading."""
    try:
        yield
    except KeyboardInterrupt:
        flush_or_discard_output()
        os._exit(INTERRUPT_EXIT_STATUS)
