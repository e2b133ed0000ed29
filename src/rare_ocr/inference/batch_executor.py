"""Loading and reading crops in batches, on a thread pool."""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from rare_ocr.common.array_types import Pixels
from rare_ocr.common.errors import ImageError, RegionError
from rare_ocr.decoding.options import DecodingOptions
from rare_ocr.geometry.polygons import RegionLike
from rare_ocr.imaging.cropping import Crop, crop_region
from rare_ocr.inference.pipeline import RecognitionPipeline
from rare_ocr.inference.results import Reading

_SHARD_SIZE = 512
"""Crops for one thread at a time. A decoder step costs about the same for few crops as for many."""
_MAX_CHUNK_BYTES = 128 << 20
"""A chunk, which is one shard for each thread, ends early once its tasks hold this much captured input."""
_MAX_ASPECT_RATIO_SUM = 1900
"""The sum of aspect ratios above which a shard is split, which bounds the memory for long lines."""


class CropFailure(NamedTuple):
    """An input that could not be loaded. It becomes a `Reading` with `error`."""

    message: str


class CropTask(NamedTuple):
    """One crop to read, with its decoding options."""

    source: Crop | CropFailure | Callable[[], Crop]
    """The result of loading, or a function that a worker thread calls to load the crop."""
    options: DecodingOptions
    region_index: int | None = None
    byte_count: int = 0
    """The memory that `source` holds while the task waits."""


class _Chunk(NamedTuple):
    tasks: list[CropTask]
    error: Exception | None
    """What the iterator raised after these tasks."""


def create_region_tasks(
    photo: Pixels, regions: Iterable[RegionLike], options: DecodingOptions, *, keep_pixels: bool = True
) -> list[CropTask]:
    return [
        CropTask(partial(crop_region, photo, region, index, keep_pixels=keep_pixels), options, index)
        for index, region in enumerate(regions)
    ]


def load_eagerly(task: CropTask) -> CropTask:
    """Load the task's crop in the calling thread. The returned task holds no reference to the input image."""
    crop = _try_load_crop(task)
    if isinstance(crop, CropFailure):
        return task._replace(source=crop)
    return task._replace(source=crop.detach_source(), byte_count=crop.gray.nbytes)


@contextmanager
def open_thread_pool(thread_count: int) -> Iterator[ThreadPoolExecutor]:
    """A pool that cancels its queue on exit and does not wait, so that `KeyboardInterrupt` propagates at once."""
    pool = ThreadPoolExecutor(thread_count, "rare-ocr")
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class BatchExecutor:
    """Runs tasks through a recognition pipeline. Safe to share between threads."""

    def __init__(self, pipeline: RecognitionPipeline, thread_count: int) -> None:
        self._pipeline = pipeline
        self.thread_count = thread_count

    def run_tasks(self, tasks: Iterable[CropTask]) -> Iterator[Reading]:
        """Read lazily and in order. The next chunk is queued while one runs.

        If `tasks` raises an exception, every earlier task is read and yielded before it propagates.
        """
        pending: deque[list[Future[list[Reading]]]] = deque()
        cancellation = threading.Event()
        error = None
        with open_thread_pool(self.thread_count) as pool:
            try:
                for chunk in _split_into_chunks(tasks, self.thread_count * _SHARD_SIZE):
                    error = chunk.error
                    # Adjacent inputs have similar cost, so round-robin sharding balances the threads.
                    shard_count = min(self.thread_count, len(chunk.tasks))
                    shards = (chunk.tasks[offset::shard_count] for offset in range(shard_count))
                    pending.append([pool.submit(self.run_batch, shard, cancellation) for shard in shards])
                    if len(pending) > 1:
                        yield from _interleave_shards(pending.popleft())
                while pending:
                    yield from _interleave_shards(pending.popleft())
            finally:
                cancellation.set()
            pool.shutdown()  # after a complete run, no worker thread outlives the call
        if error is not None:
            raise error

    def run_batch(self, tasks: Sequence[CropTask], cancellation: threading.Event | None = None) -> list[Reading]:
        """Read one batch in the calling thread. Once `cancellation` is set, the remaining tasks get no reading."""
        readings: list[Reading] = []
        loaded: list[tuple[Crop | CropFailure, CropTask]] = []
        aspect_ratio_sum = 0.0
        for task in tasks:
            if cancellation is not None and cancellation.is_set():
                return readings
            crop = _try_load_crop(task)
            loaded.append((crop, task))
            if isinstance(crop, Crop):
                aspect_ratio_sum += crop.gray.shape[1] / crop.gray.shape[0]
            if aspect_ratio_sum > _MAX_ASPECT_RATIO_SUM:
                readings += self._read_loaded_crops(loaded)
                loaded = []
                aspect_ratio_sum = 0.0
        return readings + self._read_loaded_crops(loaded)

    def _read_loaded_crops(self, loaded: Sequence[tuple[Crop | CropFailure, CropTask]]) -> list[Reading]:
        crops = [crop for crop, _ in loaded if isinstance(crop, Crop)]
        options = [task.options for crop, task in loaded if isinstance(crop, Crop)]
        readings = iter(self._pipeline.read_crops(crops, options))
        return [
            next(readings) if isinstance(crop, Crop) else Reading(None, region=task.region_index, error=crop.message)
            for crop, task in loaded
        ]


def _split_into_chunks(tasks: Iterable[CropTask], max_task_count: int) -> Iterator[_Chunk]:
    """Group tasks by count and by memory. The last chunk may be empty, and carries the iterator's exception."""
    chunk_tasks: list[CropTask] = []
    byte_count = 0
    try:
        for task in tasks:
            chunk_tasks.append(task)
            byte_count += task.byte_count
            if len(chunk_tasks) == max_task_count or byte_count >= _MAX_CHUNK_BYTES:
                yield _Chunk(chunk_tasks, None)
                chunk_tasks = []
                byte_count = 0
    except Exception as error:
        yield _Chunk(chunk_tasks, error)
    else:
        yield _Chunk(chunk_tasks, None)


def _interleave_shards(shards: Sequence[Future[list[Reading]]]) -> Iterator[Reading]:
    """Undo round-robin sharding."""
    rounds = itertools.zip_longest(*(shard.result() for shard in shards))
    return filter(None, itertools.chain.from_iterable(rounds))


def _try_load_crop(task: CropTask) -> Crop | CropFailure:
    if isinstance(task.source, Crop | CropFailure):
        return task.source
    try:
        return task.source()
    except (ImageError, RegionError) as error:
        return CropFailure(str(error))
