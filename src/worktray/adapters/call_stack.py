"""Reads from the call stack the facts that the libraries never pass to an adapter.

Without them, interrupted work would count as done. tests/real_clients fails if a library's internals change.
"""

import inspect
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any


def _callers() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame


def is_called_from(function: Callable[..., object]) -> bool:
    return any(frame.f_code is function.__code__ for frame in _callers())


def calling_instance(kind: type) -> Any:
    return next((found for frame in _callers() if isinstance(found := frame.f_locals.get("self"), kind)), None)


def files_to_come() -> set[str]:
    """The files that the running `save()` is about to add. If it cannot read one, it does not tell the adapter."""
    saved = next((frame.f_locals.get("self") for frame in _callers() if frame.f_code.co_name == "save"), None)
    return set(getattr(saved, "_files_to_add", ()))
