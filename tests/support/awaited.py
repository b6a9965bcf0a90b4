"""`worktray.aio` behind the plain interface, so that the behaviour suite can run through it.

Each call is awaited on an event loop in another thread.
"""

import asyncio
import inspect
import threading
from collections.abc import AsyncIterator, Awaitable
from contextlib import contextmanager

from worktray import DuplicateName, aio
from worktray.client.awaiting.bridge import Outcome
from worktray.client.awaiting.views import View

LOOP_THREAD = "tests-aio-loop"


@contextmanager
def connect_through_aio(url, **options):
    with asyncio.Runner() as runner:
        loop, is_over = runner.get_loop(), asyncio.Event()
        thread = threading.Thread(target=loop.run_until_complete, args=[is_over.wait()], name=LOOP_THREAD, daemon=True)
        thread.start()
        try:
            with _finished(aio.connect(url, **options), loop) as tray:
                yield tray
        finally:
            loop.call_soon_threadsafe(is_over.set)
            thread.join()


class Blocking:
    def __init__(self, view, loop):
        vars(self).update(_view=view, _loop=loop)

    @property
    def __class__(self):
        return type(self._view._plain)

    def __getattr__(self, name):
        if name.startswith("_") and not name.startswith("__a"):
            return getattr(self._view._plain, name)
        member = getattr(self._view, name)
        if not inspect.ismethod(member):
            return _finished(member, self._loop)

        def call(*arguments, **options):
            result = _finished(member(*map(_awaited, arguments), **options), self._loop)
            return self if _awaited(result) is self._view else result

        return call

    def once(self, name, function, *, check=None):
        return self.__getattr__("once")(name, _off_the_loop(function), check=_off_the_loop(check))

    def remember(self, name, function):
        return self.__getattr__("remember")(name, _off_the_loop(function))

    def __enter__(self):
        self.__getattr__("__aenter__")()
        return self

    def __exit__(self, *outcome):
        return self.__getattr__("__aexit__")(*outcome)

    def __eq__(self, other):
        return self._view == _awaited(other)

    def __hash__(self):
        return hash(self._view)

    def __repr__(self):
        return repr(self._view)


def _off_the_loop(function):
    """A test's function may make blocking calls, so it must not run on the loop."""

    async def in_thread():
        return (await asyncio.to_thread(Outcome.of, function)).unwrap()

    return in_thread if callable(function) else function


def _awaited(value):
    if isinstance(value, list) and value and type(value[0]) is Blocking:
        return list(map(_awaited, value))
    return value._view if type(value) is Blocking else value


def _finished(value, loop):
    if isinstance(value, AsyncIterator):
        return iter(lambda: _finished(anext(value, StopAsyncIteration), loop), StopAsyncIteration)
    if isinstance(value, Awaitable):
        assert asyncio._get_running_loop() is not loop, "This call would block its own loop. Mark the test plain_only."
        outcome = asyncio.run_coroutine_threadsafe(_outcome(value), loop).result()
        if isinstance(outcome.error, DuplicateName):
            outcome.error.item = _finished(outcome.error.item, loop)
        value = outcome.unwrap()
    if isinstance(value, list) and value and isinstance(value[0], View):
        value[:] = [Blocking(each, loop) for each in value]
    return Blocking(value, loop) if isinstance(value, View) else value


async def _outcome(awaitable):
    try:
        return Outcome(await awaitable)
    except BaseException as error:  # Ctrl-C too, which would stop the loop
        return Outcome(error=error)
