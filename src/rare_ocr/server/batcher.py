"""Dynamic batching of concurrent requests, scheduled by weighted fair queueing."""

import asyncio
import bisect
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

MAX_BATCH_WORK = 100.0
"""In the units of `cost_estimation`. A job above it is oversized: one item that cannot be split."""

type BatchFunction[Item, Result] = Callable[[Sequence[Item]], list[Result]]
"""Returns one result for each item, in order."""


@dataclass(eq=False)
class _Job:
    """Consecutive items of one request, which run in one batch."""

    client: str
    function: BatchFunction[Any, Any]
    items: Sequence[Any]
    work: float
    virtual_finish_time: float
    outcome: asyncio.Future[list[Any] | Exception]


class RequestBatcher:
    """Runs requests' items on a thread pool. Only the event loop's thread may call it.

    A free thread takes the queued jobs that share a function, up to `MAX_BATCH_WORK`, so a lone request never waits
    for a batch to fill. Jobs are ordered by virtual finish time: each client gets an equal share of the work, divided
    equally among its requests, and a cheap job overtakes expensive ones without starving them.
    """

    def __init__(self, thread_count: int) -> None:
        self._thread_count = thread_count
        self._pool = ThreadPoolExecutor(thread_count + 1, "rare-ocr")  # see _select_batch for the extra thread
        self._queue: list[_Job] = []
        self._running_work: dict[asyncio.Task[None], float] = {}
        self._job_counts = Counter[str]()
        self._virtual_time = 0.0

    async def run_items[Item, Result](
        self, client: str, function: BatchFunction[Item, Result], items: Sequence[Item], item_work: Sequence[float]
    ) -> list[Result]:
        """Apply `function` to the items, one job at a time. Cancellation drops the items that have not started."""
        results: list[Result] = []
        for indices in _split_by_work(item_work):
            results += await self._run_job(client, function, items[indices], sum(item_work[indices]))
        return results

    async def run_call[Result](self, client: str, call: Callable[[], Result], work: float) -> Result:
        """Schedule CPU-bound work other than recognition in the same queue."""
        (result,) = await self._run_job(client, _run_calls, [call], work)
        return result

    def close(self) -> None:
        self._pool.shutdown()

    async def _run_job(
        self, client: str, function: BatchFunction[Any, Any], items: Sequence[Any], work: float
    ) -> list[Any]:
        self._job_counts[client] += 1
        virtual_finish_time = self._virtual_time + work * self._job_counts[client]
        job = _Job(client, function, items, work, virtual_finish_time, asyncio.get_running_loop().create_future())
        bisect.insort(self._queue, job, key=attrgetter("virtual_finish_time"))
        self._start_batches()
        try:
            outcome = await asyncio.shield(job.outcome)
        except asyncio.CancelledError:
            if job in self._queue:
                self._queue.remove(job)
            else:
                await asyncio.wait([job.outcome])  # its thread still uses the request's files and memory quota
            raise
        finally:
            self._job_counts -= Counter([client])
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _start_batches(self) -> None:
        while batch := self._select_batch():
            for job in batch:
                self._queue.remove(job)
            work = sum(job.work for job in batch)
            self._virtual_time += work / len(self._job_counts)
            task = asyncio.create_task(self._run_batch(batch))
            self._running_work[task] = work
            task.add_done_callback(self._finish_batch)

    def _finish_batch(self, task: asyncio.Task[None]) -> None:
        del self._running_work[task]
        self._start_batches()

    def _select_batch(self) -> list[_Job]:
        """The jobs to start now. While oversized jobs occupy all threads, one extra thread runs the other jobs."""
        if len(self._running_work) < self._thread_count:
            candidates = self._queue
        elif min(self._running_work.values()) > MAX_BATCH_WORK:
            candidates = [job for job in self._queue if job.work <= MAX_BATCH_WORK]
        else:
            return []
        batch = candidates[:1]
        work = sum(job.work for job in batch)
        for job in candidates[1:]:
            if job.function == batch[0].function and work + job.work <= MAX_BATCH_WORK:
                batch.append(job)
                work += job.work
        return batch

    async def _run_batch(self, batch: Sequence[_Job]) -> None:
        outcomes = await asyncio.get_running_loop().run_in_executor(self._pool, _compute_outcomes, batch)
        for job, outcome in zip(batch, outcomes, strict=True):
            job.outcome.set_result(outcome)


def _compute_outcomes(batch: Sequence[_Job]) -> list[list[Any] | Exception]:
    """Each job's results or exception. A failed batch is retried job by job, so a failure stays with its request."""
    try:
        results = iter(batch[0].function([item for job in batch for item in job.items]))
    except Exception as error:
        if len(batch) == 1:
            return [error]
        return [outcome for job in batch for outcome in _compute_outcomes([job])]
    return [list(itertools.islice(results, len(job.items))) for job in batch]


def _run_calls[Result](calls: Sequence[Callable[[], Result]]) -> list[Result]:
    return [call() for call in calls]


def _split_by_work(item_work: Sequence[float]) -> Iterator[slice]:
    """Consecutive slices, each of at most `MAX_BATCH_WORK` or of one item."""
    start = 0
    slice_work = 0.0
    for index, work in enumerate(item_work):
        if index > start and slice_work + work > MAX_BATCH_WORK:
            yield slice(start, index)
            start = index
            slice_work = 0.0
        slice_work += work
    if item_work:
        yield slice(start, None)
