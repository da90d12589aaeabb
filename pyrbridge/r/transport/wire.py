"""An R value as R sees it, and its form on the pipe. wire.R is the other end.

A value travels as flat buffers. The first lists its nodes depth first, three numbers each: type,
length, number of attributes. The second holds all text in UTF-8, each piece ended by a zero byte,
and the third marks the pieces that are NA. Then comes one buffer per numeric or raw vector.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from pyrbridge.errors import InputError
from pyrbridge.r.transport.frames import FLAT_TYPES, BrokenFrame

# "opaque" is anything that is not data, such as a function, in R's own serialised form.
TYPES = (*FLAT_TYPES, "character", "list", "NULL", "opaque")
DTYPES = (np.int32, np.int32, np.float64, np.complex128, np.uint8)
NA_INTEGER = np.iinfo(np.int32).min
# R's NA among doubles is a NaN whose low 32 bits are 1954.
NA_DOUBLE = np.array(0x7FF8_0000_0000_0000 + 1954, dtype=np.uint64).view(np.float64)


@dataclass(slots=True)
class Node:
    """`data` is a flat array, or a list: of str and None for text, of nodes for an R list."""

    type: str
    data: Any
    attributes: dict[str, "Node"] = field(default_factory=dict)

    def attribute(self, name: str, default: Any = None) -> Any:
        """The data of an attribute."""
        return self.attributes[name].data if name in self.attributes else default


def pack(root: Node) -> list[tuple[int, Any]]:
    """The buffers of a value, each as its type code and a view of its bytes."""
    layout: list[int] = []
    text: list[str | None] = []
    buffers: list[tuple[int, Any]] = []

    def add(node: Node) -> None:
        layout.extend((TYPES.index(node.type) + 1, len(node.data), len(node.attributes)))
        if node.type == "character":
            text.extend(node.data)
        elif node.type == "list":
            for child in node.data:
                add(child)
        elif node.type != "NULL":
            buffers.append(_flat("raw" if node.type == "opaque" else node.type, node.data))
        text.extend(node.attributes)
        for child in node.attributes.values():
            add(child)

    add(root)
    joined = "\0".join([piece or "" for piece in text] + [""])
    if joined.count("\0") != len(text):
        culprit = next(piece for piece in text if piece and "\0" in piece)
        raise InputError(f"R's text cannot hold the zero character in {culprit!r}. Remove it.")
    try:
        encoded = np.frombuffer(joined.encode(errors="surrogateescape"), np.uint8)
    except UnicodeEncodeError as error:
        character = joined[error.start]
        raise InputError(f"Text for R has {character!r}, which is not valid. Remove it.") from None
    missing = [piece is None for piece in text]
    return [_flat("double", layout), _flat("raw", encoded), _flat("logical", missing), *buffers]


def _flat(type_name: str, values: Any) -> tuple[int, Any]:
    code = FLAT_TYPES.index(type_name)
    return code, np.ascontiguousarray(values, DTYPES[code]).view(np.uint8).data


def allocate(code: int, length: int) -> tuple[np.ndarray, Any]:
    """An array for an arriving buffer, and the view of its bytes to read into."""
    array = np.empty(length, DTYPES[code])
    return array, array.view(np.uint8).data


def unpack(buffers: list[np.ndarray]) -> Node:
    """The value that `buffers` hold. Its arrays are those buffers, not copies."""
    try:
        layout, encoded, missing, *flat = buffers
        text: list[Any] = encoded.tobytes().decode(errors="surrogateescape").split("\0")[:-1]
        for position in np.flatnonzero(missing).tolist():
            text[position] = None
        with np.errstate(invalid="raise"):
            nodes = layout.astype(np.int64).reshape(-1, 3).tolist()
        return _take(iter(nodes), iter(text), iter(flat))
    except (ValueError, IndexError, StopIteration, FloatingPointError) as error:
        raise BrokenFrame("the message is damaged") from error


def _take(nodes: Iterator[list[int]], text: Iterator[Any], flat: Iterator[np.ndarray]) -> Node:
    code, length, attribute_count = next(nodes)
    type_name = TYPES[code - 1]
    data: Any = ()
    if type_name == "character":
        data = list(islice(text, length))
    elif type_name == "list":
        data = [_take(nodes, text, flat) for _ in range(length)]
    elif type_name != "NULL":
        data = next(flat)
    if code < 1 or len(data) != length:
        raise ValueError(type_name)
    names = [next(text) for _ in range(attribute_count)]
    return Node(type_name, data, {name: _take(nodes, text, flat) for name in names})
