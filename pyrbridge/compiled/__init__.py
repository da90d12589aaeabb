"""How kernels are compiled: cached on disk, and free of the GIL so that threads scale."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from pyrbridge.compiled.cache import KernelCache
from pyrbridge.compiled.waiting import interruptible

F = TypeVar("F", bound=Callable[..., Any])

_STRICT: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
_VECTOR: dict[str, Any] = {**_STRICT, "fastmath": {"reassoc", "contract", "nsz"}}
WORKSPACE_OPTIONS: dict[str, Any] = {**_VECTOR, "_nrt": False, "no_cfunc_wrapper": True}

# numba compiles a kernel again for each constant that it is called with. These hide the constant.
as_int = cast(Callable[[int], int], np.int64)
as_bool = cast(Callable[[bool], bool], np.bool_)


def _compiled(function: F, **options: Any) -> F:
    if vars(numba.config)["DISABLE_JIT"]:
        return function
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = KernelCache(function)
    dispatcher.compile = interruptible()(dispatcher.compile)
    return cast(F, dispatcher)


def kernel(function: F) -> F:
    """Compile with strict floating-point arithmetic."""
    return _compiled(function, **_STRICT)


def workspace_kernel(function: F) -> F:
    """Compile a function that allocates nothing, with sums free to be reordered so that they
    vectorise. NaN and inf still work.

    numba then need not count references to arrays. For tiny steps on records of many arrays, the
    counting would cost more than the arithmetic.
    """
    return _compiled(function, **WORKSPACE_OPTIONS)


def tiny_kernel(function: F) -> F:
    """A `workspace_kernel` whose machine code is merged into its callers: passing it a record
    of arrays would take longer than its work."""
    return _compiled(function, forceinline=True, **WORKSPACE_OPTIONS)


def inlined(function: F) -> F:
    """Paste into the calling kernel. Each level of calls compiles all that is below it again,
    so this suits a function with one caller and much beneath it."""
    return _compiled(function, inline="always", **WORKSPACE_OPTIONS)
