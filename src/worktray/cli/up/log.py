"""The log of `worktray up`: a line for each thing that it does."""

import threading
import time
from collections.abc import Callable

from worktray.cli import output


class Log:
    def __init__(self, hide: Callable[[str], str]) -> None:
        self.hide = hide
        self._lock = threading.Lock()

    def __call__(self, text: str, who: str = "") -> None:
        """Each line gets the time, and the queue or robot that it is about."""
        opening = time.strftime("%Y-%m-%d %H:%M:%S ") + (f"{who}: " if who else "")
        with self._lock:
            output.remark("\n".join(opening + line for line in self.hide(text).split("\n")))
