"""The one loop in which calls wait."""

import math
import time
from collections.abc import Hashable, Iterator
from typing import Any

from msgspec import structs

from worktray.model import wire


def time_left(wait: float | None) -> Iterator[float]:
    """Yields the seconds that are left, once for each try. The last is 0, so that a wait ends with a try."""
    deadline = math.inf if wait is None else time.monotonic() + wait
    while (left := deadline - time.monotonic()) > 0:
        yield left
    yield 0


def waiting_key(operation: Any) -> Hashable:
    """Equal for operations that wait for the same thing, so that they can stand in one line."""
    key = "receipt" if hasattr(operation, "receipt") else "claim"  # what a receive or a take makes anew for each call
    own = {key: ""} if hasattr(operation, key) else {}
    return operation.path, wire.encode(structs.replace(operation, wait=0, **own))
