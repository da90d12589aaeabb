"""The progress bar of one stage of a run."""

import sys
import threading
from typing import Any

from pyrbridge.errors import is_watched

_QUIET_SECONDS = 2.0
_TICK_SECONDS = 1.0
_LAYOUT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
_LONG_SECONDS = 90.0


def _is_shown(show: bool | None) -> bool:
    return bool(show or (show is None and is_watched()))


def announce_if_long(what: str, seconds: float, show: bool | None, hint: str) -> None:
    """Say before a run starts that, judged by its size, it will take minutes."""
    if seconds > _LONG_SECONDS and _is_shown(show):
        minutes = max(round(seconds / 60), 2)
        print(f"{what} will take roughly {minutes:,} minutes; {hint}.", file=sys.stderr, flush=True)


class Progress:
    """`show=None` shows a bar to a person, once the stage has taken two seconds.

    A thread redraws it, so that it appears and its clock runs even while no job reports.
    """

    def __init__(self, label: str, total: float, show: bool | None, hint: str) -> None:
        self._hint = hint
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._bar: Any = None
        if total > 0 and _is_shown(show):
            from tqdm import tqdm

            delay = 0.0 if show else _QUIET_SECONDS
            # Without smoothing, the time left comes from the mean rate, which ticks do not disturb.
            self._bar = tqdm(
                desc=label, total=total, delay=delay, bar_format=_LAYOUT, miniters=0, smoothing=0
            )
            threading.Thread(target=self._tick, name="progress bar", daemon=True).start()

    def _tick(self) -> None:
        while not self._closed.wait(_TICK_SECONDS):
            with self._lock:
                if self._bar is not None:
                    self._bar.update(0)

    def advance(self, amount: float) -> None:
        with self._lock:
            bar = self._bar
            if bar is None or amount <= 0:
                return
            bar.update(min(amount, bar.total - bar.n))
            if self._hint and bar.format_dict["elapsed"] * bar.total > _LONG_SECONDS * bar.n:
                bar.set_postfix_str(self._hint)
                self._hint = ""

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            if self._bar is not None:
                self._bar.close()
                self._bar = None
