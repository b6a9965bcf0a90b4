"""The log of `worktray up`: a line for each thing that it does."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from worktray.cli import output


class Log(logging.Handler):
    def __init__(self, hide: Callable[[str], str]) -> None:
        super().__init__(logging.WARNING)
        self.hide = hide
        self._writing = threading.Lock()

    def __call__(self, text: str, who: str = "") -> None:
        """Each line gets the time, and the queue or robot that it is about."""
        opening = time.strftime("%Y-%m-%d %H:%M:%S ") + (f"{who}: " if who else "")
        with self._writing:
            output.remark("\n".join(opening + line for line in self.hide(text).split("\n")))

    @contextmanager
    def with_library_warnings(self) -> Iterator[None]:
        """Sends worktray's own warnings, such as one about a file's encoding, to this log."""
        logger = logging.getLogger("worktray")
        logger.addHandler(self)
        propagated, logger.propagate = logger.propagate, False
        try:
            yield
        finally:
            logger.propagate = propagated
            logger.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self(self.format(record))
