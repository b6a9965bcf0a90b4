"""Two facts that the libraries never tell an adapter, read from its callers' frames.

Without them, work that was cut short would count as done. tests/real_clients fails if a library moves them.
"""

import inspect
from collections.abc import Callable, Iterator
from types import FrameType


def _callers() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame


def is_called_from(function: Callable[..., object]) -> bool:
    return any(frame.f_code is function.__code__ for frame in _callers())


def files_to_come() -> set[str]:
    """The files that the `save()` in progress is about to add. It may fail to read one, and not say so."""
    saved = next((frame.f_locals.get("self") for frame in _callers() if frame.f_code.co_name == "save"), None)
    return set(getattr(saved, "_files_to_add", ()))
