"""From a validated form to records, within a work budget and a memory quota."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Any, NamedTuple

from fastapi import HTTPException, UploadFile

from rare_ocr.common.errors import ImageError, RareError
from rare_ocr.decoding.options import DecodingOptions
from rare_ocr.imaging.cropping import Crop, load_crop
from rare_ocr.imaging.loading import load_pixels, read_image_size
from rare_ocr.inference.batch_executor import CropFailure, CropTask, create_region_tasks
from rare_ocr.inference.reader import Reader, get_batch_executor
from rare_ocr.server import cost_estimation
from rare_ocr.server.batcher import RequestBatcher
from rare_ocr.server.cost_estimation import ImageSize
from rare_ocr.server.explanation import build_explanation
from rare_ocr.server.forms import OptionsForm, SingleImageForm, read_upload
from rare_ocr.server.options_cache import OptionsCache
from rare_ocr.server.quota import Quota

MAX_REQUEST_WORK = 50_000
"""In the units of `cost_estimation`. It admits the most images or regions that a form holds, as lines of text."""
_SHARED_MEMORY_BYTES = 384 << 20
"""What a client's other requests may use beside one image of the maximum size."""
_MAX_INLINE_UPLOAD_BYTES = 32 << 10
"""The header of a file this small is parsed on the event loop, which costs less than a switch to a worker thread."""

type Record = Mapping[str, Any]


class _Plan(NamedTuple):
    """The crops of a request, with the estimated work of each."""

    tasks: list[CropTask]
    task_work: list[float]


class RecognitionService:
    """`client` is the key by which work and memory are shared. An invalid image or region is a value, not an error."""

    def __init__(self, reader: Reader, max_pixels: int) -> None:
        self._executor = get_batch_executor(reader)
        self._max_pixels = max_pixels
        self._batcher = RequestBatcher(self._executor.thread_count)
        self._options_cache = OptionsCache(reader.charset, self._batcher)
        # With one client at its limit, another can still decode an image of the maximum size.
        image_bytes = cost_estimation.BYTES_PER_PIXEL * max_pixels
        self._memory_quota = Quota(
            client_limit=image_bytes + _SHARED_MEMORY_BYTES, total_limit=2 * image_bytes + _SHARED_MEMORY_BYTES
        )

    async def read_images(self, client: str, form: OptionsForm, images: Sequence[UploadFile]) -> list[Record]:
        sizes = await self._read_sizes(client, images)
        async with self._reserve_memory(client, form, sizes):
            options = await self._options_cache.get_options(client, form)
            return await self._run_plan(client, self._plan_images(form, options, images, sizes))

    async def read_regions(self, client: str, form: SingleImageForm) -> list[Record] | CropFailure:
        (size,) = await self._read_sizes(client, [form.image])
        async with self._reserve_memory(client, form, [size]):
            plan = await self._plan_regions(client, form, size)
            return plan if isinstance(plan, CropFailure) else await self._run_plan(client, plan)

    async def explain_crop(self, client: str, form: SingleImageForm) -> Record | CropFailure:
        (size,) = await self._read_sizes(client, [form.image])
        async with self._reserve_memory(client, form, [size]):
            if form.regions is None:
                options = await self._options_cache.get_options(client, form)
                plan: _Plan | CropFailure = self._plan_images(form, options, [form.image], [size], keep_pixels=True)
            else:
                plan = await self._plan_regions(client, form, size)
            if isinstance(plan, CropFailure):
                return plan
            if len(plan.tasks) != 1:
                raise RareError(f"this route takes one region, got {len(plan.tasks)}")
            return await self._batcher.run_call(client, partial(self._explain_task, *plan.tasks), *plan.task_work)

    def close(self) -> None:
        self._batcher.close()

    async def _read_sizes(self, client: str, images: Sequence[UploadFile]) -> list[ImageSize | CropFailure]:
        upload_sizes = [image.size or 0 for image in images]
        if len(images) == 1 and upload_sizes[0] <= _MAX_INLINE_UPLOAD_BYTES:
            return [self._read_size(images[0])]
        work = cost_estimation.estimate_header_work(upload_sizes)
        return await self._batcher.run_call(client, lambda: [self._read_size(image) for image in images], work)

    def _read_size(self, image: UploadFile) -> ImageSize | CropFailure:
        try:
            return ImageSize(*read_image_size(read_upload(image), max_pixels=self._max_pixels))
        except ImageError as error:
            return CropFailure(str(error))

    def _reserve_memory(
        self, client: str, form: OptionsForm, sizes: Sequence[ImageSize | CropFailure]
    ) -> AbstractAsyncContextManager[None]:
        valid_sizes = [size for size in sizes if isinstance(size, ImageSize)]
        return self._memory_quota.reserve_amount(client, cost_estimation.estimate_memory(form, valid_sizes))

    def _plan_images(
        self,
        form: OptionsForm,
        options: DecodingOptions,
        images: Sequence[UploadFile],
        sizes: Sequence[ImageSize | CropFailure],
        *,
        keep_pixels: bool = False,
    ) -> _Plan:
        plan = _Plan([], [])
        for image, size in zip(images, sizes, strict=True):
            if isinstance(size, CropFailure):
                plan.tasks.append(CropTask(size, options))
                plan.task_work.append(0.0)
            else:
                plan.tasks.append(CropTask(partial(self._load_crop, image, keep_pixels=keep_pixels), options))
                plan.task_work.append(cost_estimation.estimate_crop_work(form, size))
        return plan

    def _load_crop(self, image: UploadFile, *, keep_pixels: bool) -> Crop:
        return load_crop(read_upload(image), keep_pixels=keep_pixels, max_pixels=self._max_pixels)

    async def _plan_regions(
        self, client: str, form: SingleImageForm, size: ImageSize | CropFailure
    ) -> _Plan | CropFailure:
        options = await self._options_cache.get_options(client, form)
        if isinstance(size, CropFailure):
            return size
        work = cost_estimation.estimate_photo_work(form, size)
        return await self._batcher.run_call(client, partial(self._load_regions, form, options), work)

    def _load_regions(self, form: SingleImageForm, options: DecodingOptions) -> _Plan | CropFailure:
        regions = form.parse_regions()
        try:
            photo = load_pixels(read_upload(form.image), max_pixels=self._max_pixels)
        except ImageError as error:
            return CropFailure(str(error))
        upright_size = ImageSize(photo.shape[1], photo.shape[0])
        task_work = [cost_estimation.estimate_region_work(form, region, upright_size) for region in regions]
        return _Plan(create_region_tasks(photo, regions, options), task_work)

    async def _run_plan(self, client: str, plan: _Plan) -> list[Record]:
        if (work := sum(plan.task_work)) > MAX_REQUEST_WORK:
            raise HTTPException(
                413,
                f"the request needs about {work:,.0f} work units, above the limit of {MAX_REQUEST_WORK:,}; "
                "send fewer crops, or lower top or beam",
            )
        return await self._batcher.run_items(client, self._read_tasks, plan.tasks, plan.task_work)

    def _read_tasks(self, tasks: Sequence[CropTask]) -> list[Record]:
        return [reading.to_dict() for reading in self._executor.run_batch(tasks)]

    def _explain_task(self, task: CropTask) -> Record:
        (reading,) = self._executor.run_batch([task])
        return build_explanation(reading)
