"""Finding the photo of an annotation."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from rare_ocr.common.file_io import find_files
from rare_ocr.datasets.regions.annotations import Annotation
from rare_ocr.datasets.regions.path_index import PathIndex
from rare_ocr.imaging.loading import IMAGE_SUFFIXES

_IMAGE_DIRECTORY = re.compile(r"images?(?![a-z])|(?<![a-z])(imgs?|photos|jpe?gs?)(?![a-z])", re.IGNORECASE)
_SPLIT = re.compile(r"(?<![a-z])(train|test|val)")
_CHALLENGE = re.compile(r"(?<![a-z])ch(?:allenge)?([0-9]+)")
_MAX_SPLIT_DEPTH = 3
"""Total-Text's `Groundtruth/Polygon/Train` is this many levels below the directory of `Images`."""


def _have_conflict(name: str, other_name: str) -> bool:
    """Whether two directory names state different splits or ICDAR challenges, whose images have the same names."""
    for pattern in (_SPLIT, _CHALLENGE):
        values = set(pattern.findall(name.lower()))
        other_values = set(pattern.findall(other_name.lower()))
        if values and other_values and values.isdisjoint(other_values):
            return True
    return False


def _score_name_similarity(name: str, other_name: str) -> int:
    """Count the common words and numbers, the split and the challenge of two directory names."""
    patterns = (re.compile(r"[a-z]+|[0-9]+"), _SPLIT, _CHALLENGE)
    return sum(len({*pattern.findall(name.lower())} & {*pattern.findall(other_name.lower())}) for pattern in patterns)


def _list_subdirectories(directory: Path) -> list[Path]:
    return sorted(path for path in directory.glob("[!.]*") if path.is_dir())


def _find_image_directories(directory: Path) -> list[list[Path]]:
    """Find the image directories near a directory of region files, in groups of equal similarity, the best first."""
    depth = _MAX_SPLIT_DEPTH if _SPLIT.match(directory.name.lower()) else 1
    for ancestor in directory.parents[:depth]:
        groups: dict[int, list[Path]] = {}
        for sibling in _list_subdirectories(ancestor):
            if sibling == directory or not _IMAGE_DIRECTORY.search(sibling.name):
                continue
            splits = [path for path in _list_subdirectories(sibling) if _SPLIT.match(path.name.lower())]
            for candidate in splits or [sibling]:
                name = str(candidate.relative_to(ancestor))
                if not _have_conflict(directory.name, name):
                    groups.setdefault(_score_name_similarity(directory.name, name), []).append(candidate)
        if groups:
            return [groups[score] for score in sorted(groups, reverse=True)]
    return []


def _index_images(*directories: Path, recursive: bool) -> PathIndex[Path]:
    index = PathIndex[Path]()
    for directory in filter(os.path.isdir, directories):
        for path in find_files(directory, IMAGE_SUFFIXES, recursive=recursive).files:
            index.add_item(path, path)
    return index


class ImageFinder:
    """Lists each directory once, however many annotations refer to it."""

    def __init__(self) -> None:
        self._index_images = cache(_index_images)
        self._find_image_directories = cache(_find_image_directories)

    def find_images(self, annotation: Annotation) -> Sequence[Path]:
        """Return the images that match `annotation` equally well, from the first location that has any."""
        for index in self._iterate_indexes(annotation):
            if matches := index.find_best_matches(annotation.image):
                return matches
        return ()

    def _iterate_indexes(self, annotation: Annotation) -> Iterator[PathIndex[Path]]:
        directory = Path(os.path.abspath(annotation.source.parent))
        stated_directory = directory / annotation.image.parent
        yield self._index_images(stated_directory, recursive=False)
        if stated_directory != directory and os.path.isdir(stated_directory):
            return  # The image is missing. One of the same name elsewhere is another photo.
        if stated_directory != directory:
            # PPOCRLabel's paths start at the parent directory.
            yield self._index_images(directory.parent / annotation.image.parent, recursive=False)
        yield self._index_images(directory, recursive=True)
        for group in self._find_image_directories(directory):
            yield self._index_images(*group, recursive=True)
