"""Photos with region files, as a dataset of crops."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rare_ocr.common.errors import DatasetError, RegionError
from rare_ocr.datasets.records import DatasetRecord, InvalidRecord, SourceImage, create_record
from rare_ocr.datasets.regions.annotations import Annotation
from rare_ocr.datasets.regions.formats import read_annotations
from rare_ocr.datasets.regions.image_finder import ImageFinder


def _create_records(annotation: Annotation, image_paths: Sequence[Path]) -> Iterator[DatasetRecord]:
    if len(image_paths) != 1:
        reason = "image not found"
        if image_paths:
            reason = f"several images match, such as {image_paths[0]} and {image_paths[1]}"
        for region in annotation.regions:
            yield InvalidRecord(f"{annotation.source}#{region.index}", reason)
        return
    photo = SourceImage(image_paths[0])
    for region in annotation.regions:
        name = f"{photo.path}#{region.index}"
        if region.error is None:
            yield create_record(name, (photo, region.points), region.text)
        else:
            yield InvalidRecord(name, region.error)


def read_region_records(paths: Sequence[Path], image_finder: ImageFinder) -> Iterator[DatasetRecord]:
    """Stream one record for each region. Among several files, a malformed one is an `InvalidRecord`."""
    for path in paths:
        try:
            annotations = read_annotations(path)
        except RegionError as error:
            if len(paths) == 1:
                raise DatasetError(str(error)) from error
            yield InvalidRecord(str(path), str(error))
            continue
        for annotation in annotations:
            yield from _create_records(annotation, image_finder.find_images(annotation))
