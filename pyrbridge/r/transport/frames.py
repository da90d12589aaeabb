"""How a list of flat buffers crosses the pipe.

The worker loads this file too, in another Python that has neither pyrbridge nor numpy.
A frame is a head (kind, number of buffers, size of the small ones), each buffer's type and length,
the small buffers in one piece, and then the large ones. Pipes are unbuffered.
"""

import ctypes
import struct
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Buffer = TypeVar("Buffer")

READY, REQUEST, REPLY, PROGRESS = b"PRB0", b"PRB1", b"PRB2", b"PRB3"
HEAD = struct.Struct("=4sIQ")
_ENTRY = struct.Struct("=BQ")
_SMALL_BYTES = 4096
PIPE_BYTES = 1 << 20
_vmsplice: Any = getattr(ctypes.CDLL(None), "vmsplice", None) if sys.platform == "linux" else None
if _vmsplice is not None:
    _vmsplice.argtypes = [ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint]
    _vmsplice.restype = ctypes.c_ssize_t

# R's names for its flat types. A type's code is its position.
FLAT_TYPES = ("logical", "integer", "double", "complex", "raw")
ITEM_SIZES = (4, 4, 8, 16, 1)


class BrokenFrame(Exception):
    """The other side hung up, or sent something that is not a frame."""


def write_frame(pipe: Any, kind: bytes, buffers: Sequence[tuple[int, Any]]) -> None:
    """Send `buffers`, each a type code and a flat view of bytes."""
    entries: list[bytes] = []
    small: list[Any] = []
    large: list[Any] = []
    for code, view in buffers:
        entries.append(_ENTRY.pack(code, len(view) // ITEM_SIZES[code]))
        (small if len(view) <= _SMALL_BYTES else large).append(view)
    body = b"".join(entries + small)
    _write(pipe, HEAD.pack(kind, len(buffers), len(body)) + body)
    # Lent pages must stay as they are until they are read. They have been, once a whole pipeful
    # has been written after them.
    to_lend = sum(map(len, large)) - PIPE_BYTES
    for view in large:
        lent = _lend(pipe, view, min(len(view), to_lend))
        to_lend -= len(view)
        _write(pipe, memoryview(view)[lent:])


def _write(pipe: Any, view: Any) -> None:
    done = pipe.write(view)
    while done < len(view):
        done += pipe.write(memoryview(view)[done:])


def _lend(pipe: Any, view: Any, size: int) -> int:
    """Let the reader copy up to `size` bytes straight from `view`, where Linux allows it."""
    if size <= 0 or _vmsplice is None:
        return 0
    exported = (ctypes.c_size_t * 16)()  # room for a Py_buffer, which begins with the address
    ctypes.pythonapi.PyObject_GetBuffer(ctypes.py_object(view), exported, 0)
    try:
        done = 0
        while done < size:
            more = _vmsplice(
                pipe.fileno(), (ctypes.c_size_t * 2)(exported[0] + done, size - done), 1, 0
            )
            if more <= 0:
                break
            done += more
        return done
    finally:
        ctypes.pythonapi.PyBuffer_Release(exported)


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
