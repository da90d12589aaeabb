"""What a worker prints. It goes to files, so that R never waits for anyone to read it."""

import codecs
import os
import sys
from pathlib import Path

_LAST_CHARACTERS = 2000
_CHUNK_BYTES = 8192


class Stream:
    """One of R's output streams. `name` is Python's for it: "stdout" or "stderr"."""

    def __init__(self, folder: Path, name: str) -> None:
        self.path = folder / name
        self.writer = self.path.open("ab", buffering=0)
        self.last = ""
        self._name = name
        self._reader = self.path.open("rb", buffering=0)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def drain(self, show: bool) -> None:
        """Take what is new, and write it to Python's stream of the same name if `show`."""
        while data := self._reader.read(_CHUNK_BYTES):
            text = self._decoder.decode(data)
            self.last = (self.last + text)[-_LAST_CHARACTERS:]
            if show and (stream := getattr(sys, self._name)) is not None:
                encoding = getattr(stream, "encoding", None) or "utf-8"
                stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
                stream.flush()
            elif not show and len(data) == _CHUNK_BYTES:  # only the end matters
                size = os.fstat(self._reader.fileno()).st_size
                self._reader.seek(max(self._reader.tell(), size - _CHUNK_BYTES))

    def clear(self) -> None:
        """Forget the output of a call that has ended."""
        if self.last:
            self.last = ""
            self.writer.truncate(0)
            self.writer.seek(0)
            self._reader.seek(0)

    def close(self) -> None:
        self.writer.close()
        self._reader.close()
