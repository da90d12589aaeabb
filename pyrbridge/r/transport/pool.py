"""The workers of this process: their start and end, and idle ones to lend."""

import atexit
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from pyrbridge.r.runtime.locate import Runtime
from pyrbridge.r.transport.worker import Worker

_starting = threading.Lock()
_workers: weakref.WeakSet[Worker] = weakref.WeakSet()


def start_worker(runtime: Runtime, *, for_user: bool = False) -> Worker:
    """A worker that ends with this process, and that a forked child lets go of."""
    runtime.install()
    with _starting:
        worker = Worker(runtime, for_user=for_user)
        _workers.add(worker)
    return worker


class Pool:
    """Grows to the largest number of calls made at once. The last worker used is lent first."""

    def __init__(self, *, for_user: bool = False) -> None:
        self._for_user = for_user
        self._idle: list[Worker] = []  # pop and append are atomic

    @contextmanager
    def borrow(self, runtime: Runtime) -> Iterator[Worker]:
        while (worker := self._take()) and not (worker.alive and worker.runtime == runtime):
            worker.stop()
        worker = worker or start_worker(runtime, for_user=self._for_user)
        try:
            yield worker
        finally:
            self._idle.append(worker)

    def close(self) -> None:
        """Stop the idle workers."""
        while worker := self._take():
            worker.stop("it was stopped")

    def _take(self) -> Worker | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None


@atexit.register
def _stop_all() -> None:
    for worker in list(_workers):
        worker.stop("Python is ending")


def _disown_all() -> None:
    for worker in _workers:
        worker.disown()
    _starting.release()


if hasattr(os, "register_at_fork"):
    # Under the lock no worker is half started, so the child knows every pipe it inherits.
    os.register_at_fork(
        before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_disown_all
    )
