"""A stage is one task applied to many items. Each application is a job, run in any process."""

import os
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from pyrbridge.errors import DataWarning, FitWarning, RCrashError, RWarning
from pyrbridge.running.job import Watch, running

_CRASH_RETRIES = 2
_OUR_WARNINGS = (DataWarning, FitWarning, RWarning)

_Warnings = list[tuple[str, type[Warning]]]

# Watches cannot be pickled, so jobs look theirs up. In another process they find none.
_watches: dict[tuple[int, str], Watch] = {}
_kept_warnings: ContextVar[_Warnings | None] = ContextVar("kept_warnings", default=None)


@dataclass(frozen=True, eq=False)
class Stage:
    task: Callable[[Any, Any], Any]
    shared: Any
    token: str


class Outcome(NamedTuple):
    position: int
    output: Any
    warnings: _Warnings  # raised in another process, for the caller to raise again


@contextmanager
def watched_stage(task: Callable[[Any, Any], Any], shared: Any, watch: Watch) -> Iterator[Stage]:
    """A stage whose jobs in this process report to `watch`, and stop when the block ends."""
    key = os.getpid(), uuid.uuid4().hex
    _watches[key] = watch
    try:
        yield Stage(task, shared, key[1])
    finally:
        watch.cancelled.set()
        del _watches[key]


def run_job(stage: Stage, position: int, item: Any) -> Outcome:
    watch = _watches.get((os.getpid(), stage.token))
    with running(watch, position), _warnings_kept(watch is None) as kept:
        for _ in range(_CRASH_RETRIES):
            try:
                return Outcome(position, stage.task(stage.shared, item), kept)
            except RCrashError:
                continue  # a job depends on its arguments alone, so a new worker repeats it
        return Outcome(position, stage.task(stage.shared, item), kept)


@contextmanager
def _warnings_kept(remote: bool) -> Iterator[_Warnings]:
    kept: _Warnings = []
    if not remote:
        yield kept
        return
    _divert_warnings()
    token = _kept_warnings.set(kept)
    try:
        yield kept
    finally:
        _kept_warnings.reset(token)


@cache
def _divert_warnings() -> None:
    """Done once in a worker process, since `catch_warnings` is not safe among its threads."""
    show = warnings.showwarning

    def keep_or_show(message: Any, category: type[Warning], *where: Any, **more: Any) -> None:
        if (kept := _kept_warnings.get()) is not None and category in _OUR_WARNINGS:
            kept.append((str(message), category))
        else:
            show(message, category, *where, **more)

    warnings.showwarning = keep_or_show
    for category in _OUR_WARNINGS:
        warnings.simplefilter("always", category)
