"""Loading batches, in this process or in worker processes."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
from torch.utils.data import DataLoader

from rare_ocr.training.data.batches import Batch, BatchDataset


def _initialize_worker(_worker_index: int) -> None:
    cv2.setNumThreads(0)
    # Terminals, torchrun and job schedulers signal the workers too. If one died, the data loader would raise in the
    # middle of its rank's step, before the checkpoint.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


@contextmanager
def open_batch_loader(dataset: BatchDataset, steps: range, worker_count: int) -> Iterator[Iterator[Batch]]:
    """Yield an iterator over the batches of `steps`, which are the same for every `worker_count`."""
    if not worker_count:
        yield map(dataset.__getitem__, steps)
        return
    loader = DataLoader(
        dataset,
        batch_size=None,
        sampler=steps,
        num_workers=worker_count,
        multiprocessing_context="spawn",
        worker_init_fn=_initialize_worker,
    )
    batches = iter(loader)
    try:
        yield batches
    finally:
        # At exit, multiprocessing would send SIGTERM to the workers and wait forever. There is no public method.
        batches._shutdown_workers()  # type: ignore[attr-defined]
