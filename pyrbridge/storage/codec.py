"""Values to JSON plus plain arrays, and back. Nothing is pickled, so loading runs no code."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import pandas as pd


class Storable:
    """Base of dataclasses that can be saved: `class Fit(Storable, tag="glm.fit")`.

    Files hold the tag and the field names, so a class can be renamed or moved freely. A change to
    its fields needs a migration.
    """

    tag: ClassVar[str]
    by_tag: ClassVar[dict[str, type]] = {}

    def __init_subclass__(cls, tag: str | None = None) -> None:
        if tag is None:
            return
        holder = Storable.by_tag.get(tag, cls)
        if (holder.__module__, holder.__qualname__) != (cls.__module__, cls.__qualname__):
            raise TypeError(f"{holder.__qualname__} already has the tag {tag!r}")
        cls.tag, Storable.by_tag[tag] = tag, cls


@dataclasses.dataclass
class Record:
    """A saved `Storable` before its class is found. Migrations work on these."""

    tag: str
    fields: dict[str, Any]

    def rename(self, **new_names: str) -> None:
        self.fields = {new_names.get(name, name): value for name, value in self.fields.items()}

    def extract(self, tag: str, *names: str) -> "Record":
        """Move some fields into a new record."""
        return Record(tag, {name: self.fields.pop(name) for name in names})


def map_records(value: Any, change: Callable[[Record], Any]) -> Any:
    """Replace each record in `value` by `change(record)`, the innermost first."""
    match value:
        case Record():
            return change(Record(value.tag, map_records(value.fields, change)))
        case list() | tuple():
            return type(value)(map_records(item, change) for item in value)
        case dict():
            return {key: map_records(item, change) for key, item in value.items()}
    return value


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """Return `value` as strict JSON, moving its numeric arrays to the end of `arrays`."""

    def each(values: Any) -> list[Any]:
        return [encode(item, arrays) for item in values]

    match value:
        case np.bool_() | np.integer() | np.floating() | np.str_():
            return encode(value.item(), arrays)
        case float() if not math.isfinite(value):
            return {"float": repr(value)}
        case None | bool() | int() | float() | str():
            return value
        case Storable() if "tag" in vars(type(value)) and dataclasses.is_dataclass(value):
            names = [field.name for field in dataclasses.fields(value)]
            return {"record": [value.tag, names, each(getattr(value, n) for n in names)]}
        case list():
            return each(value)
        case tuple():
            return {"tuple": each(value)}
        case dict():
            return {"dict": [each(value), each(value.values())]}
        case bytes():
            return {"bytes": encode(np.frombuffer(value, np.uint8), arrays)}
        case np.ndarray() if value.dtype == object:
            return {"objects": [list(value.shape), each(value.flat)]}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case pd.DataFrame():
            columns = [_values(column) for _, column in value.items()]
            return {"frame": each([columns, value.index, value.columns])}
        case pd.Series():
            return {"series": each([_values(value), value.index, value.name])}
        case pd.RangeIndex():
            return {"range": each([value.start, value.stop, value.step, value.name])}
        case pd.MultiIndex():
            return {"levels": each([list(value.levels), list(value.codes), list(value.names)])}
        case pd.Index():
            return {"index": each([_values(value), value.name])}
        case pd.Categorical():
            return {"categorical": each([value.codes, value.categories, value.ordered])}
        case pd.api.extensions.ExtensionArray():
            items = value.to_numpy(dtype=object, na_value=None)
            return {"extension": each([items, str(value.dtype)])}
        case pd.Timestamp():
            return {"timestamp": value.isoformat()}
    raise TypeError(f"a {type(value).__name__} cannot be saved")


def _values(column: pd.Series | pd.Index) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def decode(node: Any, arrays: list[np.ndarray]) -> Any:
    """Invert `encode`, but leave each `Storable` as a `Record`."""
    if isinstance(node, list):
        return [decode(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, body),) = node.items()
    match tag, decode(body, arrays):
        case "float", text:
            return float(text)
        case "record" | "class", [name, fields, values]:  # format 1 says "class"
            return Record(name, dict(zip(fields, values, strict=True)))
        case "tuple", items:
            return tuple(items)
        case "dict", [keys, values]:
            return dict(zip(keys, values, strict=True))
        case "bytes", array:
            return array.tobytes()
        case "objects", [shape, items]:
            return np.fromiter(items, dtype=object, count=len(items)).reshape(shape)
        case "array", position:
            return arrays[position]
        case "frame", [columns, index, labels]:
            typed = {j: pd.Series(column, dtype=column.dtype) for j, column in enumerate(columns)}
            frame = pd.DataFrame(typed, index=pd.RangeIndex(len(index)))
            return frame.set_axis(index).set_axis(labels, axis="columns")
        case "series", [values, index, name]:
            return pd.Series(values, index=index, name=name, dtype=values.dtype)
        case "range", [start, stop, step, name]:
            return pd.RangeIndex(start, stop, step, name=name)
        case "levels", [levels, codes, names]:
            return pd.MultiIndex(levels=levels, codes=codes, names=names)
        case "index", [values, name]:
            return pd.Index(values, name=name, dtype=values.dtype, tupleize_cols=False)
        case "categorical", [codes, categories, ordered]:
            return pd.Categorical.from_codes(codes, categories, ordered)
        case "extension", [items, "str"] if pd.__version__.startswith("2."):
            return items  # pandas 2 keeps text as objects, and would spell None as "None"
        case "extension", [items, dtype]:
            return pd.array(items, dtype=dtype)
        case "timestamp", text:
            return pd.Timestamp(text)
    raise ValueError(f"unknown entry {tag!r}")
