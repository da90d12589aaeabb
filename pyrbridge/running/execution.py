"""Running a function's jobs: cores, progress, checkpoints and Ctrl-C."""

import sys
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeVar

from pyrbridge.errors import Error, InputError, Interrupted, RCrashError
from pyrbridge.running.checkpoint import Checkpoint
from pyrbridge.running.job import Watch, current_watch, running
from pyrbridge.running.progress import Progress

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Output = TypeVar("Output")

_CRASH_RETRIES = 2

# Watches cannot be pickled, so jobs look theirs up. In another process they find none.
_watches: dict[str, Watch] = {}


@dataclass(eq=False)
class _Stage:
    """What all jobs of a stage share."""

    task: Callable[[Any, Any], Any]
    shared: Any
    token: str

    def __sizeof__(self) -> int:
        # joblib's Dask backend sends an argument to the cluster once only if it looks large.
        return 1 << 20


def _run_job(stage: _Stage, position: int, item: Any) -> tuple[int, Any]:
    with running(_watches.get(stage.token), position):
        for _ in range(_CRASH_RETRIES):
            try:
                return position, stage.task(stage.shared, item)
            except RCrashError:
                continue  # a job depends on its arguments alone, so a new worker repeats it
        return position, stage.task(stage.shared, item)


class Executor:
    """Runs jobs. It holds what `n_jobs`, `progress` and `checkpoint` mean in every function."""

    def __init__(
        self,
        n_jobs: int | None = None,
        progress: bool | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"n_jobs={n_jobs!r} must be a number of cores, or -1 for all.")
        self.n_jobs, self.progress, self._checkpoint = n_jobs, progress, checkpoint
        self._bar: Progress | None = None

    def one_at_a_time(self) -> "Executor":
        """For jobs that each use all the cores and show their own progress."""
        return Executor(1, False, self._checkpoint)

    @contextmanager
    def bar(self, label: str, total: float, hint: str = "") -> Iterator[Progress]:
        """One progress bar for every `map` inside, whose `sizes` count towards `total`."""
        if self._bar is not None:
            yield self._bar
            return
        self._bar = Progress(label, total, self.progress, hint)
        try:
            yield self._bar
        finally:
            self._bar.close()
            self._bar = None

    def map(
        self,
        label: str,
        task: Callable[[Shared, Item], Output],
        shared: Shared,
        items: Sequence[Item],
        *,
        sizes: Sequence[float] | None = None,
        hint: str = "",
    ) -> list[Output]:
        """Return `task(shared, item)` for each item, in order.

        `items` must not depend on `n_jobs`, and outputs must be values that can be saved: that
        is what lets a checkpoint resume. `sizes` weighs the items on the progress bar, which
        adds `hint` when the stage looks like taking minutes.
        """
        number = self._checkpoint.next_stage() if self._checkpoint else 0
        finished = self._checkpoint.finished(number) if self._checkpoint else {}
        pending = [(i, item) for i, item in enumerate(items) if i not in finished]
        weights, done = sizes or [1.0] * len(items), [0.0] * len(items)
        with self.bar(label, sum(weights), hint) as bar:

            def advance(position: int, fraction: float) -> None:
                bar.advance((fraction - done[position]) * weights[position])
                done[position] = max(fraction, done[position])

            for position in finished:
                advance(position, 1.0)
            stage = _Stage(task, shared, uuid.uuid4().hex)
            watch = _watches[stage.token] = Watch(advance, parent=current_watch())
            try:
                with closing(self._outputs(stage, pending, watch)) as outputs:
                    for position, output in outputs:
                        finished[position] = output
                        if self._checkpoint:
                            self._checkpoint.record(number, position, output)
                        advance(position, 1.0)
            except KeyboardInterrupt:
                raise Interrupted(finished) from None
            finally:
                del _watches[stage.token]
        return [finished[position] for position in range(len(items))]

    def _outputs(
        self, stage: _Stage, pending: list[tuple[int, Any]], watch: Watch
    ) -> Generator[tuple[int, Any], None, None]:
        # Importing joblib takes longer than most runs, and only its users can have set a backend.
        if self.n_jobs == 1 or (self.n_jobs is None and "joblib" not in sys.modules):
            yield from (_run_job(stage, *job) for job in pending)
            return
        remaining, idle_tries = dict(pending), 0
        try:
            while remaining:
                try:
                    for position, output in _in_parallel(stage, remaining, self.n_jobs):
                        del remaining[position]
                        idle_tries = 0
                        yield position, output
                except CancelledError as error:
                    # A Dask worker died with the only copy of the data. A new call sends it again.
                    idle_tries += 1
                    if idle_tries > _CRASH_RETRIES:
                        raise Error(
                            "The cluster's workers keep dying. See their logs, and give each "
                            "more memory if that is the cause."
                        ) from error
        finally:
            watch.cancelled.set()


def _in_parallel(stage: _Stage, jobs: dict[int, Any], n_jobs: int | None) -> Any:
    import joblib

    # Kernels release the GIL and R runs in its own processes, so threads are enough.
    streams = joblib.parallel.get_active_backend(prefer="threads")[0].supports_return_generator
    returns = "generator_unordered" if streams else "list"
    parallel = joblib.Parallel(n_jobs, prefer="threads", return_as=returns)
    return parallel([joblib.delayed(_run_job)(stage, *job) for job in jobs.items()])
