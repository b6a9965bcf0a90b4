"""The `init` and `up` commands."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path

import click
from click.core import ParameterSource

from worktray import Error, InvalidInput
from worktray.cli import output
from worktray.cli.commands.serve import prepared_server
from worktray.cli.connection import current_connection
from worktray.cli.declaring import command
from worktray.cli.delivering import delivering
from worktray.runner.running.environment import absolute_url, absolute_variables, changed_environment
from worktray.runner.running.supervisor import Supervisor
from worktray.runner.up import checking
from worktray.runner.up.changes import apply_file
from worktray.runner.up.file import ProcessFile, read_file
from worktray.runner.up.log import Log
from worktray.runner.up.schema import schema_text
from worktray.runner.up.service import Service
from worktray.runner.up.starter import write_starter
from worktray.runner.up.tokens import token_for_robots
from worktray.runner.up.variables import Variables

# Robots wait out long outages: one that gave up could not report the item that it has finished.
_ROBOTS_OUTAGE_SECONDS = 3600


@command("worktray init", "worktray init invoices")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def init(folder: Path) -> None:
    """Write a worktray.toml with an inbox and a robot, to start from."""
    output.say(f"Wrote {', '.join(write_starter(folder))}.")
    where = "" if folder == Path() else f" in {folder}"
    output.say(f"Run 'worktray up'{where}, and copy a spreadsheet into inbox/.")


@command("worktray up", "worktray up invoices.toml --check")
@click.argument("file", type=click.Path(path_type=Path), default="worktray.toml")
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
        with _in_its_folder(file, variables) as process:
            if check:
                return _check(process, variables)
            return 0 if _run(process, Log(variables.hide), once) else 1
    except (Error, OSError) as error:
        raise Error(variables.hide(str(error))) from None


@contextmanager
def _in_its_folder(path: Path, variables: Variables) -> Iterator[ProcessFile]:
    """Reads the file from within its folder. Paths from the command line and environment are made absolute first."""
    path, connection = path.absolute(), current_connection()
    url_is_given = _is_given("url")
    if url_is_given or "WORKTRAY_URL" in os.environ:
        connection = connection._replace(url=absolute_url(connection.url))
    with changed_environment(absolute_variables()), chdir(path.parent):
        process = read_file(path, connection, url_is_given, variables)
        if not _is_given("timeout"):
            patient = process.connection._replace(timeout=_ROBOTS_OUTAGE_SECONDS)
            process.robots = [(plan._replace(connection=patient), most) for plan, most in process.robots]
        with changed_environment(process.environment):
            yield process


def _is_given(option: str) -> bool:
    return click.get_current_context().find_root().get_parameter_source(option) is ParameterSource.COMMANDLINE


def _check(process: ProcessFile, variables: Variables) -> int:
    if mistakes := process.mistakes + checking.try_subscriptions(process) + checking.import_robots(process):
        raise process.refusal(mistakes)
    checking.say_what_would_happen(process, lambda text: output.say(variables.hide(text)))
    return 0


def _run(process: ProcessFile, log: Log, once: bool) -> bool:
    if process.mistakes:
        raise process.refusal(process.mistakes)
    with ExitStack() as stack:
        stack.enter_context(log.with_library_warnings())
        # Do everything that may still fail before applying the file.
        server = None
        if process.serve is not None and not once:
            server = stack.enter_context(prepared_server(process.connection.url, **process.serve))
        tray = stack.enter_context(process.connection.open(create=not process.has_only_robots))
        token = stack.enter_context(token_for_robots(tray, process.name)) if process.robots else None
        for folder in (each for inbox in process.inboxes for each in (inbox.folder, inbox.results) if each):
            with suppress(OSError):  # the inbox reports it, and goes on trying
                # Create parents only inside this folder. Outside it, a missing parent is probably an unmounted share.
                folder.mkdir(parents=folder.is_relative_to(Path.cwd()), exist_ok=True)
        apply_file(process, tray, log)
        if server:
            thread = threading.Thread(target=server.run, daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            log(f"Serving at {server.address}")
        stack.enter_context(delivering(process.connection, server.console_url if server else None, log, flush=once))
        supervisor = stack.enter_context(Supervisor(process.connection, log, prefixes_notices=True))
        service = Service(process, tray, supervisor, log, token)
        return service.run_once() if once else service.run()
