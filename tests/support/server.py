"""A real server on loopback, in a thread of this process."""

import asyncio
import threading
from contextlib import contextmanager

from worktray.model.access import Caller
from worktray.model.ids import new_id
from worktray.protocol.operations.tokens import CreateToken
from worktray.server import create_app
from worktray.server.hosting.running import Server, listen


class QuickToStop(Server):
    """uvicorn looks ten times a second whether to stop, which would add a minute to the suite."""

    async def main_loop(self):
        ticking = asyncio.create_task(super().main_loop())
        while not (self.should_exit or ticking.done()):
            await asyncio.sleep(0.01)
        ticking.cancel()


class Served:
    def __init__(self, app, url, port):
        self.app, self.url, self.port = app, url, port
        self.token = self.connections = None

    def new_token(self, role, queues=None, name=None, groups=()):
        operation = CreateToken.parse(
            {"name": name or f"{role}-{new_id()}", "role": role, "queues": queues, "groups": groups}
        )
        return self.app.dispatch.database.engine.call(operation, Caller("test")).token

    def hold_polls(self):
        """Keeps long polls from looking again until the returned function is called, so that no look is under way."""
        polls, may_look = self.app.dispatch.polls, threading.Event()
        look = polls._look

        async def look_later(call):
            await asyncio.to_thread(may_look.wait, 20)
            return await look(call)

        polls._look = look_later
        return may_look.set

    @property
    def polls(self):
        """How many long polls are waiting."""
        return self.app.dispatch.polls.count()


@contextmanager
def serve(database_url, *, port=0, token=None, cert=None, key=None, **options):
    """Gives `.url` and an admin `.token`. Pass an earlier server's `port` and `token` to restart it."""
    app = create_app(database_url, **options)
    with listen("127.0.0.1", port) as socket:
        port = socket.getsockname()[1]
        served = Served(app, f"{'https' if cert else 'http'}://127.0.0.1:{port}", port)
        served.token = token or served.new_token("admin", groups="finance")
        server = QuickToStop(app, cert, key)
        served.connections = server.server_state.connections
        thread = threading.Thread(target=server.run, args=([socket],), name="test-server", daemon=True)
        thread.start()
        try:
            yield served
        finally:
            server.stop()
            thread.join()
            app.close()
