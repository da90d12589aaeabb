"""R's values as readable JSON, and back. A value returns exactly, so it converts as a live one."""

import base64
from collections.abc import Callable
from typing import Any

import numpy as np

from pyrbridge.r.transport.handles import Handle
from pyrbridge.r.transport.text import Numerals
from pyrbridge.r.transport.wire import DTYPES, NA_DOUBLE, NA_INTEGER, PANDAS_NA_BITS, TYPES, Node

_SPECIAL = {"nan": "NaN", "inf": "Inf", "-inf": "-Inf"}


def as_json(node: Node) -> Any:
    """`{"double": [1.5, null]}`, or with R's names as keys. What is not data is only described."""
    if node.type == "NULL":
        return None
    kind, attributes = node.type, dict(node.attributes)
    if isinstance(node.data, Numerals):
        kind = "numeral range" if node.data.is_range else "numerals"
    items: Any = _items(node)
    names = attributes.get("names")
    keys = names.data if names and isinstance(names.data, list) and not names.attributes else []
    if isinstance(items, list) and all(keys) and len(set(keys)) == len(keys) == len(items) > 0:
        items = dict(zip(attributes.pop("names").data, items, strict=True))
    entry = {kind: items}
    if node.type == "double" and _gaps_are_from_pandas(node.data):
        entry["gaps"] = "from pandas"
    if attributes:
        entry["attributes"] = {name: as_json(value) for name, value in attributes.items()}
    return entry if node.handle is None else {**entry, "handle": node.handle.id}


def _gaps_are_from_pandas(numbers: np.ndarray) -> bool:
    """Such a column comes back as floats with NaN, and must do so when it is replayed."""
    gaps = numbers[np.isnan(numbers)].view(np.uint64)
    return bool(gaps.size and (gaps == PANDAS_NA_BITS).all())


def _items(node: Node) -> Any:
    data = node.data
    match node.type:
        case "character":
            return data.numbers.tolist() if isinstance(data, Numerals) else list(data)
        case "list" | "sparse":
            return [as_json(child) for child in data]
        case "logical" | "integer":
            convert = bool if node.type == "logical" else int
            return [None if value == NA_INTEGER else convert(value) for value in data.tolist()]
        case "double" | "complex":
            numbers = np.ascontiguousarray(data).view(np.float64)
            missing = np.isnan(numbers) & (numbers.view(np.uint64) & np.uint64(0xFFFFFFFF) == 1954)
            pairs = zip(numbers.tolist(), missing.tolist(), strict=True)
            return [None if gap else _SPECIAL.get(repr(value), value) for value, gap in pairs]
        case "raw":
            return base64.b64encode(bytes(data)).decode()
    return "stays in R"


def from_json(entry: Any, adopt: Callable[[int], Handle]) -> Node:
    """Invert `as_json`. `adopt` makes the handle of a value that R held."""
    if entry is None:
        return Node("NULL", ())
    kind = next(key for key in entry if key in TYPES)
    items, attributes = entry[kind], {}
    if isinstance(items, dict):
        attributes["names"], items = Node("character", list(items)), list(items.values())
    attributes |= {k: from_json(v, adopt) for k, v in entry.get("attributes", {}).items()}
    data: Any
    match kind:
        case "character":
            data = list(items)
        case "numerals" | "numeral range":
            kind, data = "character", Numerals(np.array(items, np.int32), kind != "numerals")
        case "list" | "sparse":
            data = [from_json(item, adopt) for item in items]
        case "logical" | "integer":
            data = np.array([NA_INTEGER if item is None else item for item in items], np.int32)
        case "double" | "complex":
            data = np.array([0.0 if item is None else float(item) for item in items])
            gap = PANDAS_NA_BITS.view(np.float64) if "gaps" in entry else NA_DOUBLE
            data[[item is None for item in items]] = gap
            data = data.view(DTYPES[TYPES.index(kind)])
        case "raw":
            data = np.frombuffer(base64.b64decode(items), np.uint8).copy()
        case _:
            data = np.zeros(1, np.uint8)
    return Node(kind, data, attributes, adopt(entry["handle"]) if "handle" in entry else None)
