"""One request to a worker, and its reply as values, warnings or an exception."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pyrbridge.errors import RCrashError, RError, RWarning, warn
from pyrbridge.r.transport import frames, wire
from pyrbridge.r.transport.handles import Handle
from pyrbridge.r.transport.wire import Node
from pyrbridge.r.transport.worker import Worker

# An "engine" starts with R's default generator, and a user's own "function" does not. A "session"
# and a "spare" worker get handles. Nothing may depend on a spare worker's handles.
Caller = Literal["engine", "function", "session", "spare"]
Reply = dict[str, Node]

_NULL = Node("NULL", ())


def ask(
    worker: Worker,
    caller: Caller,
    script: str | Path,
    function: str,
    parts: Sequence[Node],
    *,
    timeout: float | None = None,
    echo: bool = False,
    session: Any = None,
    rows: Any = None,
) -> Reply:
    """Call `function` of packages/<script>.R, or of the file `script` if it is a Path."""
    holdings = worker.holdings
    head = Node("character", [caller, _script_path(script), function, _working_folder()])
    dropped = holdings.take_dropped()
    try:
        request = Node("list", [head, Node("double", dropped) if dropped else _NULL, *parts])
        buffers = wire.pack(request, holdings)
    except BaseException:
        holdings.dropped.extend(dropped)
        raise
    answer = worker.exchange(buffers, timeout, echo)
    try:
        node = wire.unpack(answer, lambda id: Handle(holdings, id, session, rows))
    except frames.BrokenFrame as error:
        worker.stop()
        raise RCrashError(f"R died: {error}.") from None
    return dict(zip(node.attributes["names"].data, node.data, strict=True))


def value_of(reply: Reply) -> Node:
    """Pass on R's warnings, then return its value or raise its error."""
    if "warnings" in reply:
        for message in reply["warnings"].data:
            warn(message, RWarning)
    if "value" in reply:
        return reply["value"]
    error = RError(reply["error"].data[0])
    if stack := tuple(reply.get("stack", _NULL).data):
        error.r_stack = stack
        calls = [f"  {number}. {call}" for number, call in enumerate(stack, 1)]
        error.add_note("\n".join(["R's calls, the most recent last:", *calls]))
    raise error


def absent_package(reply: Reply) -> str | None:
    """The package whose absence caused the error, if any."""
    return next(iter(reply.get("absent", _NULL).data), None)


def _script_path(script: str | Path) -> str:
    return str(script.absolute()) if isinstance(script, Path) else _own_script(script)


@cache
def _own_script(name: str) -> str:
    return str(Path(__file__).parents[1] / "packages" / f"{name}.R")


def _working_folder() -> str | None:
    """Relative paths mean in R what they mean here."""
    try:
        return os.getcwd()  # noqa: PTH109
    except FileNotFoundError:
        return None
