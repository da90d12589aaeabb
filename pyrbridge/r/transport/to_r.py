"""Python values as R values."""

import datetime as dt
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pyrbridge.errors import InputError
from pyrbridge.r.transport.from_r import to_python
from pyrbridge.r.transport.refs import Ref
from pyrbridge.r.transport.values import RList, origin_of
from pyrbridge.r.transport.wire import NA_DOUBLE, NA_INTEGER, Node, pack

_LARGEST_EXACT = 2**53
_SCALARS = (str, int, float)

# pandas' names for what an array of objects holds, and the numpy type that takes it.
_NUMBERS = {
    "boolean": np.bool_,
    "integer": np.int64,
    "floating": np.float64,
    "mixed-integer-float": np.float64,
    "decimal": np.float64,
    "complex": np.complex128,
}
_ONE_TYPE = {*_NUMBERS, "string", "date", "datetime", "datetime64", "timedelta", "timedelta64"}


def to_r(value: Any) -> Node:
    """The R form of `value`. Large float arrays in Fortran order are not copied."""
    try:
        return _convert(_restore(value))
    except RecursionError:
        raise InputError("A value for R contains itself or is nested too deeply.") from None


def arguments_to_r(arguments: tuple[Any, ...], named: Mapping[str, Any]) -> Node:
    """The arguments of a call, as an R list."""
    node = Node("list", [to_r(value) for value in (*arguments, *named.values())])
    if named:
        node.attributes["names"] = _text([*[""] * len(arguments), *named])
    return node


def _restore(value: Any) -> Any:
    """`value`, with each part that came from R and is unchanged put back in the form R gave it."""
    origin = origin_of(value)
    if origin is not None and pack(_convert(value)) == pack(_convert(to_python(origin))):
        return origin
    if isinstance(value, Mapping):
        node = _convert({key: _restore(item) for key, item in value.items()})
        # A fit or a list of settings keeps its class when an entry is edited.
        node.attributes = (origin.attributes if origin else {}) | node.attributes
        return node
    if isinstance(value, list | tuple):
        items = [_restore(item) if not isinstance(item, _SCALARS) else item for item in value]
        return _list(items, value.names) if isinstance(value, RList) else items
    return value


def _list(items: Any, names: Any = None) -> Node:
    attributes = {} if names is None else {"names": _labels(names)}
    return Node("list", [_convert(item) for item in items], attributes)


def _convert(value: Any) -> Node:
    if isinstance(value, Node):
        return value
    if value is None:
        return Node("NULL", ())
    if isinstance(value, str | os.PathLike):
        return _text([os.fsdecode(value)])
    if isinstance(value, bytes | bytearray):
        return Node("raw", np.frombuffer(value, np.uint8))
    if isinstance(value, Ref):
        return value._node
    if isinstance(value, Mapping):
        return _list(value.values(), value)
    if isinstance(value, RList):
        return _list(value, value.names)
    if isinstance(value, list | tuple | range):
        return _from_objects(np.fromiter(value, object, len(value)), empty="list")
    if isinstance(value, pd.DataFrame):
        return _from_frame(value)
    if isinstance(value, pd.Series):
        node = _vector(value)
        if value.index.inferred_type == "string" and len(value):
            node.attributes["names"] = _labels(value.index)
        return node
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return _vector(pd.Series(value, dtype=value.dtype))
    if isinstance(value, np.ndarray):
        return _from_array(value)
    if isinstance(value, bool | float | complex | np.generic):
        return _from_array(np.asarray(value))
    if value is pd.NA or pd.api.types.infer_dtype([value]) in _ONE_TYPE:
        return _from_objects(np.array([value], object))
    if type(value).__module__.startswith("polars") and hasattr(value, "to_pandas"):
        return _convert(value.to_pandas())
    raise InputError(
        f"A {type(value).__name__} cannot be sent to R. Use numbers, text, dates, lists, dicts, "
        "numpy arrays or pandas objects."
    )


def _text(pieces: Any) -> Node:
    return Node("character", list(pieces))


def _labels(labels: Any) -> Node:
    return _text(None if label is None or label is pd.NA else str(label) for label in labels)


def _from_array(array: np.ndarray) -> Node:
    flat = np.asarray(array).ravel(order="F")
    missing = np.ma.getmaskarray(array).ravel(order="F") if np.ma.is_masked(array) else None
    if flat.dtype.kind in "biufc":
        node = _numbers(flat, missing)
    elif flat.dtype == "datetime64[D]":
        node = _dates(flat)
    elif flat.dtype.kind in "mM":
        node = _vector(pd.Series(flat))
    elif flat.dtype.kind in "OUT":
        objects = flat.astype(object)
        node = _from_objects(objects if missing is None else _blanked(objects, missing))
    else:
        raise InputError(f"An array of {flat.dtype} cannot be sent to R. Use numbers or text.")
    if array.ndim > 1:
        node.attributes["dim"] = Node("integer", np.array(array.shape))
    return node


def _numbers(values: np.ndarray, missing: np.ndarray | None) -> Node:
    type_name = {"b": "logical", "f": "double", "c": "complex"}.get(values.dtype.kind, "integer")
    if type_name == "integer":
        present = values if missing is None else values[~missing]
        largest = max(-int(present.min(initial=0)), int(present.max(initial=0)))
        if largest > _LARGEST_EXACT:
            raise _too_large(largest)
        if largest >= -NA_INTEGER:
            type_name = "double"
    if missing is None or not missing.any():
        return Node(type_name, values)
    if type_name in ("logical", "integer"):
        return Node(type_name, np.where(missing, NA_INTEGER, values.astype(np.int32)))
    filled = values.astype(np.float64 if type_name == "double" else np.complex128)
    filled[missing] = NA_DOUBLE
    return Node(type_name, filled)


def _too_large(number: int) -> InputError:
    return InputError(f"R cannot hold the whole number {number} exactly. Pass a float or text.")


def _from_objects(objects: np.ndarray, empty: str = "character") -> Node:
    """A vector if the objects are scalars of one type, with None and NA missing; else a list."""
    if not len(objects):
        return Node(empty, [])
    missing = pd.isna(objects)
    kind = pd.api.types.infer_dtype(objects[~missing], skipna=False)
    if kind == "string":
        return _text(_blanked(objects, missing).tolist())
    if kind in _NUMBERS or kind == "empty":
        # Among numbers, NaN is a value and only None and pd.NA are missing.
        is_nan = np.zeros(len(objects), bool)
        is_nan[missing] = [isinstance(item, float | np.floating) for item in objects[missing]]
        if is_nan.any() and kind in ("empty", "integer"):
            kind = "floating"
        if kind in _NUMBERS and _NUMBERS[kind] in (np.float64, np.complex128):
            missing &= ~is_nan
        try:
            values: Any = np.where(missing, 0, objects).astype(_NUMBERS.get(kind, np.bool_))
        except OverflowError:
            raise _too_large(max(objects[~missing], key=abs)) from None
        return _numbers(values, missing)
    if kind == "date" and not any(isinstance(item, dt.datetime) for item in objects[~missing]):
        return _dates(_blanked(objects, missing).astype("datetime64[D]"))
    if kind in _ONE_TYPE:
        times = pd.Series(_blanked(objects, missing).tolist())
        if times.dtype.kind in "mM":
            return _vector(times)
    return _list(objects)


def _blanked(objects: np.ndarray, missing: np.ndarray) -> np.ndarray:
    blanked = objects.copy()
    blanked[missing] = None
    return blanked


def _dates(days: np.ndarray) -> Node:
    node = _numbers(days.view(np.int64).astype(np.float64), np.isnat(days))
    node.attributes["class"] = _text(["Date"])
    return node


def _vector(column: pd.Series) -> Node:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _factor(column.array)
    if isinstance(dtype, np.dtype) and dtype.kind in "biufc":
        return _numbers(column.to_numpy(), None)
    if dtype.kind in "biuf":
        plain = getattr(dtype, "numpy_dtype", None) or dtype.subtype
        return _numbers(column.to_numpy(plain, na_value=0), np.asarray(column.isna()))
    if dtype.kind in "mM" and not str(dtype).startswith(("date32", "date64")):
        return _times(column)
    if dtype != np.dtype(object) and pd.api.types.is_string_dtype(dtype):
        return _text(column.to_numpy(object, na_value=None).tolist())
    return _from_objects(column.to_numpy(object))


def _factor(values: pd.Categorical) -> Node:
    levels = _labels(values.categories)
    if len(set(levels.data)) < len(levels.data):
        raise InputError(f"The levels {list(values.categories)} are not distinct as text.")
    node = _numbers(values.codes.astype(np.int32) + 1, values.codes < 0)
    classes = ["ordered", "factor"] if values.ordered else ["factor"]
    node.attributes = {"levels": levels, "class": _text(classes)}
    return node


def _times(column: pd.Series) -> Node:
    if column.dtype.kind == "m":
        seconds = pd.TimedeltaIndex(column).as_unit("us").asi8 / 1e6
        attributes = {"class": _text(["difftime"]), "units": _text(["secs"])}
    else:
        times = pd.DatetimeIndex(column)
        seconds = times.as_unit("us").asi8 / 1e6
        # The worker's own zone, "", is UTC: naive times read the same there, and come back naive.
        # A zone without a name, such as +02:00, becomes UTC.
        named = getattr(times.tz, "key", None) or getattr(times.tz, "zone", None)
        zone = "" if times.tz is None else named or "UTC"
        attributes = {"class": _text(["POSIXct", "POSIXt"]), "tzone": _text([zone])}
    node = _numbers(seconds, np.asarray(column.isna()))
    node.attributes = attributes
    return node


def _from_frame(frame: pd.DataFrame) -> Node:
    columns = []
    for name, column in frame.items():
        try:
            columns.append(_vector(column))
        except InputError as error:
            raise InputError(f"Column {name!r}: {error}") from None
    attributes = {
        "names": _labels(frame.columns),
        "class": _text(["data.frame"]),
        "row.names": _row_names(frame.index),
    }
    return Node("list", columns, attributes)


def _row_names(index: pd.Index) -> Node:
    """R's row names are distinct whole numbers or text. Any other index is left out."""
    plain = index.nlevels == 1 and index.is_unique and not index.hasnans
    if not plain or not len(index) or index.equals(pd.RangeIndex(len(index))):
        return Node("integer", [NA_INTEGER, -len(index)] if len(index) else [])
    if index.inferred_type == "integer" and NA_INTEGER < index.min() <= index.max() < -NA_INTEGER:
        return Node("integer", index.to_numpy(np.int32))
    return _labels(index)
