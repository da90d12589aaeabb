"""What keeps an R value whole in Python, so that it goes back to R as it came."""

import weakref
from typing import Any

from pyrbridge.r.transport.wire import Node


class RList(list[Any]):
    """An R list without usable names. It returns to R as a list, even if it holds only numbers.

    `names` is None, or the R names where some are blank or repeated.
    """

    names: list[str | None] | None = None


class RDict(dict[str, Any]):
    """A named R list, such as a fitted model. `fit.df_null` is `fit["df.null"]`."""

    def __getattr__(self, name: str) -> Any:
        for key in (name, name.replace("_", ".")):
            if key in self:
                return self[key]
        raise AttributeError(f"There is no {name!r} among {list(self)}.")


# Python's types have no place for some of what R attaches to a value: a class, the type of an NA,
# that a table is a matrix. So R's form is kept for as long as the Python value lives. It is kept
# beside the value because pandas would pass `attrs` on to every derived frame.
_origins: dict[int, Node] = {}


def remember(value: Any, origin: Node) -> None:
    """Note the R value that this very object was made from. `origin` must not hold `value`."""
    _origins[id(value)] = origin
    weakref.finalize(value, _origins.pop, id(value), None)


def origin_of(value: Any) -> Node | None:
    return _origins.get(id(value))
