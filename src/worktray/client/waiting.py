"""Helpers for calls that wait."""

import math
import time
from collections.abc import Hashable, Iterator
from typing import Any

from msgspec import structs

from worktray.protocol import wire


def time_left(wait: float | None) -> Iterator[float]:
    """Yields the seconds left, once for each try. The last value is 0, so that a wait always ends with a try."""
    deadline = math.inf if wait is None else time.monotonic() + wait
    while (left := deadline - time.monotonic()) > 0:
        yield left
    yield 0


def waiting_key(operation: Any) -> Hashable:
    """A key that is equal for operations which wait for the same thing, so that they can share one waiting line."""
    key = "receipt" if hasattr(operation, "receipt") else "claim"  # new for each call, so left out of the key
    own = {name: "" for name in (key, "machine") if hasattr(operation, name)}
    return operation.path, wire.encode(structs.replace(operation, wait=0, **own))
