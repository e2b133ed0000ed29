"""Progress reporting: a bar in a terminal, and periodic log lines elsewhere."""

import logging
import time
from collections import defaultdict
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

log = logging.getLogger(__name__)

_REPORT_INTERVAL_SECONDS = 20.0


class ProgressReporter:
    def __init__(self, initial_progress: float = 0.0, *, enabled: bool = True) -> None:
        console = Console(stderr=True)
        show_bar = enabled and console.is_terminal
        self._bar = Progress(BarColumn(), TextColumn("{task.description}"), console=console, disable=not show_bar)
        self._task_id = self._bar.add_task("", total=1)
        self._initial_progress = initial_progress
        self._start_time = time.monotonic()
        self._report_time = self._start_time
        self._sample_count = 0
        self._losses: dict[str, list[float]] = defaultdict(list)

    def __enter__(self) -> Self:
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def record_step(
        self, step: int, progress: float, sample_count: int, losses: dict[str, float]
    ) -> dict[str, float] | None:
        """Record a step, after which the fraction `progress` of the run is complete.

        Returns:
            The mean losses and the throughput since the previous report, if a report is due.
        """
        now = time.monotonic()
        self._sample_count += sample_count
        for name, value in losses.items():
            self._losses[name].append(value)
        seconds_per_run = (now - self._start_time) / max(progress - self._initial_progress, 1e-9)
        remaining_time = timedelta(seconds=round(seconds_per_run * max(0, 1 - progress)))
        mean_losses = {name: sum(values) / len(values) for name, values in self._losses.items()}
        throughput = self._sample_count / max(now - self._report_time, 1e-9)
        loss_text = ", ".join(f"{name} {value:.3f}" for name, value in mean_losses.items())
        line = f"step {step} ({progress:.0%}), {remaining_time} left, {throughput:.0f} samples/s; loss: {loss_text}"
        self._bar.update(self._task_id, completed=progress, description=line)
        if now - self._report_time < _REPORT_INTERVAL_SECONDS and progress < 1:
            return None
        if self._bar.disable:
            log.info("%s", line)
        self._report_time = now
        self._sample_count = 0
        self._losses.clear()
        return mean_losses | {"samples_per_second": throughput}
