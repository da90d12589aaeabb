"""Every exception and warning that pyrbridge raises."""

import sys
import warnings
from collections.abc import Iterable, Mapping
from types import FrameType, MappingProxyType
from typing import Any


class Error(Exception):
    """Base of all pyrbridge errors.

    If a run of replicates fails part of the way, `partial` is the result of the finished ones.
    """

    finished: Mapping[int, Any] = MappingProxyType({})  # the outputs of the jobs, by position
    partial: Any = None


class InputError(Error, ValueError):
    """The data, formula or an option cannot be used. The message names it and the cure."""


class LimitError(InputError):
    """The job is past one of the stated limits."""


class FitError(Error):
    """No usable fit could be had."""


class RError(Error):
    """R raised an error. `r_stack` has R's calls that were under way, outermost first."""

    r_stack: tuple[str, ...] = ()


class RTimeoutError(RError, TimeoutError):
    """R did not finish within its session's timeout."""


class RCrashError(RError):
    """The R process died. The message holds its last output."""


class RUnavailableError(RError):
    """R, or one of its packages, is not installed and could not be fetched."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C in a long run. `partial` is the result of the finished work, if there is one."""

    def __init__(self, finished: dict[int, Any]) -> None:
        super().__init__()
        self.finished = finished
        self.partial: Any = None

    def __str__(self) -> str:
        if self.partial is None:
            return ""
        return "the finished replicates are in this exception's .partial (sys.last_value.partial)"


class DataWarning(UserWarning):
    """Rows or columns were left out."""


class FitWarning(UserWarning):
    """Fits failed, separated or did not converge."""


class RWarning(UserWarning):
    """R raised a warning."""


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the user's own line, however deep in the package the cause was found."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "pyrbridge":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def is_watched() -> bool:
    """Whether a person sees standard error, at a terminal or in a notebook."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a message: `'a', 'b' and 3 more`."""
    quoted = [repr(str(name)) for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def in_words(names: Iterable[str], most: int = 25) -> str:
    """`a, b and c`."""
    items = list(names)
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
