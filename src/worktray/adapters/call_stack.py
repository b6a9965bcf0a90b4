"""What the libraries never tell an adapter, and only its callers' frames show.

Neither library gives its adapter the item or the loop, and Python tells an exit hook nothing of `sys.exit(1)`.
Without these three facts, work that was cut short would count as done.
"""

import dis
import inspect
import sys
import threading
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


def watch_script() -> Callable[[], bool]:
    """A check for an exit hook: whether the script ran to its last line."""
    *_, script = _callers()
    is_script = threading.current_thread() is threading.main_thread() and not hasattr(sys, "ps1")
    return lambda: is_script and dis.opname[script.f_code.co_code[script.f_lasti]].startswith("RETURN")
