"""Runs the engine from an event loop. Anything that can take long runs in a thread."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from msgspec.structs import astuple

from worktray.engine.access import tokens
from worktray.engine.dispatch import Call, Engine
from worktray.model.access import Caller, TokenInfo
from worktray.model.errors import Error, Unavailable
from worktray.protocol.gathering import can_share_commit
from worktray.server.api.problems import log
from worktray.server.calls.bearer import timeout_of
from worktray.server.calls.writer import SqliteWriter, Writer
from worktray.storage import call_timeout, open_storage
from worktray.storage.base import Mode, Storage
from worktray.storage.sqlite import MEMORY, Sqlite

Result = TypeVar("Result")

_THREADS = 32
_NOTE_USE_EVERY = 300
_MOST_BYTES_PARSED_ON_LOOP = 64 * 1024


class Database:
    def __init__(self, url: str, timeout: float) -> None:
        self.storage = open_storage(url, timeout=timeout)
        self.engine = Engine(self.storage)
        self._threads = ThreadPoolExecutor(_THREADS, "worktray-database")
        non_blocking = _open_non_blocking(self.storage)
        self._loop_engine = Engine(non_blocking) if non_blocking else None
        self._just_read: dict[str, TokenInfo | None] = {}
        self._use_noted_at: dict[str, float] = {}
        self._use_thread = ThreadPoolExecutor(1, "worktray-token-use")
        self._writer_thread = ThreadPoolExecutor(1, "worktray-writer")
        self._writer = (
            SqliteWriter(self.engine, self._writer_thread, self._loop_engine) if self.storage.one_writer else None
        )
        self._writers: WeakValueDictionary[tuple[str | None, str], Writer] = WeakValueDictionary()

    def in_thread(self, function: Callable[..., Result], *arguments: object) -> Awaitable[Result]:
        return asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)

    def in_thread_for(self, caller: Caller, function: Callable[..., Result], *arguments: object) -> Awaitable[Result]:
        return self.in_thread(call_timeout.at_most(timeout_of(caller))(function), *arguments)

    async def in_thread_if_large(self, body: bytes, parse: Callable[[], Result]) -> Result:
        """Parses a small body on the event loop, where that is cheaper, and a large one in a thread."""
        return parse() if len(body) <= _MOST_BYTES_PARSED_ON_LOOP else await self.in_thread(parse)

    def call(self, call: Call) -> Awaitable[Any]:
        if writer := self._writer_for(call):
            return writer.submit(call).answer
        return self.in_thread_for(call.caller, self.engine.call, *astuple(call))

    def _writer_for(self, call: Call) -> Writer | None:
        """The queue in which the call waits for its commit, if any. SQLite has one, and PostgreSQL one for each robot.

        That keeps a robot's calls in order, so a resent call waits for its first try, which may still be retrying
        through an outage. Otherwise that try could later take a second item, or send a message that the resent call
        reported as refused.
        """
        if self._writer:
            return self._writer if call.operation.writes else None
        if not can_share_commit(call.operation):
            return None
        robot = call.caller.principal_id, call.caller.worker
        return self._writers.get(robot) or self._writers.setdefault(robot, Writer(self.engine, self._threads))

    async def recognise(self, token: str) -> TokenInfo | None:
        if self._loop_engine:
            try:
                return self._recognise_on_loop(self._loop_engine, token)
            except Unavailable:  # a reader meets a lock only while the file is recovered after a crash
                pass
        return await self.run_unauthenticated(self.engine.recognise, token)

    async def note_use(self, token_id: str) -> None:
        """Stores when a token was last used, now and then. A busy database neither holds up nor fails the request."""
        now = time.monotonic()
        if now - self._use_noted_at.get(token_id, -math.inf) > _NOTE_USE_EVERY:
            self._use_noted_at[token_id] = now
            writing = asyncio.get_running_loop().run_in_executor(self._use_thread, self._write_use, token_id)
            await asyncio.wait([writing], timeout=0.1)

    def _write_use(self, token_id: str) -> None:
        with suppress(Error), call_timeout.at_most(1):
            self.storage.run(Mode.WRITE, lambda db: tokens.note_use(db, token_id))

    async def run_unauthenticated(self, function: Callable[..., Result], *arguments: object) -> Result:
        """Runs a call for an unauthenticated caller. Database errors name its location, so they go only to the log."""
        try:
            return await self.in_thread(function, *arguments)
        except Error as error:
            log.error("%s", error)
            raise Unavailable("The server cannot use its database, and its log says why.") from None

    def _recognise_on_loop(self, engine: Engine, token: str) -> TokenInfo | None:
        """Requests that are already queued on the event loop share this look-up, because they all arrived before it."""
        if token not in self._just_read:
            self._just_read[token] = engine.recognise(token)
            asyncio.get_running_loop().call_soon(self._just_read.clear)
        return self._just_read[token]

    def close(self) -> None:
        self._use_thread.shutdown(cancel_futures=True)
        self._writer_thread.shutdown()
        if self._loop_engine:
            self._loop_engine.storage.close()
        self.storage.close()
        self._threads.shutdown(cancel_futures=True)


def _open_non_blocking(storage: Storage) -> Storage | None:
    """Opens the SQLite file a second time for the event loop itself, with no waiting for locks."""
    if not isinstance(storage, Sqlite) or storage.name == MEMORY:
        return None
    non_blocking = Sqlite(storage.name, create=False, timeout=0, one_thread=True)
    non_blocking.wakeups = storage.wakeups
    return non_blocking
