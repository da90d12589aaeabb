"""Any R function or data set, with nothing lost on the way."""

import difflib
import re
from pathlib import Path
from typing import Any

import pandas as pd

from pyrbridge import r_deps
from pyrbridge.errors import InputError, LimitError, RCrashError, RError, RUnavailableError, listing
from pyrbridge.r.transport.bridge import evaluate, r_versions, run_script
from pyrbridge.r.transport.from_r import to_arrays, to_python
from pyrbridge.r.transport.values import RList

_FUNCTION = re.compile(r"(?:(?P<package>[A-Za-z][\w.]*)::)?(?P<name>[\w.]+(?:<-)?|[^\w\s]+|%\w+%)")


def call(function: str, /, *arguments: Any, **named: Any) -> Any:
    """Call the R function "name" or "package::name".

    Keywords are R's own. `na_rm=True` stands for `**{"na.rm": True}` where the function, or one of
    its methods, has that argument.
    Text is always data, never code. docs/r-runtime.md lists the conversions.
    """
    found = _FUNCTION.fullmatch(function) if isinstance(function, str) else None
    if found is None:
        raise InputError(
            f"{function!r} is not the name of an R function. Write it as 'median' or "
            "'stats::median', and give its arguments after it."
        )
    request = {**found.groupdict(), "arguments": _argument_list(arguments, named)}
    try:
        return to_python(evaluate("calls", "call_function", request, session=True))
    except RecursionError:
        raise LimitError(f"The result of {function} is nested too deeply for Python.") from None


def data(name: str, package: str = "datasets") -> Any:
    """The data set `name` of an installed R package."""
    reply = to_python(evaluate("calls", "read_data", {"name": name, "package": package}))
    if "value" in reply:
        return reply["value"]
    available = [reply["available"]] if isinstance(reply["available"], str) else reply["available"]
    close = difflib.get_close_matches(name, available) or list(available)
    cure = f"Try {listing(close)}." if close else "It has none."
    raise InputError(f"The R package {package!r} has no data set {name!r}. {cure}")


def versions(*packages: str) -> dict[str, str]:
    """The versions of R, rpy2 and `packages`: by default, pyrbridge's and those you installed."""
    if packages:
        found = r_versions(*packages)
        return {name: found[name] for name in ("R", "rpy2", *packages)}
    ours = [*r_deps.needed_packages(), "mfp"]
    present = run_script("installation", "package_versions", packages=ours)[2:]
    return r_versions() | {name: v for name, v in zip(ours, present, strict=True) if v}


def call_source(source: str, /, *arguments: Any, **named: Any) -> Any:
    """Call a user's R function, given as source text. Values come back as from `run_script`."""
    request = {"source": source, "arguments": _argument_list(arguments, named)}
    return to_arrays(evaluate("calls", "call_source", request, session=True))


def read_rds(path: str | Path) -> pd.DataFrame:
    """The data frame or matrix in an .rds file."""
    file = Path(path).expanduser().absolute()
    if not file.is_file():
        raise InputError(f"Cannot read {path}: there is no such file. Check the path.")
    try:
        return to_python(evaluate("calls", "read_rds", {"path": file}))
    except (RCrashError, RUnavailableError):
        raise
    except RError as error:
        raise InputError(
            f"Cannot read {path}: {error}. Save a data frame with R's saveRDS()."
        ) from None


def _argument_list(arguments: tuple[Any, ...], named: dict[str, Any]) -> RList:
    values = RList([*arguments, *named.values()])
    if named:
        values.names = [*[""] * len(arguments), *named]
    return values
