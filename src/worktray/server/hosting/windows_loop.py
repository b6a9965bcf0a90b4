"""The event loop on Windows. The selector loop is not an option there, because it fails beyond 512 connections."""

import asyncio
import socket
import sys
from typing import Any

assert sys.platform == "win32"


class _Proactor(asyncio.IocpProactor):
    """asyncio closes the listening socket after any failed accept, even if one client has only hung up.

    See https://github.com/python/cpython/issues/93821.
    """

    def accept(self, listener: socket.socket) -> asyncio.Future[Any]:
        return asyncio.create_task(self._accept_next(listener))

    async def _accept_next(self, listener: socket.socket) -> Any:
        while True:
            try:
                return await super().accept(listener)
            except OSError:
                if listener.fileno() == -1:  # the server is stopping
                    raise
            await asyncio.sleep(0.01)  # if sockets have run out, trying again at once would spin


def new_loop() -> asyncio.AbstractEventLoop:
    return asyncio.ProactorEventLoop(_Proactor())
