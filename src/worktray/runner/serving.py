"""Running the server, and delivering the subscriptions' events, for `serve` and `up`."""

import logging
import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple

from worktray import InvalidInput, Role
from worktray.engine.dispatch import Engine
from worktray.model.access import Caller
from worktray.protocol.operations.tokens import CreateToken, ListTokens
from worktray.runner.connection import Connection
from worktray.support import terminal
from worktray.support.hosts import is_web_address


@contextmanager
def delivering(
    connection: Connection,
    console_url: str | None = None,
    say: Callable[[str], None] = terminal.remark,
    flush: bool = False,
) -> Iterator[None]:
    """With `flush`, waiting events are sent before the block ends. Does nothing for a server, which delivers itself."""
    if is_web_address(connection.url):
        yield
        return
    from worktray.delivery.deliverer import Deliverer
    from worktray.storage import open_storage

    storage = open_storage(connection.url, timeout=connection.timeout)
    with closing(storage), Deliverer(Engine(storage), console_url, say) as deliverer:
        yield
        if flush:
            deliverer.deliver_all()


class PreparedServer(NamedTuple):
    database: str
    address: str
    console_url: str
    """For links that are opened on other machines."""
    run: Callable[[], None]
    stop: Callable[[], None]


@contextmanager
def prepared_server(
    url: str, host: str, port: int, cert: str | None, key: str | None, behind_proxy: bool, quiet: bool, **oidc: Any
) -> Iterator[PreparedServer]:
    """Binds the port and builds the server, which starts answering when `run` is called."""
    from worktray.server import create_app
    from worktray.server.hosting.running import Server, listen, tune_process

    with (
        listen(host, port, has_tls=bool(cert) or behind_proxy) as socket,
        closing(create_app(url, log=None if quiet else sys.stderr, **oidc)) as app,
    ):
        server, database = Server(app, cert, key, behind_proxy), app.dispatch.database
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        _make_first_token(database.engine)
        scheme, place = "https" if cert else "http", f"[{host}]" if ":" in host else host
        port = socket.getsockname()[1]
        address = f"{scheme}://{place}:{port}"
        console_url = f"{scheme}://{platform.node()}:{port}" if host in ("", "0.0.0.0", "::") else address
        tune_process()
        yield PreparedServer(database.storage.name, address, console_url, partial(server.run, [socket]), server.stop)


def _make_first_token(engine: Engine) -> None:
    caller = Caller("serve")
    if engine.call(ListTokens(), caller):
        return
    try:
        made = engine.call(CreateToken(name="admin", role=Role.ADMIN), caller)
    except InvalidInput:  # another server has just made it
        return
    terminal.remark("This tray had no token, so here is one named 'admin'. Keep it: it cannot be shown again.")
    terminal.say(made.token)
