"""The session behind `pr.r.run` and the other functions of the module."""

import os
from typing import Any

from pyrbridge.r.runtime.locate import current_runtime
from pyrbridge.r.session import Session
from pyrbridge.r.transport import bridge
from pyrbridge.r.transport.pool import Pool
from pyrbridge.r.transport.requests import Reply
from pyrbridge.r.transport.rows import Rows
from pyrbridge.r.transport.wire import Node
from pyrbridge.r.transport.worker import Worker

# R's functions that change the session, or run code that may. So does any whose name begins "set".
_SETTERS = frozenset(
    """options library require attach detach loadNamespace assign rm remove source sys.source load
    data eval evalq do.call Sys.setenv Sys.unsetenv Sys.setlocale RNGkind RNGversion sink par pdf
    png svg jpeg registerS3method .libPaths tempfile tempdir file gzfile textConnection""".split()  # noqa: SIM905
)
_CHOOSING_VARIABLES = ("PYRBRIDGE_HOME", "PYRBRIDGE_R_PYTHON")


class DefaultSession(Session):
    """One state for all threads.

    While it has no state, any R gives the same answers. So a `call` that finds it busy does not
    wait, but goes to a spare worker.
    """

    def __init__(self) -> None:
        super().__init__()
        self._spares = Pool(for_user=True)
        self._has_state = False
        self._choice: list[str | None] = []
        bridge.on_stop.append(self._stop_idle)

    def __reduce__(self) -> Any:
        # Sent to another process, as by joblib, `pr.r.call` is that process's own.
        return "_default"

    def _send(self, function: str, target: Node, values: Node, rows: Rows) -> Reply:
        name = target.data[0] if target.type == "character" else "eval"
        stateless = function == "call_function" and not (name in _SETTERS or name[:3] == "set")
        if not stateless:
            self._has_state |= function.endswith("_code") or function in (
                "source_file",
                "call_function",
            )
        elif self._lock.locked() and not self._has_state and not _holds(values):
            with self._spares.borrow(current_runtime()) as worker:
                reply = self._ask(worker, "spare", function, (target, values), rows)
            # An environment must be made where it will be used.
            if "value" not in reply or not _holds(reply["value"]):
                return reply
        reply = super()._send(function, target, values, rows)
        self._has_state |= "changed" in reply
        return reply

    def _live_worker(self) -> Worker:
        choice = [os.environ.get(name) for name in _CHOOSING_VARIABLES]
        if choice != self._choice:
            if self._worker is not None and self._worker.runtime != current_runtime():
                self._worker.stop("another R was chosen")
            self._choice = choice
        return super()._live_worker()

    def _stop_idle(self) -> None:
        self._spares.close()
        if self._worker is not None and not self._has_state and not self._lock.locked():
            self._worker.stop("it was stopped")


def _holds(node: Node) -> bool:
    """Whether any part of a value exists only in one R process."""
    children: Any = node.data if node.type == "list" else ()
    return node.type == "held" or any(map(_holds, [*children, *node.attributes.values()]))


_default = DefaultSession()
call, run, ref = _default.call, _default.run, _default.ref
source, plot, package = _default.source, _default.plot, _default.package
