"""A lock for caches that a forked process inherits."""

import os
import threading
import weakref

_locks: weakref.WeakSet[ForkSafeLock] = weakref.WeakSet()


class ForkSafeLock:
    """A mutex that is unlocked in a forked child, where the thread that held it does not exist."""

    def __init__(self) -> None:
        self.reset_state()
        _locks.add(self)

    def reset_state(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


def _reset_locks() -> None:
    for lock in _locks:
        lock.reset_state()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_reset_locks)
