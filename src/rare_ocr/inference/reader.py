"""`Reader`, the public interface to recognition."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from rare_ocr.common.errors import ImageError, ModelError, RareError
from rare_ocr.decoding.constraints.lexicon import Lexicon
from rare_ocr.decoding.constraints.regex import PatternLike
from rare_ocr.decoding.options import BeamSize, DecodingOptions, build_decoding_options
from rare_ocr.geometry.polygons import RegionLike
from rare_ocr.imaging.conversion import MAX_CHANNELS
from rare_ocr.imaging.cropping import load_crop
from rare_ocr.imaging.loading import ImageInput, load_pixels, read_encoded_image
from rare_ocr.inference.batch_executor import BatchExecutor, CropFailure, CropTask, create_region_tasks, load_eagerly
from rare_ocr.inference.page import Page
from rare_ocr.inference.page_pipeline import Detector, PagePipeline
from rare_ocr.inference.pipeline import RecognitionPipeline
from rare_ocr.inference.results import Reading
from rare_ocr.model.archive import DEFAULT_MODEL_PATH, ModelArchive, load_model
from rare_ocr.model.onnx_runtime import Device, OnnxModelRunner

MAX_THREADS = 256


class Reader:
    """Reads text from images. It is safe to share between threads, and pickles as its constructor's arguments.

    Args:
        model: A `.rare` file. The default is the shipped model.
        threads: The thread count of `read_many` and `read_regions`. The default is the number of usable cores.
        prior: Whether the English word prior applies to degraded text.
        second_look: Whether low-confidence crops get orientation correction and a second pass with beam search.
        device: "cpu", or "cuda" with the package onnxruntime-gpu.

    Raises:
        ModelError: The model file is missing, corrupt or of a newer format.
        RareError: `threads` is out of range, or `device` is unavailable.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | ModelArchive | None = None,
        threads: int | None = None,
        *,
        prior: bool = True,
        second_look: bool = True,
        device: Device = "cpu",
    ) -> None:
        if threads is not None and not 1 <= threads <= MAX_THREADS:
            raise RareError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
        source = model if isinstance(model, ModelArchive | None) else Path(model).absolute()
        self._arguments = {
            "model": source,
            "threads": threads,
            "prior": prior,
            "second_look": second_look,
            "device": device,
        }
        if isinstance(source, ModelArchive):
            archive = source
        else:
            archive = load_model(source or DEFAULT_MODEL_PATH, with_weights=False)
        try:
            runner = OnnxModelRunner(archive, device)
        except ModelError as error:
            raise ModelError(f"{source or DEFAULT_MODEL_PATH} is corrupt: {error}") from error
        self.charset = runner.charset
        self._pipeline = RecognitionPipeline(
            runner, archive.calibration, use_word_prior=prior, use_second_pass=second_look
        )
        self._executor = BatchExecutor(self._pipeline, threads or os.process_cpu_count() or 1)
        self._page_pipeline = PagePipeline(self._executor, device)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Reader, **self._arguments), ()  # type: ignore[arg-type]

    def read(
        self,
        image: ImageInput,
        *,
        lexicon: Lexicon | None = None,
        pattern: PatternLike | None = None,
        allow: str | None = None,
        top: int | None = None,
        beam: BeamSize = None,
        min_confidence: float = 0.0,
    ) -> Reading:
        """Read one crop, in the calling thread. `lexicon`, `pattern` and `allow` can be combined.

        Args:
            image: A path, a file's bytes, an open binary file, a PIL image or a NumPy array.
            lexicon: The text must be one of its entries.
            pattern: A regular expression that the whole text must match.
            allow: The characters that the text may contain.
            top: The number of alternatives to return, the answer included.
            beam: The beam size. 1 is greedy decoding, and "exact" scores a whole lexicon.
            min_confidence: Below this confidence, the text is None.

        Returns:
            The text, with its confidence and character positions.

        Raises:
            ImageError: `image` cannot be decoded, or exceeds a size limit.
            ConstraintError: `lexicon`, `pattern` or `allow` is invalid.
            RareError: Another option is out of range.
        """
        options = build_decoding_options(self.charset, lexicon, pattern, allow, top, beam, min_confidence)
        crop = _load_with_path_in_error(image, partial(load_crop, keep_pixels=True))
        return self._pipeline.read_crops([crop], [options])[0]

    def read_many(
        self,
        images: Iterable[ImageInput],
        *,
        lexicon: Lexicon | None = None,
        pattern: PatternLike | None = None,
        allow: str | None = None,
        top: int | None = None,
        beam: BeamSize = None,
        min_confidence: float = 0.0,
    ) -> Iterator[Reading]:
        """Read many crops lazily, in batches and on all threads. The other options are those of `read`.

        Each input is captured when it is taken, so a generator may reuse one buffer or file. If `images` raises an
        exception, the readings of all earlier inputs are yielded before it propagates.

        Args:
            images: The crops, each of a type that `read` accepts.

        Returns:
            One reading for each input, in order. That of an input that failed has `error`.

        Raises:
            RareError: `images` is a single image, or an option is invalid.
        """
        if _is_single_image(images):
            raise RareError("read_many takes several images; for one, use read")
        options = build_decoding_options(self.charset, lexicon, pattern, allow, top, beam, min_confidence)
        # No code of the caller runs while a list is iterated, so the workers can open its files in parallel.
        defer_paths = isinstance(images, list | tuple)
        return self._executor.run_tasks(_create_task(image, options, defer_paths=defer_paths) for image in images)

    def read_regions(
        self,
        image: ImageInput,
        regions: Iterable[RegionLike],
        *,
        lexicon: Lexicon | None = None,
        pattern: PatternLike | None = None,
        allow: str | None = None,
        top: int | None = None,
        beam: BeamSize = None,
        min_confidence: float = 0.0,
    ) -> list[Reading]:
        """Read the regions of one photo, which is decoded once. The other options are those of `read`.

        Args:
            image: The photo, of a type that `read` accepts.
            regions: Boxes as (left, top, right, bottom), or polygons as (x, y) points, in pixels.

        Returns:
            One reading for each region, in order. That of an invalid region has `error`.

        Raises:
            ImageError: `image` cannot be decoded, or exceeds a size limit.
            RareError: An option is invalid.
        """
        options = build_decoding_options(self.charset, lexicon, pattern, allow, top, beam, min_confidence)
        photo = _load_with_path_in_error(image, load_pixels)
        return list(self._executor.run_tasks(create_region_tasks(photo, regions, options)))

    def detect_and_read(
        self,
        image: ImageInput,
        *,
        detector: Detector = None,
        lexicon: Lexicon | None = None,
        pattern: PatternLike | None = None,
        allow: str | None = None,
        top: int | None = None,
        beam: BeamSize = None,
        min_confidence: float = 0.0,
    ) -> Page:
        """Find the text lines of a whole photo, and read them. The other options are those of `read`, for each line.

        Args:
            image: A path, a file's bytes, a PIL image or a NumPy array.
            detector: A DBNet file in ONNX format, or a function from an upright RGB array to boxes or polygons.
                The default is the detector of the extra `detect`.

        Returns:
            The lines in reading order.

        Raises:
            ImageError: The image cannot be loaded, or holds too many text regions.
            ModelError: The detector is not installed, or is not a DBNet model.
        """
        options = build_decoding_options(self.charset, lexicon, pattern, allow, top, beam, min_confidence)
        photo = _load_with_path_in_error(image, load_pixels)
        return self._page_pipeline.read_page(
            photo.copy() if isinstance(image, np.ndarray) else photo, options, detector
        )


def get_page_pipeline(reader: Reader) -> PagePipeline:
    """The reader's pipeline for whole photos, for callers that have built their `DecodingOptions` already."""
    return reader._page_pipeline


def get_batch_executor(reader: Reader) -> BatchExecutor:
    """The reader's executor, for the command, the server and evaluation, whose tasks each have their own options."""
    return reader._executor


def _load_with_path_in_error[Result](image: ImageInput, load: Callable[[ImageInput], Result]) -> Result:
    """Load an image, with its path in the error."""
    try:
        return load(image)
    except ImageError as error:
        if isinstance(image, str | os.PathLike):
            raise ImageError(f"{os.fspath(image)}: {error}") from error
        raise


def _is_single_image(images: object) -> bool:
    if isinstance(images, np.ndarray) and images.dtype != object:
        return images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= MAX_CHANNELS)
    return isinstance(images, str | bytes | os.PathLike | io.IOBase | Image.Image)


def _create_task(image: ImageInput, options: DecodingOptions, *, defer_paths: bool) -> CropTask:
    """Capture `image`, which the caller may then reuse or close. A file's content is decoded later, by a worker."""
    if isinstance(image, np.ndarray | Image.Image):
        return load_eagerly(CropTask(partial(load_crop, image), options))
    if defer_paths and isinstance(image, str | os.PathLike):
        return CropTask(partial(load_crop, image), options)
    try:
        encoded_image = read_encoded_image(image)
    except ImageError as error:
        return CropTask(CropFailure(str(error)), options)
    return CropTask(partial(load_crop, encoded_image), options, byte_count=len(encoded_image.content))
