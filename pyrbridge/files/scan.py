"""A quick pass over a long file's bytes, for what pandas would hide when it parses them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyrbridge.files.text import COMPRESSED, Dialect

_BLOCK = 2**17  # bytes, so that a block stays in the processor's cache


class Scan(NamedTuple):
    separators: int
    padded: bool  # whether some field starts like 01, or ends like 1.10


def scan(
    path: Path, dialect: Dialect, first_line: int, leading: bool, trailing: str | None
) -> Scan | None:
    """Survey a file from line 1 or 2 on, or give None if pandas cannot take it as it is.

    It looks for `leading` zeros if asked, and then for `trailing` ones after that decimal mark.
    """
    if first_line > 2 or path.suffix.lower() in COMPRESSED or dialect != Dialect(dialect.byte):
        return None
    with path.open("rb") as stream:
        top = stream.readline(2**24)
        if b"\r" in top[:-2] or not top.strip():
            return None
        count, padded = 0, False
        stream.seek(len(top) if first_line > 1 else 0)
        while block := stream.read(_BLOCK):
            data = b"".join([b"\n", block, stream.readline(), b"\n"])
            if b"\0" in data or (b"\\" in data and b'\\"' in data):
                return None
            text = np.frombuffer(data, np.uint8)
            gaps = text == ord(dialect.byte)
            count += int(np.count_nonzero(gaps))
            if not padded and leading:
                padded = _has_padding(text, gaps, trailing)
    return Scan(count, padded)


def _has_padding(text: np.ndarray, gaps: np.ndarray, mark: str | None) -> bool:
    edge = gaps | (text <= ord('"'))  # line ends, spaces and quotes
    zero = text == ord("0")
    if (edge[:-2] & zero[1:-1] & (text[2:] - ord("0") < 10)).any():
        return True
    return mark is not None and bool(((text[:-3] == ord(mark)) & zero[2:-1] & edge[3:]).any())
