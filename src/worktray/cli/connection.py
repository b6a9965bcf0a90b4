"""The tray that a command works on."""

import click

from worktray import Queue, Tray
from worktray.model.parsing.digits import keeping_digits
from worktray.runner.connection import Connection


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
