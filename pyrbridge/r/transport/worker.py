"""One R process, seen from the host."""

import contextlib
import os
import queue
import shutil
import signal
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Any

import numpy as np

from pyrbridge.errors import RCrashError, RUnavailableError
from pyrbridge.r.runtime.locate import Runtime
from pyrbridge.r.transport import frames, wire
from pyrbridge.running.job import raise_if_cancelled, report_progress

_POLL_SECONDS = 0.1
_LAST_OUTPUT_BYTES = 2000


class Worker:
    """Serves one caller at a time. After any exception from `exchange` it has been stopped."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self._ready = False
        self._scratch = _scratch_folder()
        self._output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - closed by stop()
        try:
            self._process: Any = subprocess.Popen(
                runtime.command(Path(__file__).with_name("worker_main.py")),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._output,
                env=runtime.environment(self._scratch),
                # Ctrl-C at the terminal is for the host, which stops only the workers in use.
                start_new_session=True,
            )
        except OSError as error:
            self._output.close()
            shutil.rmtree(self._scratch, ignore_errors=True)
            raise self._cannot_start(str(error)) from None
        _widen(self._process.stdin, self._process.stdout)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def exchange(self, request: list[tuple[int, Any]]) -> wire.Node:
        """Send a request and wait for its reply, passing on progress and heeding cancellation."""
        # A thread does the blocking reads, since Windows cannot wait on a pipe with a timeout.
        events: queue.SimpleQueue[Any] = queue.SimpleQueue()
        talker = threading.Thread(target=self._talk, args=(request, events), daemon=True)
        try:
            talker.start()
            reply = self._wait(events)
            talker.join()
            return wire.unpack(reply)
        except (frames.BrokenFrame, OSError) as error:
            last_words = self._last_words(error)
            self.stop()
            if not self._ready:
                raise self._cannot_start(last_words) from None
            raise RCrashError(f"R died: {last_words}") from None
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """End the process, and any that it started, and remove its files."""
        if self._output.closed:
            return
        with contextlib.suppress(OSError):
            if os.name == "nt":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        for file in (self._process.stdin, self._process.stdout, self._output):
            with contextlib.suppress(OSError):
                file.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def disown(self) -> None:
        """In a forked child: let go of the parent's worker, so that it ends with the parent."""
        # Closing the buffered files could flush half a frame, or wait for ever on a lock.
        self._process.stdin.raw.close()
        self._process.stdout.raw.close()
        self._output.close()
        self._process.returncode = 0

    def _talk(self, request: list[tuple[int, Any]], events: queue.SimpleQueue[Any]) -> None:
        replies = self._process.stdout
        try:
            if not self._ready:
                frames.read_head(replies)
                self._ready = True
            self._output.seek(0)
            self._output.truncate()
            frames.write_frame(self._process.stdin, frames.REQUEST, request)
            while True:
                kind, count = frames.read_head(replies)
                events.put((kind, frames.read_buffers(replies, count, wire.allocate)))
                if kind != frames.PROGRESS:
                    return
        except Exception as error:
            events.put((None, error))

    def _wait(self, events: queue.SimpleQueue[Any]) -> list[np.ndarray]:
        while True:
            raise_if_cancelled()
            try:
                kind, content = events.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                # A child of R can hold the pipe open after R itself has died.
                if not self.alive:
                    raise frames.BrokenFrame("the process ended") from None
                continue
            if kind is None:
                raise content
            if kind != frames.PROGRESS:
                return content
            report_progress(float(content[0][0]))

    def _last_words(self, error: Exception) -> str:
        try:
            status = self._process.wait(timeout=1)
        except subprocess.TimeoutExpired:
            how = str(error)
        else:
            how = f"exit status {status}" if status >= 0 else str(signal.strsignal(-status))
            if os.name != "nt" and status == -signal.SIGKILL:
                how += ", perhaps for lack of memory"
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - _LAST_OUTPUT_BYTES))
        output = self._output.read().decode(errors="replace").strip()
        return f"{how}. Its last output:\n{output}" if output else f"{how}."

    def _cannot_start(self, cause: str) -> RUnavailableError:
        if self.runtime.prefix:
            cure = f"Delete {self.runtime.prefix} and run `pyrbridge r install`."
        else:
            cure = (
                f"{self.runtime.python} needs rpy2 and an R that rpy2 can find. "
                "Set PYRBRIDGE_R_PYTHON=managed to use pyrbridge's own R."
            )
        return RUnavailableError(f"R did not start. {cure} The cause: {cause}")


def _scratch_folder() -> Path:
    # R refuses a temporary folder whose path has a space.
    spaced = os.name != "nt" and " " in tempfile.gettempdir()
    return Path(tempfile.mkdtemp(prefix="pyrbridge-", dir="/tmp" if spaced else None))


def _widen(*pipes: Any) -> None:
    """Large arrays cross a 1 MB pipe faster than the usual 64 kB one. Linux may decline."""
    with contextlib.suppress(ImportError, AttributeError, OSError):
        import fcntl

        for pipe in pipes:
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)
