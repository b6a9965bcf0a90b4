"""The `serve` command."""

import logging
import platform
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple

import click

from worktray import InvalidInput, Role
from worktray.cli import output
from worktray.cli.connection import current_connection
from worktray.cli.declaring import command
from worktray.cli.delivering import delivering
from worktray.engine.dispatch import Engine
from worktray.model.access import Caller
from worktray.protocol.operations.tokens import CreateToken, ListTokens

_FILE = click.Path(exists=True, dir_okay=False)


@command("worktray serve", "worktray serve --host 0.0.0.0 --cert tray.pem --key tray.key")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8642, show_default=True, type=click.IntRange(0, 65535), help="0 takes a free one.")
@click.option("--cert", type=_FILE, help="The server's certificate with its chain, as PEM.")
@click.option("--key", type=_FILE, help="The certificate's private key, as PEM.")
@click.option("--behind-proxy", is_flag=True, help="A proxy in front does TLS, and nothing else can reach this port.")
@click.option("--quiet", is_flag=True, help="Do not log a line for each request.")
def serve(**options: Any) -> None:
    """Serve the tray over HTTP, with the console. On a tray with no token, it makes an admin token and prints it."""
    if bool(options["cert"]) != bool(options["key"]):
        raise click.UsageError("Give both --cert and --key.")
    with prepared_server(current_connection().url, **options) as prepared:
        output.remark(f"Serving {prepared.database} at {prepared.address}")
        with delivering(current_connection(), prepared.console_url):
            prepared.run()


class PreparedServer(NamedTuple):
    database: str
    address: str
    console_url: str
    """For links that are opened on other machines."""
    run: Callable[[], None]
    stop: Callable[[], None]


@contextmanager
def prepared_server(
    url: str, host: str, port: int, cert: str | None, key: str | None, behind_proxy: bool, quiet: bool
) -> Iterator[PreparedServer]:
    """Binds the port and builds the server, which starts answering when `run` is called."""
    from worktray.server import create_app
    from worktray.server.hosting.running import Server, listen, tune_process

    with (
        listen(host, port, has_tls=bool(cert) or behind_proxy) as socket,
        closing(create_app(url, log=None if quiet else sys.stderr)) as app,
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
    output.remark("This tray had no token, so here is one named 'admin'. Keep it: it cannot be shown again.")
    output.say(made.token)
