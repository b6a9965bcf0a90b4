"""The points where the client blocks. Under `worktray.aio`, which runs the same code, they yield to the event loop."""

import threading
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeGuard, TypeVar

from worktray.model.errors import InvalidInput

if TYPE_CHECKING:
    from worktray.client.awaiting.bridge import Bridge, LoopEvent

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

NEEDS_ASYNC_ITEM = "An async function needs an async item. Use worktray.aio, or an async handler."


class _Current(threading.local):
    bridge: "Bridge | None" = None
    """Set while synchronous code runs on an event loop."""


current = _Current()


def off_loop(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Marks a function that blocks, such as one that reads a file. Under asyncio it runs in a thread."""

    @wraps(function)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if bridge := current.bridge:
            return bridge.in_thread(partial(function, *arguments, **options))
        return function(*arguments, **options)

    return run


def new_event() -> "threading.Event | LoopEvent":
    """An event to wait on, which any thread may set."""
    return current.bridge.new_event() if current.bridge else threading.Event()


def is_awaitable(value: object) -> TypeGuard[Awaitable[Any]]:
    return hasattr(type(value), "__await__")  # much quicker than asking the abstract class


def resolved(value: Any) -> Any:
    """Returns the result of a user's function, and awaits it first if it is awaitable."""
    if not is_awaitable(value):
        return value
    if current.bridge is None:
        discard(value)
        raise InvalidInput(NEEDS_ASYNC_ITEM)
    return current.bridge.wait(value)


def discard(awaitable: object) -> None:
    """Closes a coroutine, to avoid Python's "never awaited" warning where our own error says more."""
    if isinstance(awaitable, Coroutine):
        awaitable.close()
