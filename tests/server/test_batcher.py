import asyncio
import threading
from contextlib import closing

import pytest

from rare_ocr.server.batcher import MAX_BATCH_WORK, RequestBatcher
from tests.helpers.asgi import wait_until


class Harness:
    """A batcher with one thread. Its function doubles strings, blocks on "block" and raises on "fail"."""

    def __init__(self):
        self.batcher = RequestBatcher(thread_count=1)
        self.batches = []
        self.unblock = threading.Event()

    def double_items(self, items):
        self.batches.append(list(items))
        if "block" in items:
            self.unblock.wait(60)
        if "fail" in items:
            raise ValueError("invalid item")
        return [2 * item for item in items]

    async def submit_request(self, items, work=1.0, client="a"):
        task = asyncio.create_task(self.batcher.run_items(client, self.double_items, items, [work] * len(items)))
        await asyncio.sleep(0)
        return task

    async def block_thread(self, work=1.0):
        task = await self.submit_request(["block"], work, client="blocker")
        await wait_until(lambda: self.batches)
        return task

    async def run_queue(self, *tasks):
        self.unblock.set()
        return await asyncio.gather(*tasks, return_exceptions=True)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def harness():
    harness = Harness()
    with closing(harness.batcher):
        yield harness
        harness.unblock.set()


pytestmark = pytest.mark.anyio


async def test_batcher_merges_queued_requests(harness):
    await harness.block_thread()
    tasks = [await harness.submit_request(["a"]), await harness.submit_request(["b", "c"])]
    assert await harness.run_queue(*tasks) == [["aa"], ["bb", "cc"]]
    assert harness.batches[1:] == [["a", "b", "c"]]


async def test_batcher_splits_request_by_work(harness):
    task = await harness.submit_request(list("abcde"), work=MAX_BATCH_WORK / 2)
    assert await task == ["aa", "bb", "cc", "dd", "ee"]
    assert harness.batches == [["a", "b"], ["c", "d"], ["e"]]


async def test_batcher_isolates_failure(harness):
    await harness.block_thread()
    tasks = [await harness.submit_request([item]) for item in ("a", "fail", "b")]
    first_result, error, last_result = await harness.run_queue(*tasks)
    assert harness.batches[1] == ["a", "fail", "b"]
    assert first_result == ["aa"]
    assert repr(error) == "ValueError('invalid item')"
    assert last_result == ["bb"]


async def test_batcher_runs_cheap_job_before_expensive_ones(harness):
    await harness.block_thread()
    tasks = [await harness.submit_request(["expensive"], work=MAX_BATCH_WORK) for _ in range(20)]
    await harness.run_queue(*tasks, await harness.submit_request(["cheap"]))
    assert harness.batches[1] == ["cheap"]


async def test_batcher_shares_work_by_client_not_by_request(harness):
    await harness.block_thread()
    tasks = [await harness.submit_request(["a"], work=MAX_BATCH_WORK) for _ in range(20)]
    await harness.run_queue(*tasks, await harness.submit_request(["b"], work=MAX_BATCH_WORK, client="b"))
    assert harness.batches.index(["b"]) == 2


async def test_batcher_does_not_starve_expensive_job(harness):
    await harness.block_thread()
    tasks = [await harness.submit_request(["cheap"] * 50, work=0.6 * MAX_BATCH_WORK) for _ in range(3)]
    await harness.run_queue(*tasks, await harness.submit_request(["expensive"], work=5 * MAX_BATCH_WORK, client="b"))
    assert 5 < harness.batches.index(["expensive"]) < 25


async def test_batcher_serves_cheap_job_beside_oversized_one(harness):
    await harness.block_thread(work=2 * MAX_BATCH_WORK)
    oversized_task = await harness.submit_request(["oversized"], work=2 * MAX_BATCH_WORK)
    assert await asyncio.wait_for(await harness.submit_request(["a"]), 30) == ["aa"]
    assert harness.batches == [["block"], ["a"]]
    assert await harness.run_queue(oversized_task) == [["oversizedoversized"]]


async def test_batcher_drops_cancelled_job_and_awaits_running_one(harness):
    running_task = await harness.block_thread()
    queued_task = await harness.submit_request(["a"])
    running_task.cancel()
    queued_task.cancel()
    await wait_until(queued_task.cancelled)
    assert not running_task.done()
    _, result = await harness.run_queue(running_task, await harness.submit_request(["b"]))
    assert running_task.cancelled()
    assert result == ["bb"]
    assert harness.batches == [["block"], ["b"]]
