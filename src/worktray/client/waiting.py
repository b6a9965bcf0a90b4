"""The one loop in which calls wait."""

import math
import time
from collections.abc import Iterator


def time_left(wait: float | None) -> Iterator[float]:
    """Yields the seconds that are left, once for each try. The last is 0, so that a wait ends with a try."""
    deadline = math.inf if wait is None else time.monotonic() + wait
    while (left := deadline - time.monotonic()) > 0:
        yield left
    yield 0
