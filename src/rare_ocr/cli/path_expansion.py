"""Expansion of wildcards, `~` and variables in path arguments, which Windows shells leave to the program."""

import glob
import os
from collections.abc import Sequence

import click


class PathExpandingGroup(click.Group):
    """Expands only paths. Click's own expansion would also replace a `--pattern` with matching file names."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if os.name == "nt" and command is not None:
            arguments = expand_path_arguments(command, arguments)
        return name, command, arguments


def expand_path_arguments(command: click.Command, arguments: Sequence[str]) -> list[str]:
    """Expand the positional arguments, which are all paths, and the values of path options."""
    text_options = {name for parameter in command.params if _is_text_option(parameter) for name in parameter.opts}
    expanded: list[str] = []
    is_text_value = False
    for argument in arguments:
        if is_text_value or argument.startswith("-") or os.path.lexists(argument):
            expanded.append(argument)
        else:
            pattern = os.path.expandvars(os.path.expanduser(argument))
            expanded += sorted(glob.glob(pattern, recursive=True)) or [pattern]
        is_text_value = not is_text_value and argument in text_options
    return expanded


def _is_text_option(parameter: click.Parameter) -> bool:
    is_path = isinstance(parameter.type, click.Path) or parameter.type.name == "Path"  # the latter is `type=Path`
    return isinstance(parameter, click.Option) and not parameter.is_flag and not is_path
