"""The `serve` command."""

from typing import Any

import click

from worktray.cli import output
from worktray.cli.connection import current_connection
from worktray.cli.declaring import command
from worktray.runner.options import SERVE
from worktray.runner.serving import delivering, prepared_server


@command("worktray serve", "worktray serve --host 0.0.0.0 --cert tray.pem --key tray.key", options=SERVE)
def serve(**options: Any) -> None:
    """Serve the tray over HTTP, with the console. On a tray with no token, it makes an admin token and prints it."""
    if bool(options["cert"]) != bool(options["key"]):
        raise click.UsageError("Give both --cert and --key.")
    with prepared_server(current_connection().url, **options) as prepared:
        output.remark(f"Serving {prepared.database} at {prepared.address}")
        with delivering(current_connection(), prepared.console_url):
            prepared.run()
