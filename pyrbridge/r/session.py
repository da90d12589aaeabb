"""An R of one's own: its variables, its seed, its options and its refs."""

import os
import re
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pyrbridge.errors import InputError, LimitError, RError, RUnavailableError
from pyrbridge.options import check_number
from pyrbridge.r.namespaces import Namespace, Package
from pyrbridge.r.packages import calls, installation
from pyrbridge.r.plots import Plot, draw
from pyrbridge.r.runtime.first_need import provide, provide_for_code
from pyrbridge.r.runtime.locate import current_runtime
from pyrbridge.r.transport.bridge import absent_message
from pyrbridge.r.transport.from_r import to_python
from pyrbridge.r.transport.pool import start_worker
from pyrbridge.r.transport.refs import Ref
from pyrbridge.r.transport.requests import Caller, Reply, absent_package, ask, value_of
from pyrbridge.r.transport.rows import MOST_FRAMES, Rows, SentRows, fits_a_subset
from pyrbridge.r.transport.to_r import arguments_to_r, rows_sent, to_r
from pyrbridge.r.transport.wire import Node
from pyrbridge.r.transport.worker import Worker

_FUNCTION = re.compile(r"(?:(?P<package>[A-Za-z][\w.]*)::)?(?P<name>[\w.]+(?:<-)?|[^\w\s]+|%\w+%)")
_NAME = re.compile(r"[\w.]+")
_ASSIGNED = re.compile(r"(?<![\w.])([\w.]+)\s*<<?-")
_sessions: "weakref.WeakSet[Session]" = weakref.WeakSet()


class Session:
    """An R process of its own, started on first use. Use it in a `with` block, or `close()` it.

    A call that lasts longer than `timeout` seconds raises `RTimeoutError`. With `echo=False`, what
    R prints is discarded. Threads that share a session take turns; sessions run side by side.
    """

    def __init__(self, *, timeout: float | None = None, echo: bool = True) -> None:
        self.timeout = None if timeout is None else check_number("timeout", timeout)
        self.echo = echo
        self._lock = threading.Lock()
        self._worker: Worker | None = None
        self._closed = False
        self._rows: dict[str, Rows] = {}
        _sessions.add(self)

    def run(self, code: str, /, **values: Any) -> Any:
        """Run R code, with each keyword bound to its value, and return the last expression's value.

        The bindings last for this call. Variables that the code assigns last for the session.
        """
        return self._evaluate("run_code", _code(code), (), values)

    def ref(self, code: str, /, **values: Any) -> Ref:
        """As `run`, but the value stays in R."""
        return Ref(self._evaluate("keep_code", _code(code), (), values)._node)

    def call(self, function: str | Ref, /, *arguments: Any, **named: Any) -> Any:
        """Call the R function "name" or "package::name".

        Keywords are R's own. `na_rm=` stands for `na.rm=`, and `lambda_=` for `lambda=`.
        Text is data, except where R expects a formula or a `subset` of rows.
        """
        return self._evaluate("call_function", _function(function), arguments, named)

    def source(self, path: str | os.PathLike[str], /, **values: Any) -> Namespace:
        """Run an R file in the session. What it defines is the result's attributes."""
        file = Path(path).expanduser().absolute()
        if not file.is_file():
            raise InputError(f"Cannot read {path}: there is no such file. Check the path.")
        provide_for_code(file.read_text(encoding="latin-1"))
        defined = self._evaluate("source_file", Node("character", [str(file)]), (), values)
        return Namespace(str(path), defined)

    def plot(
        self,
        code: str,
        /,
        *,
        to: str | os.PathLike[str] | None = None,
        size: tuple[float, float] = (7, 5),
        dpi: float = 96,
        **values: Any,
    ) -> Plot:
        """Run R code that draws. The result shows in a notebook, and `to` names a file to write.

        The file may be .png, .jpg, .svg or .pdf. `size` is the width and height in inches.
        """
        lines = _code(code)
        return draw(
            lambda *device: self._evaluate("plot_code", Node("list", [lines, *device]), (), values),
            to,
            size,
            dpi,
        )

    def package(self, name: str) -> Package:
        """An R package, fetched if it is missing. Its functions and data sets are attributes."""
        target = Node("character", [_package_name(name)])
        contents = self._evaluate("package_contents", target, (), {})
        if contents is None:
            self.install(name)
            contents = self._evaluate("package_contents", target, (), {})
        if contents is None:
            raise RUnavailableError(absent_message(name, current_runtime()))
        return Package(self, name, contents)

    def data(self, name: str, package: str = "datasets") -> Any:
        """The data set `name` of an installed R package."""
        return calls.data(name, package)

    def install(self, *specs: str, **options: Any) -> Any:
        """As `pr.r.install`. Every session then has the packages."""
        return installation.install(*specs, **options)

    def reset(self, seed: int | None = None) -> None:
        """Start afresh in the same process: no variables, attached packages or changed options."""
        self._evaluate("reset", Node("NULL", ()), (), {"seed": seed})
        self._rows.clear()

    def close(self) -> None:
        """End R. Its refs can no longer be used."""
        self._closed = True
        if self._worker is not None:
            self._worker.stop("its session was closed")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("A session cannot be copied or pickled. Start one in each process.")

    def _inspect(self, function: str, ref: Ref, arguments: Mapping[str, Any]) -> Any:
        """Serves the methods of `Ref`."""
        return self._evaluate(function, ref._node, (), arguments)

    def _printed(self, value: Any) -> str:
        return str(self._evaluate("printed", to_r(value), (), {}))

    def _evaluate(
        self, function: str, target: Node, arguments: tuple[Any, ...], named: Mapping[str, Any]
    ) -> Any:
        """Call `function` of session.R with `target` and the list of the other values."""
        values = arguments_to_r(arguments, named)
        rows = rows_sent((*arguments, *named.values()), values.data)
        is_code = function in ("run_code", "keep_code")
        if rows and ("subset" in named or (is_code and fits_a_subset(target.data[0]))):
            for sent in rows:
                sent.was_subset = True
        if target.handle is not None:
            rows += target.handle.rows or ()
        elif is_code:
            rows = self._follow_rows(target.data[0], rows)
        try:
            reply = self._send(function, target, values, rows)
            if package := absent_package(reply):
                # The engines' packages are added on first need.
                if provide(current_runtime(), [package]):
                    return self._evaluate(function, target, arguments, named)
                raise RUnavailableError(absent_message(package, current_runtime()))
            return to_python(value_of(reply), rows, reply["fit"].handle if "fit" in reply else None)
        except RecursionError:
            raise LimitError("R's result is nested too deeply for Python.") from None

    def _follow_rows(self, code: str, rows: list[SentRows]) -> list[SentRows]:
        """A variable that is made from a frame keeps that frame's index for later calls."""
        if self._rows:
            earlier = [sent for name in _NAME.findall(code) for sent in self._rows.get(name, ())]
            rows = list(dict.fromkeys(rows + earlier))[:MOST_FRAMES]
        if rows:
            self._rows |= dict.fromkeys(_ASSIGNED.findall(code), rows)
        return rows

    def _send(self, function: str, target: Node, values: Node, rows: Rows) -> Reply:
        with self._lock:
            return self._ask(self._live_worker(), "session", function, (target, values), rows)

    def _ask(
        self, worker: Worker, caller: Caller, function: str, parts: tuple[Node, Node], rows: Rows
    ) -> Reply:
        options: dict[str, Any] = {"timeout": self.timeout, "echo": self.echo, "session": self}
        return ask(worker, caller, "session", function, parts, rows=rows, **options)

    def _live_worker(self) -> Worker:
        if self._closed:
            raise RError("This session is closed. Start another with pr.r.Session().")
        if self._worker is None or not self._worker.alive:
            if self._worker is not None:
                self._worker.stop()
            self._worker = start_worker(current_runtime(), for_user=True)
            weakref.finalize(self, self._worker.stop, "its session was dropped")
        return self._worker


def _code(code: str) -> Node:
    if not isinstance(code, str):
        raise InputError(f"R code must be text, not a {type(code).__name__}.")
    provide_for_code(code)
    return Node("character", [code])


def _function(function: str | Ref) -> Node:
    if isinstance(function, Ref):
        return function._node
    found = _FUNCTION.fullmatch(function) if isinstance(function, str) else None
    if found is None:
        raise InputError(
            f"{function!r} is not the name of an R function. Write it as 'median' or "
            "'stats::median', and give its arguments after it. pr.r.run takes code."
        )
    return Node("character", [found["name"], found["package"] or ""])


def _package_name(name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9.]*", name):
        raise InputError(
            f"{name!r} is not the name of an R package. For a version, call pr.r.install first."
        )
    return name


def _unlock_sessions() -> None:
    """A forked child has none of the threads that held the locks."""
    for session in _sessions:
        session._lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_sessions)
