"""The progress bar of one stage of a run."""

import threading
from typing import Any

from pyrbridge.errors import is_watched

_QUIET_SECONDS = 2.0
_LAYOUT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
_LONG_SECONDS = 90.0


class Progress:
    """`show=None` shows a bar to a person, once the stage has taken two seconds."""

    def __init__(self, label: str, total: float, show: bool | None, hint: str) -> None:
        self._hint = hint
        self._lock = threading.Lock()
        self._bar: Any = None
        if total > 0 and (show or (show is None and is_watched())):
            from tqdm import tqdm

            delay = 0.0 if show else _QUIET_SECONDS
            self._bar = tqdm(desc=label, total=total, delay=delay, bar_format=_LAYOUT, miniters=0)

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
        with self._lock:
            if self._bar is not None:
                self._bar.close()
                self._bar = None
