"""The engine for an event loop: anything that can take long runs in a thread."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from msgspec.structs import astuple

from worktray.engine.dispatch import Call, Engine
from worktray.model.access import Caller, TokenInfo
from worktray.model.errors import Error, Unavailable
from worktray.model.operations.sharing import can_share_commit
from worktray.server.api.problems import log
from worktray.server.calls.bearer import timeout_of
from worktray.server.calls.writer import SqliteWriter, Writer
from worktray.storage import open_storage, patience
from worktray.storage.base import Storage
from worktray.storage.sqlite import MEMORY, Sqlite

Result = TypeVar("Result")

_THREADS = 32
_PARSED_AT_ONCE = 64 * 1024


class Database:
    def __init__(self, url: str, timeout: float) -> None:
        self.storage = open_storage(url, timeout=timeout)
        self.engine = Engine(self.storage)
        self._threads = ThreadPoolExecutor(_THREADS, "worktray-database")
        impatient = _opened_impatiently(self.storage)
        self._at_once = impatient and Engine(impatient)
        self._just_read: dict[str, TokenInfo | None] = {}
        self._writer_thread = ThreadPoolExecutor(1, "worktray-writer")
        self._writer = SqliteWriter(self.engine, self._writer_thread, impatient) if self.storage.one_writer else None
        self._writers: WeakValueDictionary[tuple[str | None, str], Writer] = WeakValueDictionary()

    def aside(self, function: Callable[..., Result], *arguments: object) -> Awaitable[Result]:
        return asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)

    def aside_for(self, caller: Caller, function: Callable[..., Result], *arguments: object) -> Awaitable[Result]:
        return self.aside(patience.at_most(timeout_of(caller))(function), *arguments)

    async def aside_if_large(self, body: bytes, parse: Callable[[], Result]) -> Result:
        """Parsing a large body would hold other requests up, and a thread costs more than parsing a small one."""
        return parse() if len(body) <= _PARSED_AT_ONCE else await self.aside(parse)

    def call(self, call: Call) -> Awaitable[Any]:
        if writer := self._writer_for(call):
            return writer.submit(call).answer
        return self.aside_for(call.caller, self.engine.call, *astuple(call))

    def _writer_for(self, call: Call) -> Writer | None:
        """SQLite has one writer for all. On PostgreSQL each robot has its own, which runs its short calls in order.

        So a repeat waits for its first try, which may still be waiting out an outage after its caller has gone. If the
        repeat overtook it, that try could later take a second item, or send a message that the repeat was refused.
        """
        if self._writer:
            return self._writer if call.operation.writes else None
        if not can_share_commit(call.operation):
            return None
        robot = call.caller.token_id, call.caller.worker
        return self._writers.get(robot) or self._writers.setdefault(robot, Writer(self.engine, self._threads))

    async def recognise(self, token: str) -> TokenInfo | None:
        if self._at_once:
            try:
                return self._recognise_at_once(self._at_once, token)
            except Unavailable:  # a reader meets a lock only while the file is recovered after a crash
                pass
        return await self.for_anybody(self.engine.recognise, token)

    async def for_anybody(self, function: Callable[..., Result], *arguments: object) -> Result:
        """Runs a call for an unauthenticated caller. Database errors name its location, so they go only to the log."""
        try:
            return await self.aside(function, *arguments)
        except Error as error:
            log.error("%s", error)
            raise Unavailable("The server cannot use its database, and its log says why.") from None

    def _recognise_at_once(self, engine: Engine, token: str) -> TokenInfo | None:
        """Requests that are already queued on the event loop share this look-up, because they all arrived before it."""
        if token not in self._just_read:
            self._just_read[token] = engine.recognise(token)
            asyncio.get_running_loop().call_soon(self._just_read.clear)
        return self._just_read[token]

    def close(self) -> None:
        self._writer_thread.shutdown()
        if self._at_once:
            self._at_once.storage.close()
        self.storage.close()
        self._threads.shutdown(cancel_futures=True)


def _opened_impatiently(storage: Storage) -> Storage | None:
    """Opens the SQLite file a second time for the event loop itself, with no waiting for locks."""
    if not isinstance(storage, Sqlite) or storage.name == MEMORY:
        return None
    impatient = Sqlite(storage.name, create=False, timeout=0, one_thread=True)
    impatient.wakeups = storage.wakeups
    return impatient
