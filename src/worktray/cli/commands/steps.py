"""The `once` command, which runs a program as a step."""

import subprocess
import tempfile
from typing import Any

import click

from worktray import InvalidInput
from worktray.cli import output
from worktray.cli.connection import open_tray
from worktray.cli.declaring import command
from worktray.cli.options import item_argument
from worktray.cli.values import READ_LIMIT
from worktray.runner.running import processes
from worktray.runner.running.program import find_program, read_result


class _Failed(Exception):
    """The program exited with an error, so the step was not done."""


class _OutcomeUnknown(BaseException):
    """Not an `Exception`, which would tell `once` that the work was not done."""


@command("worktray once 17 pay --claim CLAIM -- sh pay.sh")
@item_argument
@click.argument("name")
@click.argument("program", nargs=-1, required=True, metavar="-- PROGRAM...")
@click.option("--claim", required=True, metavar="CLAIM", help="The proof that you hold the item, as take printed it.")
def once(item_id: str, name: str, program: tuple[str, ...], claim: str) -> int:
    """Run a program as the step NAME of a held item, unless that step is already done.

    It prints the step's result as JSON. That is the program's standard output: JSON, or else text. If the program
    fails, the step is not done, and the exit status is the program's. If it is killed, the item is abandoned.
    """
    arguments = [find_program(program[0]), *program[1:]]
    item = open_tray().item(item_id, claim)

    def run() -> Any:
        with tempfile.TemporaryFile() as printed:
            status = subprocess.run(arguments, stdout=printed, check=False).returncode
            if status and not processes.was_killed(status):
                raise _Failed(status)
            try:
                if not status:
                    printed.seek(0)
                    return read_result(bytearray(printed.read(READ_LIMIT + 1)))
                reason = f"The program {processes.describe_exit(status)}."
            except InvalidInput as error:
                reason = f"The program's result could not be stored. {error}"
        item.abandon(reason, retry=False)
        raise _OutcomeUnknown

    try:
        output.say_json(item.once(name, run))
    except _Failed as failure:
        return int(failure.args[0])
    except _OutcomeUnknown:
        output.complain(f"Item {item.number} is abandoned. {item.error}")
        return 1
    return 0
