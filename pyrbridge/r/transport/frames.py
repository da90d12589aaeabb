"""How a list of flat buffers crosses the pipe.

The worker loads this file too, in another Python that has neither pyrbridge nor numpy.
A frame is a head (kind, number of buffers), each buffer's type and length, and then their bytes.
"""

import struct
from collections.abc import Callable, Sequence
from typing import IO, Any, TypeVar

Buffer = TypeVar("Buffer")

READY, REQUEST, REPLY, PROGRESS = b"PRB0", b"PRB1", b"PRB2", b"PRB3"
HEAD = struct.Struct("=4sI")
_ENTRY = struct.Struct("=BQ")

# R's names for its flat types. A type's code is its position.
FLAT_TYPES = ("logical", "integer", "double", "complex", "raw")
ITEM_SIZES = (4, 4, 8, 16, 1)


class BrokenFrame(Exception):
    """The other side hung up, or sent something that is not a frame."""


def write_frame(pipe: IO[bytes], kind: bytes, buffers: Sequence[tuple[int, Any]]) -> None:
    """Send `buffers`, each a type code and a flat view of bytes."""
    pipe.write(HEAD.pack(kind, len(buffers)))
    pipe.write(b"".join(_ENTRY.pack(code, len(view) // ITEM_SIZES[code]) for code, view in buffers))
    for _, view in buffers:
        pipe.write(view)
    pipe.flush()


def read_head(pipe: IO[bytes]) -> tuple[bytes, int]:
    """Wait for a frame and return its kind and number of buffers."""
    kind, count = HEAD.unpack(_read(pipe, HEAD.size))
    if kind not in (READY, REQUEST, REPLY, PROGRESS):
        raise BrokenFrame(f"unknown kind of frame {kind!r}")
    return kind, count


def read_buffers(
    pipe: Any, count: int, allocate: Callable[[int, int], tuple[Buffer, Any]]
) -> list[Buffer]:
    """Read straight into what `allocate(code, length)` gives: an object and a view of its bytes."""
    buffers = []
    for code, length in _ENTRY.iter_unpack(_read(pipe, count * _ENTRY.size)):
        if code >= len(FLAT_TYPES):
            raise BrokenFrame(f"unknown type of buffer {code}")
        buffer, view = allocate(code, length)
        if length and pipe.readinto(view) != length * ITEM_SIZES[code]:
            raise BrokenFrame("the pipe closed")
        buffers.append(buffer)
    return buffers


def _read(pipe: IO[bytes], size: int) -> bytes:
    data = pipe.read(size)
    if len(data) != size:
        raise BrokenFrame("the pipe closed")
    return data
