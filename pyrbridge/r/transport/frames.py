"""How a list of flat buffers crosses the pipe.

The worker loads this file too, in another Python that has neither pyrbridge nor numpy.
A frame is a head (kind, number of buffers, size of the small ones), each buffer's type and length,
the small buffers in one piece, and then the large ones. Pipes are unbuffered.
"""

import struct
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Buffer = TypeVar("Buffer")

READY, REQUEST, REPLY, PROGRESS = b"PRB0", b"PRB1", b"PRB2", b"PRB3"
HEAD = struct.Struct("=4sIQ")
_ENTRY = struct.Struct("=BQ")
_SMALL_BYTES = 4096

# R's names for its flat types. A type's code is its position.
FLAT_TYPES = ("logical", "integer", "double", "complex", "raw")
ITEM_SIZES = (4, 4, 8, 16, 1)


class BrokenFrame(Exception):
    """The other side hung up, or sent something that is not a frame."""


def write_frame(pipe: Any, kind: bytes, buffers: Sequence[tuple[int, Any]]) -> None:
    """Send `buffers`, each a type code and a flat view of bytes."""
    entries, small, large = [], [], []
    for code, view in buffers:
        entries.append(_ENTRY.pack(code, len(view) // ITEM_SIZES[code]))
        (small if len(view) <= _SMALL_BYTES else large).append(view)
    body = b"".join(entries + small)
    for view in (HEAD.pack(kind, len(buffers), len(body)) + body, *large):
        done = pipe.write(view)
        while done < len(view):
            done += pipe.write(memoryview(view)[done:])


def read_frame(
    pipe: Any, allocate: Callable[[int, int], tuple[Buffer, Any]]
) -> tuple[bytes, list[Buffer]]:
    """Read straight into what `allocate(code, length)` gives: an object and a view of its bytes."""
    kind, count, size = HEAD.unpack(_fill(pipe, bytearray(HEAD.size)))
    start = count * _ENTRY.size
    if kind not in (READY, REQUEST, REPLY, PROGRESS) or size > start + count * _SMALL_BYTES:
        raise BrokenFrame(f"unknown kind of frame {kind!r}")
    body = _fill(pipe, bytearray(size))
    buffers = []
    for code, length in _ENTRY.iter_unpack(body[:start]):
        if code >= len(FLAT_TYPES):
            raise BrokenFrame(f"unknown type of buffer {code}")
        buffer, view = allocate(code, length)
        size = len(view)
        if size > _SMALL_BYTES:
            _fill(pipe, view)
        elif size:
            view[:] = body[start : start + size]
            start += size
        buffers.append(buffer)
    return kind, buffers


def _fill(pipe: Any, view: Any) -> Any:
    done = pipe.readinto(view) if len(view) else 0
    while done < len(view):
        more = pipe.readinto(memoryview(view)[done:])
        if not more:
            raise BrokenFrame("the pipe closed")
        done += more
    return view
