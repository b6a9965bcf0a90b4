"""Delivering the subscriptions' events while a command runs."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from worktray.cli import output
from worktray.cli.connection import Connection
from worktray.support.hosts import is_web_address


@contextmanager
def delivering(
    connection: Connection,
    console_url: str | None = None,
    say: Callable[[str], None] = output.remark,
    flush: bool = False,
) -> Iterator[None]:
    """With `flush`, waiting events are sent before the block ends. Does nothing for a server, which delivers itself."""
    if is_web_address(connection.url):
        yield
        return
    from worktray.delivery.deliverer import Deliverer
    from worktray.engine.dispatch import Engine
    from worktray.storage import open_storage

    storage = open_storage(connection.url, timeout=connection.timeout)
    with closing(storage), Deliverer(Engine(storage), console_url, say) as deliverer:
        yield
        if flush:
            deliverer.deliver_all()
