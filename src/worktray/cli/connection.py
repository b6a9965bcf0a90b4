"""The tray that a command works on."""

from typing import NamedTuple

import click

from worktray import Queue, Tray, connect
from worktray.model.parsing.digits import keeping_digits


class Connection(NamedTuple):
    url: str
    worker: str | None
    timeout: float

    def open(self, create: bool = False) -> Tray:
        return connect(self.url, worker=self.worker, create=create, timeout=self.timeout)


def current_connection() -> Connection:
    """The connection that the global options describe."""
    connection: Connection = click.get_current_context().obj
    return connection


def open_tray(*, create: bool = False) -> Tray:
    """Opens the tray until the command ends. A missing database is created only with `create`."""
    command = click.get_current_context()
    command.with_resource(keeping_digits())
    return command.with_resource(current_connection().open(create))


def open_queue(name: str) -> Queue:
    return open_tray().queue(name)
