"""A shorter database timeout for one call, so that the server answers before its client times out."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from worktray.model.errors import Unavailable

_limit = ContextVar("limit", default=math.inf)


class Locked(Unavailable):
    """The database stayed locked for longer than the call's timeout."""


@contextmanager
def at_most(seconds: float) -> Iterator[None]:
    before = _limit.set(seconds)
    try:
        yield
    finally:
        _limit.reset(before)


def limited(timeout: float) -> float:
    return min(timeout, _limit.get())
