"""Delivering events from a command."""

from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from worktray.cli.connection import Connection

if TYPE_CHECKING:
    from worktray.delivery.deliverer import Deliverer


def open_deliverer(stack: ExitStack, connection: Connection, console_url: str | None = None) -> "Deliverer | None":
    """None if the tray is a server's, because that delivers by itself."""
    if connection.url.startswith(("http://", "https://")):
        return None
    from worktray.delivery.deliverer import Deliverer
    from worktray.engine.dispatch import Engine
    from worktray.storage import open_storage

    storage = stack.enter_context(closing(open_storage(connection.url, create=False, timeout=connection.timeout)))
    return Deliverer(Engine(storage), console_url)
