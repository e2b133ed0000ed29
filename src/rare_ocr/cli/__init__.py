"""The `rare` command."""

import gc
import logging
import sys
import warnings

import click
import cv2
from PIL.Image import DecompressionBombWarning

import rare_ocr
from rare_ocr.cli import evaluate, explain, export, finetune, info, read, serve, synth, train
from rare_ocr.cli.path_expansion import PathExpandingGroup
from rare_ocr.cli.standard_streams import StderrHandler, configure_output_streams, flush_or_discard_output

_PRINTING_COMMANDS = ("read", "evaluate", "info")


@click.group(
    cls=PathExpandingGroup,
    commands=[
        read.read_command,
        explain.explain_command,
        evaluate.evaluate_command,
        finetune.finetune_command,
        train.train_command,
        synth.synth_command,
        info.info_command,
        export.export_command,
        serve.serve_command,
    ],
    context_settings={"show_default": True},
)
@click.version_option(rare_ocr.__version__, message="rare-ocr %(version)s")
@click.pass_context
def command_group(context: click.Context) -> None:
    """Read curved and slanted text from crops, offline."""
    if sys.__stdout__ is None and context.invoked_subcommand in _PRINTING_COMMANDS:
        raise rare_ocr.RareError("standard output is closed")


def main() -> None:
    """Exit with 0 on success, 1 if an input failed, and 2 for a usage error."""
    configure_output_streams()
    logger = logging.getLogger("rare_ocr")
    logger.addHandler(StderrHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    warnings.simplefilter("ignore", DecompressionBombWarning)  # the reader has its own, higher limit
    cv2.setNumThreads(0)
    gc.freeze()  # traversing the imported modules in every collection takes 5% of a short run
    try:
        command_group(prog_name="rare", windows_expand_args=False)
    except rare_ocr.RareError as error:
        logger.error("rare: %s", error)
        sys.exit(2)
    except OSError as error:
        flush_or_discard_output()
        location = f"{error.filename}: " if error.filename else ""
        logger.error("rare: %s%s", location, error.strerror or error)
        sys.exit(2)
