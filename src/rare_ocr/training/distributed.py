"""Data-parallel execution of a job: on the ranks that torchrun started, or on one process for each CPU core.

At this network's size, single-threaded processes that each generate their own batches are faster than one process
with several threads.
"""

import ctypes
import logging
import os
import platform
import signal
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

import cv2
import torch
from torch import distributed
from torch.multiprocessing.spawn import start_processes

from rare_ocr.common.errors import RareError

_MAX_DEFAULT_PROCESSES = 4
_LOOPBACK_INTERFACES = {"linux": "lo", "darwin": "lo0"}

_COLLECTIVE_TIMEOUT = timedelta(hours=6)
"""The other ranks wait while rank 0 validates."""

_FAILED_RANK_TIMEOUT_SECONDS = 10
"""How long rank 0 waits for a failed rank to exit and report its exception."""

# Parameters of glibc's mallopt, from malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4


def _count_usable_cores() -> int:
    return os.process_cpu_count() or 1


@dataclass(frozen=True)
class DistributedContext:
    """One rank's device and index."""

    device: torch.device
    rank: int = 0
    world_size: int = 1

    @property
    def is_main_process(self) -> bool:
        """Rank 0 validates, logs and writes files."""
        return self.rank == 0

    def get_worker_count(self, requested_count: int | None) -> int:
        """Return the number of data loader workers. The default on a CPU is 0, since the ranks use every core."""
        if requested_count is not None:
            return requested_count
        if self.device.type != "cuda":
            return 0
        return max(1, _count_usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1)

    def check_same_step(self, step: int) -> None:
        """Raise `RareError` unless all ranks resume from `step`. This is a barrier."""
        if self.world_size == 1:
            return
        bounds = torch.tensor([step, -step], device=self.device)
        distributed.all_reduce(bounds, distributed.ReduceOp.MAX)
        if bounds.sum():
            raise RareError(
                f"the ranks found checkpoints of steps {-bounds[1].item()} to {bounds[0].item()}; "
                "all machines must share the output directory"
            )


type Job[Result] = Callable[[DistributedContext], Result]


def _configure_process(thread_count: int) -> None:
    torch.set_num_threads(thread_count)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(0)
    if platform.libc_ver()[0] == "glibc":
        # Keep the memory of freed tensors: glibc would unmap it, and page-fault it in again at every step.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)


def _run_rank[Result](job: Job[Result], context: DistributedContext, thread_count: int, init_method: str) -> Result:
    _configure_process(thread_count)
    if context.world_size == 1:
        return job(context)
    if not context.is_main_process:
        logging.disable(logging.WARNING)
    backend = "nccl" if context.device.type == "cuda" else "gloo"
    distributed.init_process_group(
        backend, init_method, timeout=_COLLECTIVE_TIMEOUT, rank=context.rank, world_size=context.world_size
    )
    try:
        return job(context)
    finally:
        distributed.destroy_process_group()


def _run_spawned_rank(
    process_index: int, job: Job[object], main_context: DistributedContext, thread_count: int, init_method: str
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # rank 0 handles Ctrl-C
    _run_rank(job, replace(main_context, rank=process_index + 1), thread_count, init_method)


def _run_local_ranks[Result](job: Job[Result], spawned_rank_job: Job[object], context: DistributedContext) -> Result:
    """Run rank 0 in this process, and spawn the others."""
    thread_count = max(1, _count_usable_cores() // context.world_size)
    if interface := _LOOPBACK_INTERFACES.get(sys.platform):
        os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
    with tempfile.TemporaryDirectory() as directory:
        init_method = (Path(directory) / "rendezvous").as_uri()
        arguments = (spawned_rank_job, context, thread_count, init_method)
        spawned = start_processes(_run_spawned_rank, arguments, nprocs=context.world_size - 1, join=False)
        try:
            return _run_rank(job, context, thread_count, init_method)
        except RuntimeError:
            # A collective fails when another rank has failed. Joining raises that rank's exception.
            spawned.join(_FAILED_RANK_TIMEOUT_SECONDS, grace_period=0)
            raise
        finally:
            for process, error_file in zip(spawned.processes, spawned.error_files, strict=True):
                process.kill()
                process.join()
                Path(error_file).unlink(missing_ok=True)


def _select_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise RareError("--device is 'cuda', but PyTorch finds no CUDA device")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    torch.cuda.set_device(device)
    return device


def run_distributed[Result](
    job: Job[Result],
    device_name: str = "auto",
    process_count: int | None = None,
    spawned_rank_job: Job[object] | None = None,
) -> Result:
    """Run `job` on every rank, and return the result of this process's rank.

    Args:
        job: Called with the rank's context. It must be picklable.
        device_name: "auto", "cpu" or "cuda".
        process_count: The number of ranks on a CPU, without torchrun. By default one for each core, up to 4.
        spawned_rank_job: Replaces `job` on the ranks that this call spawns.
    """
    device = _select_device(device_name)
    if distributed.is_torchelastic_launched():
        context = DistributedContext(device, int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
        thread_count = max(1, _count_usable_cores() // int(os.environ["LOCAL_WORLD_SIZE"]))
        return _run_rank(job, context, thread_count, "env://")
    world_size = 1 if device.type == "cuda" else process_count or min(_count_usable_cores(), _MAX_DEFAULT_PROCESSES)
    return _run_local_ranks(job, spawned_rank_job or job, DistributedContext(device, 0, world_size))
