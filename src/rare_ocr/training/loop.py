"""The training loop of `rare train` and `rare finetune`."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rare_ocr.training.data.batches import Batch, BatchDataset
from rare_ocr.training.data.loader import open_batch_loader
from rare_ocr.training.data.replay import ReplayBuffer
from rare_ocr.training.distributed import DistributedContext
from rare_ocr.training.progress import ProgressReporter
from rare_ocr.training.recipe import Recipe
from rare_ocr.training.train_step import TrainStep


@contextmanager
def catch_interrupts() -> Iterator[threading.Event]:
    """Turn SIGINT and SIGTERM into an event, so that the current step can finish and be saved."""
    interrupted = threading.Event()
    is_main_thread = threading.current_thread() is threading.main_thread()
    signal_numbers = (signal.SIGINT, signal.SIGTERM) if is_main_thread else ()
    previous_handlers = {number: signal.signal(number, lambda *_: interrupted.set()) for number in signal_numbers}
    try:
        yield interrupted
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def compute_deadline(minutes: float | None) -> float:
    """Return the `time.time()` at which `minutes` from now have passed; infinity for None."""
    return math.inf if minutes is None else time.time() + 60 * minutes


@dataclass(frozen=True, kw_only=True)
class LoopOptions:
    steps: range
    """The indices of the steps to run."""
    deadline: float = math.inf
    """The first step that starts after this `time.time()` is the last."""
    fit_schedule_to_deadline: bool = False
    """Advance the learning rate schedule by time where that is ahead of the steps, so that it ends at `deadline`."""
    worker_count: int | None = None


@dataclass(frozen=True, kw_only=True)
class CompletedStep:
    step: int
    """The number of steps taken, including this one."""
    batch: Batch
    progress: float
    """The completed fraction of the learning rate schedule."""
    is_last: bool
    mean_metrics: dict[str, float] | None
    """The losses and throughput since the previous report, if one is due."""


def run_training_loop(
    recipe: Recipe,
    train_step: TrainStep,
    dataset: BatchDataset,
    context: DistributedContext,
    options: LoopOptions,
    *,
    interrupted: threading.Event,
    on_step: Callable[[CompletedStep], None] = lambda _: None,
) -> int:
    """Train until the last step, the deadline or an interrupt on any rank. Only rank 0 calls `on_step`.

    Returns:
        The number of steps taken, including those before `options.steps`.

    Raises:
        FloatingPointError: Training diverged.
    """
    schedule = recipe.schedule
    replay = ReplayBuffer(dataset.width_weights, recipe.data.replay_steps, context.device, recipe.seed)
    step = options.steps.start
    schedule_step: float = step
    start_time = time.time()
    with (
        ProgressReporter(step / schedule.step_count, enabled=context.is_main_process) as reporter,
        open_batch_loader(dataset, options.steps, context.get_worker_count(options.worker_count)) as batches,
    ):
        for batch in batches:
            output = train_step.run_step(
                replay.expand_batch(batch, recipe.data.replay_factor),
                schedule.get_learning_rate(min(int(schedule_step), schedule.step_count - 1)),
                request_stop=interrupted.is_set() or time.time() >= options.deadline,
            )
            step += 1
            schedule_step = step
            if options.fit_schedule_to_deadline:
                time_fraction = (time.time() - start_time) / max(options.deadline - start_time, 1e-3)
                schedule_step = max(step, min(time_fraction, 1) * schedule.step_count)
            if context.is_main_process:
                progress = schedule_step / schedule.step_count
                metrics = reporter.record_step(step, progress, len(batch) * context.world_size, output.losses)
                is_last = output.should_stop or step == options.steps.stop
                on_step(CompletedStep(step=step, batch=batch, progress=progress, is_last=is_last, mean_metrics=metrics))
            if output.should_stop:
                break
    return step
