"""The classes of `worktray.aio`. Each object (a "view") wraps a synchronous one, and makes its methods awaitable."""

import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterable, Iterator
from functools import cache, partial, wraps
from inspect import CORO_CREATED, CORO_SUSPENDED
from types import TracebackType
from typing import Any, Generic, TypeVar, get_origin

from worktray.client.awaiting.backend import LoopBackend
from worktray.client.held_item import OutcomeUnknown
from worktray.client.item import Item
from worktray.client.link import Link
from worktray.model.errors import DuplicateName, InvalidInput

Opened = TypeVar("Opened")

NOT_AWAITED = {"to_dict"}
AWAITED_PROPERTIES = {"counts", "done"}
OPENING = {"start_workflow"}
"""The methods whose result can also be entered with `async with`."""
RENAMED = {"__enter__": "__aenter__", "__exit__": "__aexit__"}


class NeverAwaited(InvalidInput, OutcomeUnknown):
    pass


class View:
    _plain: Any
    _backend: LoopBackend

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(self._plain, name)
        return view_of(value, self._backend) if _calls_tray(value) else value

    def __dir__(self) -> Iterable[str]:
        return {*super().__dir__(), *(name for name in dir(self._plain) if not name.startswith("_"))}

    def __repr__(self) -> str:
        return repr(self._plain)

    def __eq__(self, other: object) -> bool:
        return bool(self._plain == _plain_of(other))

    def __hash__(self) -> int:
        return hash(self._plain)

    async def _run(self, function: Callable[[], Any]) -> Any:
        try:
            result = await self._backend.run(function)
        except DuplicateName as error:
            error.item = view_of(error.item, self._backend)
            raise
        return self if result is self._plain else view_of(result, self._backend)

    async def _each(self, values: Iterator[Any]) -> AsyncIterator[Any]:
        while (value := await self._run(partial(next, values, StopIteration))) is not StopIteration:
            yield value


class ItemView(View):
    """Tracks its calls, so that an item whose checkpoint or ending was never awaited does not end as a success."""

    _calls: tuple[Any, ...] = ()

    def _note(self, call: Any) -> Any:
        self._calls = (*(earlier for earlier in self._calls if earlier.cr_frame), call)
        return call

    def _forgotten_calls(self, error: BaseException | None) -> NeverAwaited | None:
        """The error for calls that were never awaited. After an `error`, only those that never started count."""
        states = [CORO_CREATED] if error else [CORO_CREATED, CORO_SUSPENDED]
        if not (forgotten := [call for call in self._calls if inspect.getcoroutinestate(call) in states]):
            return None
        for call in forgotten:
            if inspect.getcoroutinestate(call) == CORO_CREATED:
                call.close()
        names = ", ".join(dict.fromkeys(f"item.{call.__name__}()" for call in forgotten))
        return NeverAwaited(f"{names} was never awaited. Write 'await' before the call.")


class HeldItemView(ItemView):
    async def __aexit__(self, kind: Any, error: BaseException | None, traceback: TracebackType | None) -> Any:
        if isinstance(error, Exception | None) and (forgotten := self._forgotten_calls(error)):
            await self._run(partial(self._plain.__exit__, NeverAwaited, forgotten, None))
            raise forgotten
        return await self._run(partial(self._plain.__exit__, kind, error, traceback))


class QueueView(View):
    async def succeed_many(self, items: Iterable[Any], results: Iterable[Any] | None = None) -> None:
        await self._run(partial(self._plain.succeed_many, map(_plain_of, items), results))


class Opening(Coroutine[Any, Any, Opened], Generic[Opened]):
    """Await it, or enter it with `async with`, which also closes what it opened."""

    def __init__(self, coroutine: Coroutine[Any, Any, Opened]) -> None:
        self._coroutine = coroutine

    def send(self, value: Any) -> Any:
        return self._coroutine.send(value)

    def throw(self, *error: Any) -> Any:
        return self._coroutine.throw(*error)

    def close(self) -> None:
        self._coroutine.close()

    def __await__(self) -> Generator[Any, None, Opened]:
        return self._coroutine.__await__()

    async def __aenter__(self) -> Opened:
        opened = await self._coroutine
        self._opened: Any = opened
        return opened

    async def __aexit__(self, *outcome: object) -> None:
        await self._opened.__aexit__(*outcome)


def view_of(value: Any, backend: LoopBackend) -> Any:
    """The async view of a plain object, or of a list of them. Anything else is returned unchanged."""
    if isinstance(value, list) and value and _calls_tray(value[0]):
        value[:] = [view_of(each, backend) for each in value]
    if not _calls_tray(value):
        return value
    is_tray = value is value._link.tray
    if is_tray and backend.tray_view:
        return backend.tray_view
    kind: type = type(value)
    view = view_class(kind)()
    view._plain, view._backend = value, backend
    if is_tray:
        backend.tray_view = view
    return view


def _calls_tray(value: object) -> bool:
    return isinstance(getattr(value, "_link", None), Link)


def is_stream(method: Callable[..., Any]) -> bool:
    returned = method.__annotations__.get("return")
    return returned.startswith("Iterator[") if isinstance(returned, str) else get_origin(returned) is Iterator


def _plain_of(value: Any) -> Any:
    return value._plain if isinstance(value, View) else value


def _awaited(method: Callable[..., Any], owner: type) -> Callable[..., Any]:
    name = method.__name__

    @wraps(method)
    async def call(self: View, /, *arguments: Any, **options: Any) -> Any:
        return await self._run(partial(getattr(self._plain, name), *arguments, **options))

    @wraps(method)
    def stream(self: View, /, *arguments: Any, **options: Any) -> AsyncIterator[Any]:
        # The plain method only checks its arguments. Its iterator makes the calls.
        return self._each(method(self._plain, *arguments, **options))

    if is_stream(method):
        return stream
    if name in OPENING:
        return wraps(method)(lambda *arguments, **options: Opening(call(*arguments, **options)))
    if issubclass(owner, Item) and name not in RENAMED:
        return wraps(method)(lambda self, /, *arguments, **options: self._note(call(self, *arguments, **options)))
    return call


def _awaited_property(name: str, about: str | None) -> property:
    return property(lambda self: self._run(partial(getattr, self._plain, name)), doc=about)


@cache
def view_class(plain: type) -> type[View]:
    by_hand = _BY_HAND.get(plain.__name__, View)
    members: dict[str, Any] = {"__doc__": plain.__doc__, "__module__": "worktray.aio"}
    for name, member in inspect.getmembers(plain):
        is_call = inspect.isfunction(member) and (name in RENAMED or not name.startswith("_"))
        if is_call and name not in NOT_AWAITED and not hasattr(by_hand, RENAMED.get(name, name)):
            members[RENAMED.get(name, name)] = _awaited(member, plain)
        elif name in AWAITED_PROPERTIES:
            members[name] = _awaited_property(name, member.__doc__)
    parents = [view_class(Item)] if Item in plain.__bases__ else []
    return type(plain.__name__, (*parents, by_hand), members)


_BY_HAND: dict[str, type[View]] = {"Item": ItemView, "HeldItem": HeldItemView, "Queue": QueueView}
