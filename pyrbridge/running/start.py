"""The first step of every public function that runs jobs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

from pyrbridge import __version__
from pyrbridge.running.checkpoint import Checkpoint
from pyrbridge.running.execution import Executor
from pyrbridge.running.provenance import Call
from pyrbridge.running.seeds import resolve_seed
from pyrbridge.running.user_code import find_user_code
from pyrbridge.storage.archive import PathLike
from pyrbridge.storage.fingerprints import describe


class Data(Protocol):
    """What a call records of its data. `Design` is one."""

    @property
    def data_hash(self) -> str: ...
    @property
    def rows_dropped(self) -> int: ...


def start_call(
    verb: str,
    data: Data | None,
    options: Mapping[str, Any],
    *,
    engine: str,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: PathLike | None = None,
) -> tuple[Call, Executor]:
    """Fix the call's seed and record, and open its checkpoint.

    `options` must hold whatever else decides the result, including the user's own functions and
    estimators themselves.
    """
    executor = Executor(n_jobs, progress)
    data_hash, rows_dropped = (data.data_hash, data.rows_dropped) if data else ("", 0)
    call = Call(verb, engine, resolve_seed(seed), describe(options), data_hash, rows_dropped)
    if checkpoint is None:
        return call, executor
    identity = {"verb": verb, "engine": engine, "data": data_hash, **call.options}
    identity["pyrbridge version"] = __version__
    opened = Checkpoint(
        checkpoint, identity, find_user_code(options), call.seed, drawn=seed is None
    )
    return replace(call, seed=opened.seed), Executor(n_jobs, progress, opened)
