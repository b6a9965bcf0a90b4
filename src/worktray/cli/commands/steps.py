"""The `once` command, which runs a program as a step."""

import os
import shlex
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import click

from worktray import BusinessError, InvalidInput, NotDone
from worktray.cli import output
from worktray.cli.connection import open_tray
from worktray.cli.declaring import command
from worktray.cli.options import item_argument, required_claim_option
from worktray.runner.connection import changed_environment
from worktray.runner.robots import processes
from worktray.runner.robots.program_io import BUSINESS_FAILURE, read_result, with_program_path
from worktray.runner.values import READ_LIMIT

NOT_DONE = 75
_INSIDE_A_STEP = "WORKTRAY_INSIDE_STEP"
"""Holds the claim, while a step's program runs."""


class _Failed(Exception):
    """The program failed in a way that does not say whether it did its work."""

    def __init__(self, what_happened: str, status: int = 1) -> None:
        super().__init__(what_happened)
        self.status = status


class _CutOff(_Failed):
    """The program was killed, or its result is lost. The item is abandoned, whatever the script does next."""


@command("worktray once 17 pay --claim CLAIM --check 'sh find-payment.sh' -- sh pay.sh")
@item_argument
@click.argument("name")
@click.argument("program", nargs=-1, required=True, metavar="-- PROGRAM...")
@required_claim_option
@click.option(
    "--check",
    metavar="PROGRAM",
    help="Finds out whether a step that an earlier run left open took effect. It prints the step's result, or exits "
    "with 75. Put it in quotes together with its arguments.",
)
@click.option("--remember", is_flag=True, help="The program is safe to repeat, so its step is never open.")
def once(item_id: str, name: str, program: tuple[str, ...], claim: str, check: str | None, remember: bool) -> int:
    """Run a program as the step NAME of a held item, unless that step is already done.

    It prints the step's result as JSON. That is the program's standard output: JSON, or else text. If the program
    fails, the exit status is the program's. With 65, for a business failure, or 75, the step is not done. Any other
    failure leaves it open.
    """
    if remember and check is not None:
        raise click.UsageError("Give --check or --remember, not both.")
    work = _prepare(list(program))
    look = None if check is None else _prepare(_words(check))
    item = open_tray().item(item_id, claim)
    try:
        with changed_environment({_INSIDE_A_STEP: claim}):
            output.say_json(item.remember(name, work) if remember else item.once(name, work, check=look))
    except (BusinessError, NotDone) as error:
        if os.environ.get(_INSIDE_A_STEP) == claim:  # the outer step would take this exit status for its own
            output.complain(f"The step {name!r} was not done. That says nothing of the step that it is inside.")
            return 1
        return NOT_DONE if isinstance(error, NotDone) else BUSINESS_FAILURE
    except _Failed as failure:
        if isinstance(failure, _CutOff) and not remember:
            output.complain(f"Item {item.number} is abandoned. {item.abandon(str(failure)).error}")
        else:
            output.complain(f"The step {name!r} {'has no result' if remember else 'stays open'}. {failure}")
        return failure.status
    return 0


def _words(command_line: str) -> list[str]:
    try:
        # On Windows a backslash is part of a path, and no escape.
        words = shlex.split(command_line.replace("\\", "\\\\") if os.name == "nt" else command_line)
    except ValueError as error:
        raise InvalidInput(f"check: {error}.") from None
    if not words:
        raise InvalidInput("check: name a program.")
    return words


def _prepare(words: list[str]) -> partial[Any]:
    """Looks for the program now, so that a misspelt name opens no step."""
    return partial(_run, with_program_path(words))


def _run(arguments: list[str]) -> Any:
    program = Path(arguments[0]).name
    with tempfile.TemporaryFile() as printed:
        try:
            status = subprocess.run(arguments, stdout=printed, check=False).returncode
        except OSError as error:
            raise _Failed(f"Cannot start {program}: {error.strerror}. Check its first line.") from None
        if status in (BUSINESS_FAILURE, NOT_DONE):
            raise BusinessError if status == BUSINESS_FAILURE else NotDone
        if status:
            ending = f"{program} {processes.describe_exit(status)}."
            raise _CutOff(ending) if processes.was_killed(status) else _Failed(ending, status)
        printed.seek(0)
        try:
            return read_result(bytearray(printed.read(READ_LIMIT + 1)))
        except InvalidInput as error:
            raise _CutOff(f"The result of {program} could not be stored. {error}") from None
