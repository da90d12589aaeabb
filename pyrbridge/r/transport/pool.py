"""Idle workers, lent to one caller at a time."""

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pyrbridge.r.runtime.locate import Runtime
from pyrbridge.r.transport.worker import Worker


class Pool:
    """Grows to the largest number of calls made at once. The last worker used is lent first."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._all: set[Worker] = set()
        atexit.register(self.close)
        if hasattr(os, "register_at_fork"):
            # Under the lock no worker is half started, so the child knows every pipe it inherits.
            os.register_at_fork(
                before=self._lock.acquire,
                after_in_parent=self._lock.release,
                after_in_child=self._disown,
            )

    @contextmanager
    def borrow(self, runtime: Runtime) -> Iterator[Worker]:
        worker = self._take(runtime)
        try:
            yield worker
        finally:
            with self._lock:
                if worker.alive:
                    self._idle.append(worker)
                else:
                    self._retire(worker)

    def close(self) -> None:
        """Stop the idle workers. A busy one ends by itself when this process does."""
        with self._lock:
            while self._idle:
                self._retire(self._idle.pop())

    def _retire(self, worker: Worker) -> None:
        self._all.discard(worker)
        worker.stop()

    def _take(self, runtime: Runtime) -> Worker:
        with self._lock:
            while self._idle:
                worker = self._idle.pop()
                if worker.alive and worker.runtime == runtime:
                    return worker
                self._retire(worker)
        runtime.install()
        with self._lock:
            worker = Worker(runtime)
            self._all.add(worker)
        return worker

    def _disown(self) -> None:
        for worker in self._all:
            worker.disown()
        self._all.clear()
        self._idle.clear()
        self._lock.release()
