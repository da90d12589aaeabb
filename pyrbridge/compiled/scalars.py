"""Named numbers that a kernel can change in place."""

from operator import itemgetter
from typing import Any, ClassVar, Self

import numpy as np

_DTYPES = {int: np.int64, float: np.float64, bool: np.bool_}
_Void: Any = np.void  # which np.record extends too, though NumPy's stubs forbid it


def _field(name: str) -> property:
    return property(itemgetter(name), lambda record, value: record.__setitem__(name, value))


class Scalars(_Void):
    """A subclass's annotations become the fields of a NumPy record.

    A NamedTuple's numbers are fixed. A record's can be assigned, as attributes, in a kernel and in
    Python alike, and a kernel receives the whole record as one pointer.
    """

    _layout: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls) -> None:
        fields = [(name, _DTYPES[kind]) for name, kind in cls.__annotations__.items()]
        cls._layout = np.dtype((cls, np.dtype(fields, align=True)))
        for name, _ in fields:
            setattr(cls, name, _field(name))

    @classmethod
    def zeros(cls) -> Self:
        return np.zeros(1, cls._layout)[0]
