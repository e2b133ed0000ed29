"""Looking up the regions of an image in region files."""

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from rare_ocr.common.errors import RegionError
from rare_ocr.common.file_io import find_files
from rare_ocr.datasets.regions.annotations import Annotation, Region
from rare_ocr.datasets.regions.formats import read_annotations, select_region_files
from rare_ocr.datasets.regions.image_finder import ImageFinder
from rare_ocr.datasets.regions.path_index import PathIndex
from rare_ocr.imaging.loading import IMAGE_SUFFIXES


def _list_region_files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for _, files in itertools.groupby(find_files(path).files, lambda file: file.parent):
        yield from select_region_files(list(files), is_required=True)


class RegionIndex:
    """The annotations of region files, or of directories of them, indexed by image path."""

    def __init__(self, paths: Sequence[Path]) -> None:
        files = itertools.chain.from_iterable(map(_list_region_files, paths))
        self.annotations = [annotation for file in files for annotation in read_annotations(file)]
        if not self.annotations:
            raise RegionError(f"{paths[0]} holds no region file")
        self._index = PathIndex[Annotation]()
        for annotation in self.annotations:
            self._index.add_item(PurePath(os.path.abspath(annotation.source.parent / annotation.image)), annotation)

    def find_regions(self, image: Path, *, only_image: bool = False) -> list[Region]:
        """Return the regions of `image`.

        Args:
            image: The photo's path.
            only_image: Whether it is the only input. A single file that names no image then applies to it.

        Raises:
            RegionError: No annotation matches, or several match equally well.
        """
        matches = self._index.find_best_matches(PurePath(os.path.abspath(image)))
        names_no_image = len(self.annotations) == 1 and self.annotations[0].image.suffix.lower() not in IMAGE_SUFFIXES
        if not matches and only_image and names_no_image:
            matches = self.annotations
        if not matches:
            raise RegionError(f"the region file has no entry for {image.name}")
        if len(matches) > 1:
            raise RegionError(f"the region file has {len(matches)} entries that could be for {image.name}")
        return matches[0].regions

    def match_images(self) -> Iterator[tuple[Annotation, Path | None]]:
        """Yield each annotation with its image, or with None unless exactly one image matches."""
        image_finder = ImageFinder()
        for annotation in self.annotations:
            image_paths = image_finder.find_images(annotation)
            yield annotation, image_paths[0] if len(image_paths) == 1 else None
