"""What R knew about a frame's columns, such as contrasts and units, kept through copies and edits.

It travels in `DataFrame.attrs` as JSON, which pandas passes on to derived frames and can save. So
each note says what must still be true of its column, and is otherwise ignored.
"""

import json
import zlib
from typing import Any

import numpy as np
import pandas as pd

from pyrbridge.r.transport.wire import DTYPES, TYPES, Node

SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}

_COLUMNS, _SERIES = "r_columns", "r_time_series"
_PLAIN_CLASSES = {"factor", "ordered", "Date", "POSIXct", "POSIXt", "difftime"}


def note_columns(frame: pd.DataFrame, node: Node) -> None:
    notes = {}
    for name, column in zip(node.attribute("names", ()), node.data, strict=True):
        if column.type == "list" or "dim" in column.attributes:
            continue
        kept = {
            key: value
            for key, value in column.attributes.items()
            if key not in ("levels", "tzone", "names")
            and not (key == "class" and _PLAIN_CLASSES.issuperset(value.data))
            and _is_plain(value)
        }
        if kept:
            notes[name] = json.dumps([_signature(column), _encode(kept)])
    if notes:
        frame.attrs[_COLUMNS] = notes


def restore_column(node: Node, name: Any, attrs: dict[Any, Any]) -> Node:
    """`node`, with the attributes that the column `name` had in R, if they still hold."""
    note = attrs.get(_COLUMNS, {}).get(name)
    if note is None or node.type == "list":
        return node
    signature, encoded = json.loads(note)
    if signature != _signature(node):
        return node
    attributes, data = _decode(encoded), node.data
    if signature == "difftime":
        with np.errstate(invalid="ignore"):
            data = data / SECONDS[attributes["units"].data[0]]
    return Node(node.type, data, node.attributes | attributes)


def note_series(frame: pd.DataFrame, node: Node) -> None:
    """For several time series side by side."""
    kept = {key: node.attributes[key] for key in ("dim", "dimnames", "tsp", "class")}
    frame.attrs[_SERIES] = json.dumps([list(frame.columns), len(frame), _encode(kept)])


def series_attributes(frame: pd.DataFrame) -> dict[str, Node] | None:
    """The attributes of the series that `frame` came from, if it has the same rows and columns."""
    if _SERIES in frame.attrs:
        columns, length, encoded = json.loads(frame.attrs[_SERIES])
        if list(frame.columns) == columns and frame.index.equals(pd.RangeIndex(length)):
            return _decode(encoded)
    return None


def _signature(node: Node) -> Any:
    """Contrasts hold while the levels do, and units always. All else needs the same values."""
    classes = node.attribute("class", ())
    if "factor" in classes:
        return list(node.attribute("levels", ()))
    if "difftime" in classes:
        return "difftime"
    if node.type == "character":
        return zlib.crc32(json.dumps(list(node.data)).encode())
    values = np.asarray(node.data, DTYPES[TYPES.index(node.type)])
    return zlib.crc32(np.nan_to_num(values, nan=-np.pi))


def _is_plain(node: Node) -> bool:
    children = [*(node.data if node.type == "list" else ()), *node.attributes.values()]
    kinds = ("logical", "integer", "double", "character", "list", "NULL")
    return node.type in kinds and all(map(_is_plain, children))


def _encode(attributes: dict[str, Node]) -> dict[str, Any]:
    def encode(node: Node) -> list[Any]:
        data = node.data.tolist() if isinstance(node.data, np.ndarray) else list(node.data)
        data = [*map(encode, data)] if node.type == "list" else data
        return [node.type, data, _encode(node.attributes)]

    return {key: encode(node) for key, node in attributes.items()}


def _decode(attributes: dict[str, Any]) -> dict[str, Node]:
    def decode(kind: str, data: list[Any], inner: dict[str, Any]) -> Node:
        return Node(kind, [decode(*x) for x in data] if kind == "list" else data, _decode(inner))

    return {key: decode(*encoded) for key, encoded in attributes.items()}
