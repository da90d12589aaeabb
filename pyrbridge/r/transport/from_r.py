"""R values as Python values: plain arrays for the engines, or with nothing lost for users."""

import contextlib
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from pyrbridge.r.transport.refs import RObject
from pyrbridge.r.transport.text import as_objects
from pyrbridge.r.transport.values import RDict, RList, remember
from pyrbridge.r.transport.wire import NA_INTEGER, Node

_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}
# Classes that have a Python scalar, and the attributes that it expresses.
_SCALAR_ATTRIBUTES = {
    "Date": {"class"},
    "POSIXct": {"class", "tzone"},
    "difftime": {"class", "units"},
}


def to_arrays(node: Node) -> Any:
    """Shapes never depend on length. Names are dropped, and NA among numbers becomes NaN."""
    if node.type in _SHAPELESS:
        return _SHAPELESS[node.type](node)
    if _is_frame(node):
        return _frame(node, to_arrays)
    if node.type == "list":
        items = [to_arrays(child) for child in node.data]
        return dict(zip(node.attribute("names"), items, strict=True)) if _has_keys(node) else items
    if _class(node):
        return _classed(node)
    if node.type == "character":
        values = as_objects(node.data)
    elif node.type in ("double", "complex"):
        values = node.data
        # R's NA is a signalling NaN, on which numpy's arithmetic warns.
        if values.size and np.isnan(values.view(np.float64).min()):
            values[np.isnan(values)] = np.nan
    else:
        values, missing = _numbers(node)
        if missing.any():
            values = np.where(missing, np.nan, values)
    shape = node.attribute("dim")
    return values if shape is None else values.reshape(shape, order="F")


def to_python(node: Node) -> Any:
    """Names, NA and attributes are kept, and a bare vector of length one is a scalar."""
    if node.type in _SHAPELESS:
        return _SHAPELESS[node.type](node)
    value: Any
    if _is_frame(node):
        value = _frame(node, _column)
    elif node.type == "list":
        value = _list(node)
    elif "dim" in node.attributes:
        value = _array(node, tuple(node.attribute("dim").tolist()))
    elif "names" in node.attributes:
        value = _series(_vector(node), pd.Index(as_objects(node.attribute("names"))))
    else:
        value = _vector(node)
        if len(value) == 1 and _SCALAR_ATTRIBUTES.get(_class(node), set()) >= set(node.attributes):
            return _scalar(value[0])
        if not node.attributes and node.type != "character":
            return value
        value = value.view()  # not the node's own array, which would then never be freed
    remember(value, node)
    return value


def _class(node: Node) -> str:
    """The class that decides a vector's Python type, if it has one."""
    if node.type in ("logical", "integer", "double"):
        for name in ("factor", *_SCALAR_ATTRIBUTES):
            if name in node.attribute("class", ()):
                return name
    return ""


def _object(node: Node) -> RObject:
    return RObject(node)


_SHAPELESS = {
    "NULL": lambda node: None,
    "opaque": _object,
    "held": _object,
    "raw": lambda node: node.data.tobytes(),
}


def _objects(items: list[Any]) -> np.ndarray:
    return np.fromiter(items, object, len(items))


def _series(values: Any, index: pd.Index) -> pd.Series:
    return pd.Series(values, index, copy=False)


def _scalar(item: Any) -> Any:
    if item is None:
        return pd.NA
    return item.item() if isinstance(item, np.generic) else item


def _is_frame(node: Node) -> bool:
    return node.type == "list" and "data.frame" in node.attribute("class", ())


def _has_keys(node: Node) -> bool:
    names = node.attribute("names")
    return names is not None and all(names) and len(set(names)) == len(names)


def _list(node: Node) -> Any:
    items = [to_python(child) for child in node.data]
    if _has_keys(node):
        return RDict(zip(node.attribute("names"), items, strict=True))
    unnamed = RList(items)
    unnamed.names = node.attribute("names")
    return unnamed


def _numbers(node: Node) -> tuple[np.ndarray, np.ndarray]:
    """The values of a numeric or logical vector, and which of them are NA."""
    if node.type in ("logical", "integer"):
        return node.data.astype(bool if node.type == "logical" else np.int64), (
            node.data == NA_INTEGER
        )
    missing = np.isnan(node.data)
    if missing.any():
        missing[missing] = node.data.real[missing].view(np.uint64) & 0xFFFF_FFFF == 1954
        return np.where(missing, np.nan, node.data), missing
    return node.data, missing


def _vector(node: Node) -> Any:
    """An atomic vector as a flat array: numpy's, or pandas' where that is needed to hold NA."""
    if _class(node):
        return _classed(node)
    if node.type == "character":
        return as_objects(node.data)
    values, missing = _numbers(node)
    if not missing.any():
        return values
    if node.type == "complex":
        return np.where(missing, pd.NA, values.astype(object))
    nullable = {
        "logical": pd.arrays.BooleanArray,
        "integer": pd.arrays.IntegerArray,
        "double": pd.arrays.FloatingArray,
    }
    return nullable[node.type](values, missing)


def _classed(node: Node) -> Any:
    """Factors, dates and times."""
    match _class(node):
        case "factor":
            levels = pd.Index(node.attribute("levels", []))
            # pandas has no level for NA, and no repeated level.
            categories = levels.dropna().unique()
            recoding = np.append(-1, categories.get_indexer(levels))
            codes = recoding[np.where(node.data == NA_INTEGER, 0, node.data)]
            ordered = "ordered" in node.attribute("class")
            return pd.Categorical.from_codes(codes, categories, ordered)
        case "Date":
            return _ticks(node, 1, "datetime64[D]", np.floor).astype(object)
        case "POSIXct":
            times = pd.DatetimeIndex(_ticks(node, 1e6, "datetime64[us]", np.rint))
            if zone := node.attribute("tzone", [""])[0]:
                times = times.tz_localize("UTC")
                with contextlib.suppress(LookupError, ValueError):  # an unknown zone stays UTC
                    times = times.tz_convert(ZoneInfo(zone).key)
            return times.array
        case _:
            scale = 1e6 * _SECONDS[node.attribute("units")[0]]
            return pd.array(_ticks(node, scale, "timedelta64[us]", np.rint))


def _ticks(node: Node, scale: float, dtype: str, rounding: np.ufunc) -> np.ndarray:
    values, missing = _numbers(node)
    missing |= ~np.isfinite(values)
    ticks = rounding(np.where(missing, 0.0, values) * scale).astype(np.int64)
    ticks[missing] = np.iinfo(np.int64).min  # NaT
    return ticks.view(dtype)


def _column(node: Node) -> Any:
    if node.type == "list" or len(node.attribute("dim", ())) > 1:
        return to_python(node)
    return node.data if node.type == "raw" else _vector(node)


def _frame(node: Node, convert: Any) -> pd.DataFrame:
    index = _row_index(node.attributes.get("row.names", Node("integer", ())))
    names, columns = [], []
    for name, child in zip(node.attribute("names", ()), node.data, strict=True):
        column = convert(child)
        if getattr(column, "ndim", 1) > 1:
            # A column that is itself a matrix or a frame is spread out, as R prints it.
            parts = pd.DataFrame(column)
            for number, (label, part) in enumerate(parts.items(), 1):
                names.append(f"{name}.{label if isinstance(label, str) else number}")
                columns.append(part.array)
            continue
        if isinstance(column, dict | list):
            column = _objects(list(column.values() if isinstance(column, dict) else column))
        names.append(name)
        columns.append(column)
    return _table(columns, index, pd.Index(names))


def _table(columns: list[Any], index: pd.Index, labels: pd.Index) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(len(index)), copy=False)
    frame.index, frame.columns = index, labels
    return frame


def _row_index(names: Node) -> pd.Index:
    if names.type == "character":
        return pd.Index(list(names.data))
    if len(names.data) == 2 and names.data[0] == NA_INTEGER:
        count = int(names.data[1])
        return pd.RangeIndex(-count) if count < 0 else pd.Index(np.arange(1, count + 1))
    return pd.Index(names.data.astype(np.int64)) if len(names.data) else pd.RangeIndex(0)


def _array(node: Node, shape: tuple[int, ...]) -> Any:
    """A matrix or array: pandas if it has names, else numpy, masked where it has NA."""
    values = _vector(node)
    if "dimnames" not in node.attributes:
        if isinstance(values, np.ndarray) or _class(node):
            return np.asarray(values).reshape(shape, order="F")
        return np.ma.masked_array(*_numbers(node)).reshape(shape, order="F")
    titles = node.attributes["dimnames"].attribute("names") or [None] * len(shape)
    axes = [
        pd.Index(list(labels.data) or range(size), name=title or None)
        for labels, size, title in zip(node.attribute("dimnames"), shape, titles, strict=True)
    ]
    if len(shape) == 1:
        return _series(values, axes[0])
    if len(shape) > 2:
        # R's first index runs fastest, and pandas' last.
        index = pd.MultiIndex.from_product(axes[::-1])
        return _series(values, index.reorder_levels(range(len(shape) - 1, -1, -1)))
    if isinstance(values, np.ndarray):
        return pd.DataFrame(values.reshape(shape, order="F"), *axes, copy=False)
    rows = shape[0]
    return _table([values[j * rows : (j + 1) * rows] for j in range(shape[1])], *axes)
