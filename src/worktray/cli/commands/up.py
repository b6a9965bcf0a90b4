"""The commands that set a process up and keep it running: `init`, `up` and `serve`."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from worktray import Error, InvalidInput
from worktray.cli import output
from worktray.cli.connection import current_connection
from worktray.cli.declaring import command
from worktray.runner.file import FILE_NAME
from worktray.runner.file.checking import check_file
from worktray.runner.file.keys import schema_text
from worktray.runner.file.reading import opened_file
from worktray.runner.file.starter import write_starter
from worktray.runner.file.toml_text import Variables
from worktray.runner.machine import run_file
from worktray.runner.options import SERVE
from worktray.runner.reporting import Log
from worktray.runner.serving import delivering, prepared_server


@command("worktray init", "worktray init invoices")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def init(folder: Path) -> None:
    """Write a worktray.toml with an inbox and a robot, to start from."""
    output.say(f"Wrote {', '.join(write_starter(folder))}.")
    where = "" if folder == Path() else f" in {folder}"
    output.say(f"Run 'worktray up'{where}, and copy a spreadsheet into inbox/.")


@command("worktray up", "worktray up invoices.toml --check")
@click.argument("file", type=click.Path(path_type=Path), default=FILE_NAME)
@click.option(
    "--check", is_flag=True, help="Change nothing: report mistakes, import the robots, say what would change."
)
@click.option("--once", is_flag=True, help="Do what is due, and exit.")
@click.option("--schema", is_flag=True, help="Print the file's JSON Schema, for an editor.")
def up(file: Path, check: bool, once: bool, schema: bool) -> int:
    """Apply a worktray.toml, and run its robots, inboxes and server until stopped.

    The first Ctrl-C or SIGTERM lets each robot finish its item, and a second Ctrl-C abandons the items.
    """
    if schema:
        output.say(schema_text().rstrip())
        return 0
    if check and once:
        raise click.UsageError("Give --check or --once, and not both.")
    if not file.is_file():
        raise InvalidInput(f"There is no file {file}. 'worktray init' writes one to start from.")
    variables = Variables()
    try:
        with opened_file(file, current_connection(), variables, _is_given("url"), _is_given("timeout")) as process:
            if check:
                check_file(process, lambda text: output.say(variables.hide(text)))
                return 0
            return 0 if run_file(process, Log(variables.hide), once) else 1
    except (Error, OSError) as error:
        raise Error(variables.hide(str(error))) from None


def _is_given(option: str) -> bool:
    return click.get_current_context().find_root().get_parameter_source(option) is ParameterSource.COMMANDLINE


@command("worktray serve", "worktray serve --host 0.0.0.0 --cert tray.pem --key tray.key", options=SERVE)
def serve(**options: Any) -> None:
    """Serve the tray over HTTP, with the console. On a tray with no token, it makes an admin token and prints it."""
    if bool(options["cert"]) != bool(options["key"]):
        raise click.UsageError("Give both --cert and --key.")
    with prepared_server(current_connection().url, **options) as prepared:
        output.remark(f"Serving {prepared.database} at {prepared.address}")
        with delivering(current_connection(), prepared.console_url):
            prepared.run()
