"""The machines on which `worktray up` runs, and their orders."""

import time

import click

from worktray import Machine, MachineQueue, WrongStatus
from worktray.cli import output
from worktray.cli.connection import open_tray
from worktray.cli.declaring import Group, command, json_option
from worktray.cli.tables import say_table
from worktray.cli.values import DURATION

_POLL_SECONDS = 0.5

machine = Group("machine", help="Give a machine an order, or read its log.", epilog="worktray machine drain vm-2")
name_argument = click.argument("name")


@command("worktray machines")
@json_option
def machines(as_json: bool) -> None:
    """List the machines on which `up` runs, with their robots and code versions."""
    found = open_tray().machines()
    if as_json:
        output.say_json([each.to_dict() for each in found])
        return
    say_table([row for each in found for row in _rows(each)], "No machines. Each 'worktray up' is one.")
    for each in found:
        for note in each.notes:
            output.say(f"{each.name}: {note}")


def _rows(found: Machine) -> list[dict[str, object]]:
    """One for each queue that it has robots for."""
    facts = {"machine": found.name, "state": found.state, "last seen": found.last_seen, "worktray": found.version}
    queues = [queue for queue in found.queues if queue.most_robots or queue.robots] or [MachineQueue(name="")]
    return [
        {
            **facts,
            "queue": queue.name,
            "robots": queue.name and f"{len(queue.robots)} of {queue.most_robots}",
            "code on disk": queue.code_version,
            "still running": ", ".join(sorted({str(each.code_version) for each in queue.outdated_robots})),
        }
        for queue in queues
    ]


@command("worktray machine drain vm-2", "worktray machine drain vm-2 --wait 10m", under=machine)
@name_argument
@click.option("--wait", type=DURATION, help="Wait up to this long until its robots have ended. Fail if they have not.")
@json_option
def drain(name: str, wait: float | None, as_json: bool) -> None:
    """Let its robots finish their items, and start none until it is resumed."""
    found = open_tray().machine(name).drain()
    if wait is not None:
        deadline = time.monotonic() + wait
        while found.refresh().state == "draining" and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        if found.state not in ("drained", "stopped"):
            raise WrongStatus(f"{name} is {found.state}, so its robots may still be working. The order stands.")
    output.report(as_json, found.to_dict(), _ordered(found, f"{name} is {found.state}."))


@command("worktray machine resume vm-2", under=machine)
@name_argument
@json_option
def resume(name: str, as_json: bool) -> None:
    """Let a drained machine start robots again."""
    found = open_tray().machine(name).resume()
    output.report(as_json, found.to_dict(), _ordered(found, f"{name} starts robots again."))


@command("worktray machine restart vm-2", under=machine)
@name_argument
@json_option
def restart(name: str, as_json: bool) -> None:
    """Have it read its file again, and replace each robot after its item."""
    found = open_tray().machine(name).restart()
    sentence = f"{name} reads its file again, and replaces each robot after its item."
    output.report(as_json, found.to_dict(), _ordered(found, sentence))


def _ordered(found: Machine, sentence: str) -> str:
    is_away = found.state in ("stopped", "silent")
    return f"{found.name} is {found.state}, and gets the order when it is back." if is_away else sentence


@command("worktray machine remove vm-2", under=machine)
@name_argument
@json_option
def remove(name: str, as_json: bool) -> None:
    """Forget a machine that is stopped or silent."""
    found = open_tray().machine(name)
    found.remove()
    output.report(as_json, found.to_dict(), f"Removed {name}.")


@command("worktray machine log vm-2", under=machine)
@name_argument
@json_option
def log(name: str, as_json: bool) -> None:
    """Print the last 200 lines of its log."""
    lines = open_tray().machine(name).read_log()
    output.report(as_json, lines, "\n".join(map(output.one_line, lines)))
