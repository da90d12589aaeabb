"""What the user's own functions and estimators depend on, as far as Python shows it.

A checkpoint uses this only to decide how many stored answers to compute again.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from pyrbridge.storage.fingerprints import describe, fingerprint

_DEPTH = 4  # of helpers that call helpers


def find_user_code(option: Any) -> list[Any]:
    """The functions and estimators among a call's options."""
    if isinstance(option, Mapping):
        option = list(option.values())
    if isinstance(option, list | tuple):
        return [found for item in option for found in find_user_code(item)]
    acts = callable(option) or hasattr(option, "fit") or hasattr(option, "get_n_splits")
    return [option] if acts and not hasattr(option, "shape") else []  # a column may be named fit


def captured_state(code: list[Any]) -> dict[str, str]:
    """A digest of each variable, attribute and helper that `code` refers to."""
    state, seen = {}, set()
    level = {str(position): value for position, value in enumerate(code)}
    for _ in range(_DEPTH):
        inner: dict[str, Any] = {}
        for path, value in level.items():
            if id(value) not in seen:
                seen.add(id(value))
                parts = dict(_parts(value))
                inner |= {f"{path}.{name}": part for name, part in parts.items()}
                state[path] = _digest(value) if isinstance(value, FunctionType) or not parts else ""
        level = inner
    return state | {path: _digest(value) for path, value in level.items()}


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    match value:
        case FunctionType():
            cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
            yield from ((name, cell.cell_contents) for name, cell in cells)
            yield "defaults", (value.__defaults__, value.__kwdefaults__)
            used = _names(value.__code__) & value.__globals__.keys()
            yield from ((name, value.__globals__[name]) for name in sorted(used))
        case partial():
            yield from {"function": value.func, "bound": (value.args, value.keywords)}.items()
        case MethodType():
            yield from {"function": value.__func__, "self": value.__self__}.items()
        case _ if callable(value) and not isinstance(value, type):
            members = vars(type(value)) | getattr(value, "__dict__", {})
            yield from ((k, v) for k, v in members.items() if k == "__call__" or k[:2] != "__")


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _digest(value: Any) -> str:
    import joblib

    if not isinstance(value, FunctionType | ModuleType):
        try:
            return str(joblib.hash(value))
        except Exception:  # it holds a lock, a file or a lambda
            pass
    return fingerprint([repr(describe(value))])
