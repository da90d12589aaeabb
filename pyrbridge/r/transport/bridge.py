"""Run a function of an R script in a worker. All of pyrbridge's own use of R comes through here."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pyrbridge.errors import RUnavailableError
from pyrbridge.r.runtime.first_need import provide, warn_if_out_of_bounds
from pyrbridge.r.runtime.inventory import named_versions
from pyrbridge.r.runtime.layers import stack_number
from pyrbridge.r.runtime.locate import Runtime, current_runtime
from pyrbridge.r.transport import wire
from pyrbridge.r.transport.from_r import to_arrays
from pyrbridge.r.transport.pool import Pool
from pyrbridge.r.transport.requests import absent_package, ask, value_of
from pyrbridge.r.transport.to_r import to_r

# Users' own functions may set seeds and options. They get workers apart from the engines'.
_engines, _functions = Pool(), Pool()
# What else `stop_workers` is to call.
on_stop: list[Callable[[], None]] = []


def run_script(script: str | Path, function: str, /, **arguments: Any) -> Any:
    """Call `function` of packages/<script>.R, or of the file `script` if it is a Path.

    Every atomic vector comes back as an array, whatever its length, and without its names.
    """
    return to_arrays(evaluate(script, function, arguments))


def evaluate(
    script: str | Path, function: str, arguments: Mapping[str, Any], *, session: bool = False
) -> wire.Node:
    """As `run_script`, but the value is left as R has it. `session` marks a user's own call."""
    values, runtime = to_r(dict(arguments)), current_runtime()
    with (_functions if session else _engines).borrow(runtime) as worker:
        reply = ask(worker, "function" if session else "engine", script, function, [values])
    if package := absent_package(reply):
        if provide(runtime, [package]):  # the engines' packages are added on first need
            return evaluate(script, function, arguments, session=session)
        raise RUnavailableError(absent_message(package, runtime))
    return value_of(reply)


def r_versions(*packages: str) -> dict[str, str]:
    """The versions of R, rpy2, `packages` and all that the user has installed."""
    runtime = current_runtime()
    return dict(_versions(runtime, packages, stack_number(runtime.stack)))


def stop_workers() -> None:
    """Stop this process's idle R workers, and forget the versions that they reported."""
    _engines.close()
    _functions.close()
    for stop in on_stop:
        stop()
    _versions.cache_clear()


@cache
def _versions(runtime: Runtime, packages: tuple[str, ...], stack: int) -> dict[str, str]:
    provide(runtime, packages)
    found = run_script("installation", "package_versions", packages=packages)
    versions = dict(zip(("R", "rpy2", *packages), found, strict=True))
    for package, version in versions.items():
        if version is None:
            raise RUnavailableError(absent_message(package, runtime))
        warn_if_out_of_bounds(package, version)
    return versions | named_versions(runtime)


def absent_message(package: str, runtime: Runtime) -> str:
    message = f"The R package {package!r} is not installed. Run `pyrbridge r install {package}`"
    if runtime.prefix:
        return f"{message}."
    return f"{message}, or set PYRBRIDGE_R_PYTHON=managed to use pyrbridge's own R."
