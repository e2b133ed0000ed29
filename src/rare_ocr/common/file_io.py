"""File access: discovery, reading text files, atomic writes and the cache directory."""

import os
import uuid
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TextIO

from rare_ocr.common.errors import RareError


class SkipReason(StrEnum):
    """Why `find_files` skipped a path."""

    HIDDEN = "hidden"
    SUFFIX = "unsupported file type"
    NOT_REGULAR = "not a regular file"
    VISITED = "link to a directory that is already listed"


@dataclass
class FileListing:
    """The result of `find_files`."""

    files: list[Path] = field(default_factory=list)
    """The files of each directory by name, then those of its subdirectories."""
    skipped: dict[Path, SkipReason] = field(default_factory=dict)
    errors: dict[Path, OSError] = field(default_factory=dict)
    """The directories that could not be listed."""


def find_files(path: Path, suffixes: Container[str] | None = None, *, recursive: bool = True) -> FileListing:
    """List the regular, non-hidden files in a directory. If `path` is a file, it is the only candidate.

    Symbolic links are followed, and each directory is listed once. A broken link counts as a file, so that
    opening it reports the error.

    Args:
        path: A directory or a file.
        suffixes: Lowercase suffixes with their dot, such as ".png". None accepts every file.
        recursive: Whether to include subdirectories.
    """
    listing = FileListing()
    if not path.is_dir():
        _add_file(listing, path, suffixes)
        return listing

    def record_error(error: OSError) -> None:
        listing.errors[Path(error.filename)] = error

    root = path.resolve()
    visited = {root}
    for directory, directory_names, file_names in path.walk(on_error=record_error, follow_symlinks=True):
        for name in sorted(file_names):
            if name.startswith("."):
                listing.skipped[directory / name] = SkipReason.HIDDEN
            else:
                _add_file(listing, directory / name, suffixes)
        candidates = sorted(directory_names) if recursive else []
        directory_names.clear()
        for name in candidates:
            subdirectory = directory / name
            if name.startswith("."):
                listing.skipped[subdirectory] = SkipReason.HIDDEN
            elif (target := subdirectory.resolve()) in visited or _is_listed_by_real_path(subdirectory, path, root):
                listing.skipped[subdirectory] = SkipReason.VISITED
            else:
                visited.add(target)
                directory_names.append(name)
    return listing


def _is_listed_by_real_path(subdirectory: Path, path: Path, root: Path) -> bool:
    """Whether `subdirectory` links to a non-hidden directory below `root`, the real location of `path`."""
    target = subdirectory.resolve()
    if not target.is_relative_to(root):
        return False
    real_parts = target.relative_to(root).parts
    return real_parts != subdirectory.relative_to(path).parts and not any(part[0] == "." for part in real_parts)


def _add_file(listing: FileListing, path: Path, suffixes: Container[str] | None) -> None:
    if suffixes is not None and path.suffix.lower() not in suffixes:
        listing.skipped[path] = SkipReason.SUFFIX
    elif not path.is_file() and path.exists():
        listing.skipped[path] = SkipReason.NOT_REGULAR
    else:
        listing.files.append(path)


@contextmanager
def _open_text_file(path: Path, error_type: type[RareError]) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise error_type(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise error_type(f"{path} is not UTF-8 text; save it as UTF-8") from error


def read_text(path: Path, error_type: type[RareError]) -> str:
    """Read a UTF-8 file. I/O and decoding errors are raised as `error_type`."""
    with _open_text_file(path, error_type) as file:
        return file.read()


def read_lines(path: Path, error_type: type[RareError]) -> Iterator[str]:
    """Stream the lines of a UTF-8 file, without line endings. I/O and decoding errors are raised as `error_type`."""
    with _open_text_file(path, error_type) as file:
        yield from (line.removesuffix("\n") for line in file)


@contextmanager
def open_atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path whose file replaces `path` on success, so that a crash leaves no partial file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with open_atomic_path(path) as temporary_path:
        temporary_path.write_bytes(content)


def get_cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rare-ocr"
