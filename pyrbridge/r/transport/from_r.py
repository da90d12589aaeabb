"""R values as Python values: plain arrays for the engines, or with nothing lost for users."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from pyrbridge.r.transport import meanings
from pyrbridge.r.transport.handles import Handle
from pyrbridge.r.transport.refs import RObject
from pyrbridge.r.transport.rows import Rows, frame_index, names_index
from pyrbridge.r.transport.text import CodedText, as_objects
from pyrbridge.r.transport.values import RDict, RFit, RList, TimeSeries, remember
from pyrbridge.r.transport.wire import NA_DOUBLE, NA_INTEGER, PANDAS_NA_BITS, Node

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
    if node.type == "sparse":
        return _sparse(node)
    if _is_frame(node):
        return _frame(node, to_arrays, ())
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
        if has_nan(values):
            values[np.isnan(values)] = np.nan
    else:
        values, missing = _numbers(node)
        if missing is not None:
            values = np.where(missing, np.nan, values)
    shape = node.attribute("dim")
    return values if shape is None else values.reshape(shape, order="F")


def to_python(node: Node, rows: Rows = (), handle: Handle | None = None) -> Any:
    """Names, NA and attributes are kept, and a bare vector of length one is a scalar.

    `rows` are those of the frames that R was given. `handle` is R's own hold on a fit.
    """
    if node.type in _SHAPELESS:
        return _SHAPELESS[node.type](node)
    value: Any
    if node.type == "double" and len(node.data) == 1 and not node.attributes:
        value = node.data.item()
        if value == value:
            return value
    if node.type == "sparse":
        value = _sparse(node)
    elif _is_frame(node):
        value = _frame(node, partial(_column, rows=rows), rows)
        meanings.note_columns(value, node)
    elif node.type == "list":
        value = _list(node, rows, handle)
    elif "dim" in node.attributes:
        value = _array(node, tuple(node.attribute("dim").tolist()), rows)
    elif "names" in node.attributes:
        value = _series(_vector(node), names_index(node.attribute("names"), rows))
    elif _is_time_series(node):
        value = _time_series(_with_nan(node), node)
    else:
        value = _vector(node)
        if len(value) == 1 and _SCALAR_ATTRIBUTES.get(_class(node), set()) >= set(node.attributes):
            value = _scalar(value[0])
            if not isinstance(value, pd.Timedelta):  # which has no place for its units
                return value
        elif not node.attributes and node.type != "character":
            return value
        else:
            value = value.view()  # not the node's own array, which would then never be freed
    remember(value, node, rows)
    return value


def _class(node: Node) -> str:
    """The class that decides a vector's Python type, if it has one."""
    if node.type in ("logical", "integer", "double"):
        for name in ("factor", *_SCALAR_ATTRIBUTES):
            if name in node.attribute("class", ()):
                return name
    return ""


def _sparse(node: Node) -> Any:
    from scipy.sparse import csc_array

    values, indices, starts, shape, names = node.data
    parts = _with_nan(values), indices.data.copy(), starts.data.copy()
    matrix = csc_array(parts, shape=tuple(shape.data.tolist()))
    matrix.dimnames = tuple(list(axis.data) or None for axis in names.data)
    return matrix


_SHAPELESS: dict[str, Callable[[Node], Any]] = {
    "NULL": lambda node: None,
    "opaque": RObject,
    "held": RObject,
    "raw": lambda node: node.data.tobytes(),
}


def _is_time_series(node: Node) -> bool:
    numeric = node.type in ("logical", "integer", "double")
    return numeric and "tsp" in node.attributes and "ts" in node.attribute("class", ())


def _time_series(values: np.ndarray, node: Node) -> TimeSeries:
    start, _, frequency = node.attribute("tsp")
    return TimeSeries.of(values, start, frequency)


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


def _list(node: Node, rows: Rows, handle: Handle | None) -> Any:
    items = [to_python(child, rows) for child in node.data]
    if _has_keys(node):
        entries = dict(zip(node.attribute("names"), items, strict=True))
        return RDict(entries) if handle is None else RFit(entries, node, handle)
    unnamed = RList(items)
    unnamed.names = list(node.attribute("names")) if "names" in node.attributes else None
    return unnamed


def _numbers(node: Node) -> tuple[np.ndarray, np.ndarray | None]:
    """The values of a numeric or logical vector, and which of them are NA, if any are."""
    data = node.data
    if node.type in ("logical", "integer"):
        values = data.astype(bool if node.type == "logical" else np.int64)
        return values, data == NA_INTEGER if data.size and data.min() == NA_INTEGER else None
    if node.had_nan is None:
        node.had_nan = has_nan(data)
    if not node.had_nan:
        return data, None
    missing = np.isnan(data)
    values, bits = np.where(missing, np.nan, data), data.real[missing].view(np.uint64)
    is_na = bits & np.uint64(0xFFFF_FFFF) == 1954
    if not is_na.any():
        return values, None
    if (bits == PANDAS_NA_BITS).all():
        return data.copy(), None
    missing[missing] = is_na
    return values, missing


def has_nan(values: np.ndarray) -> bool:
    """In one pass, and with no array of flags."""
    flat = values.view(np.float64) if values.dtype.kind == "c" else values
    with np.errstate(invalid="ignore"):
        return bool(flat.size and np.isnan(flat.min()))


def _with_nan(node: Node) -> np.ndarray:
    """A numpy array, in which NA is a NaN that R still knows for NA."""
    values, missing = _numbers(node)
    return values if missing is None else np.where(missing, NA_DOUBLE, values)


def _vector(node: Node) -> Any:
    """An atomic vector as a flat array: numpy's, or pandas' where that is needed to hold NA."""
    if _class(node):
        return _classed(node)
    if node.type == "character":
        return as_objects(node.data)
    values, missing = _numbers(node)
    if missing is None:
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
            levels = pd.Index(list(node.attribute("levels", [])))
            # pandas has no level for NA, and no repeated level.
            categories = levels.dropna().unique()
            codes = np.maximum(node.data, 0) - 1
            if len(categories) < len(levels):
                codes = np.append(categories.get_indexer(levels), -1)[codes]
            dtype = pd.CategoricalDtype(categories, "ordered" in node.attribute("class"))
            if "contrasts" in node.attributes:
                # pandas keeps this very dtype through merges and renaming, which lose `attrs`.
                remember(dtype, node.attributes["contrasts"])
            return pd.Categorical.from_codes(codes, dtype=dtype)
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
            scale = 1e6 * meanings.SECONDS[node.attribute("units")[0]]
            return pd.array(_ticks(node, scale, "timedelta64[us]", np.rint))


def _ticks(node: Node, scale: float, dtype: str, rounding: np.ufunc) -> np.ndarray:
    values, missing = _numbers(node)
    missing = ~np.isfinite(values) if missing is None else missing | ~np.isfinite(values)
    ticks = rounding(np.where(missing, 0.0, values) * scale).astype(np.int64)
    ticks[missing] = np.iinfo(np.int64).min  # NaT
    return ticks.view(dtype)


def _column(node: Node, rows: Rows) -> Any:
    if node.type == "list" or len(node.attribute("dim", ())) > 1:
        return to_python(node, rows)
    if isinstance(node.data, CodedText):
        distinct = pd.Index(node.data.distinct)
        if distinct.dtype != object:  # pandas' own text type
            return distinct.array.take(node.data.codes - 1)
    return node.data if node.type == "raw" else _vector(node)


def _frame(node: Node, convert: Any, rows: Rows) -> pd.DataFrame:
    index = frame_index(node.attributes.get("row.names", Node("integer", ())), rows)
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
            column = as_objects(list(column.values() if isinstance(column, dict) else column))
        names.append(name)
        columns.append(column)
    return _table(columns, index, pd.Index(names))


def _table(columns: list[Any], index: pd.Index, labels: pd.Index) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(len(index)), copy=False)
    frame.index, frame.columns = index, labels
    return frame


def _array(node: Node, shape: tuple[int, ...], rows: Rows) -> Any:
    """A matrix or array: pandas if it has names, else numpy, with NaN for NA.

    A masked array would pass numpy's comparisons wherever it has NA.
    """
    if "dimnames" not in node.attributes:
        flat = _vector(node) if _class(node) or node.type == "character" else _with_nan(node)
        array = np.asarray(flat).reshape(shape, order="F")
        return _time_series(array, node) if _is_time_series(node) else array
    values = _vector(node)
    titles = list(node.attributes["dimnames"].attribute("names", [None] * len(shape)))
    # The labels of a table are groups. Only the first axis of a matrix can be a frame's rows.
    of_rows = len(shape) <= 2 and "table" not in node.attribute("class", ())
    if len(shape) == 1:  # as from tapply(), but also from some predict() methods
        rows = [sent for sent in rows if 2 * shape[0] > len(sent.index)]
    axes = []
    for axis, labels in enumerate(node.attribute("dimnames")):
        index = pd.RangeIndex(shape[axis])
        if len(labels.data):
            index = names_index(labels.data, rows if of_rows and not axis else ())
        axes.append(index.rename(titles[axis]) if titles[axis] and index.nlevels == 1 else index)
    if len(shape) == 1:
        return _series(values, axes[0])
    if len(shape) > 2:
        # R's first index runs fastest, and pandas' last.
        index = pd.MultiIndex.from_product(axes[::-1])
        return _series(values, index.reorder_levels(range(len(shape) - 1, -1, -1)))
    if isinstance(values, np.ndarray):
        frame = pd.DataFrame(values.reshape(shape, order="F"), *axes, copy=False)
    else:
        frame = _table([values[j * shape[0] : (j + 1) * shape[0]] for j in range(shape[1])], *axes)
    if _is_time_series(node):
        meanings.note_series(frame, node)
    return frame
