"""What a robot logged and saw."""

import time

import click

from worktray import Item, LogLine, Status
from worktray.cli import output
from worktray.cli.commands.attachments import write_out
from worktray.cli.connection import open_tray
from worktray.cli.declaring import Group, command, json_option
from worktray.cli.options import item_argument, required_claim_option
from worktray.model.enums import WAITING
from worktray.model.evidence import AttemptEvidence
from worktray.protocol.operations.evidence import ListEvidence

_POLL_SECONDS = 0.5

evidence = Group(
    "evidence", help="The screenshots and files that robots have kept.", epilog="worktray evidence list 17"
)


def _attempts(item: Item) -> list[AttemptEvidence]:
    return item._link.call(ListEvidence(id=item.id))


@command("worktray log 17", "worktray log 17 --follow")
@item_argument
@click.option("--follow", "-f", is_flag=True, help="Go on printing, until the item has ended and has no retry.")
@click.option("--json", "as_json", is_flag=True, help="Print each line as a line of JSON.")
def log(item_id: str, follow: bool, as_json: bool) -> None:
    """Print what an item's robots logged, in all its attempts."""
    item = open_tray().item(item_id)
    printed: dict[int, int] = {}
    while follow and _may_go_on(item):
        _print_new_lines(item, printed, as_json)
        time.sleep(_POLL_SECONDS)
    _print_new_lines(item, printed, as_json)
    if not printed and not as_json:
        output.remark(f"Item {item.number} has no log.")


def _may_go_on(item: Item) -> bool:
    item = item.refresh()
    while item.retried_as:
        item = item.tray.item(item.retried_as)
    return item.status in (*WAITING, Status.IN_PROGRESS)


def _print_new_lines(item: Item, printed: dict[int, int], as_json: bool) -> None:
    """`printed` has the number of the last line that was printed of each attempt."""
    for each in _attempts(item):
        if each.lines > (after := printed.get(each.attempt, 0)):
            if not (after or as_json):
                output.say(f"Attempt {each.attempt}")
            for line in item.tray.item(each.id).read_log(after=after):
                printed[each.attempt] = line.number
                _print_line(each.attempt, line, as_json)


def _print_line(attempt: int, line: LogLine, as_json: bool) -> None:
    start = f"{output.readable(line.at)}  {output.one_line(line.level):<8} "
    # Further lines are indented, so that a text cannot pass for a line of its own.
    text = line.text.expandtabs().replace("\n", "\n" + " " * len(start))
    output.report(as_json, {"attempt": attempt, "at": line.at, "level": line.level, "text": line.text}, start + text)


@command("worktray evidence list 17", under=evidence)
@item_argument
@json_option
def list_evidence(item_id: str, as_json: bool) -> None:
    """Print the files of evidence of all an item's attempts, each with its attempt's item number."""
    files = [
        {"item": each.number, "attempt": each.attempt, "name": file.name, "size": file.size}
        for each in _attempts(open_tray().item(item_id))
        for file in each.files
    ]
    lines = ("{item}  attempt {attempt}  {name}  {size:,} bytes".format_map(file) for file in files)
    if files or as_json:
        output.report(as_json, files, "\n".join(lines))


@command("worktray evidence get 17 screenshot.png --output seen.png", under=evidence)
@item_argument
@click.argument("name")
@click.option("--output", "-o", "path", metavar="FILE", help="Write it here, not to standard output.")
def get(item_id: str, name: str, path: str | None) -> None:
    """Write out one of an attempt's files of evidence."""
    write_out(lambda: open_tray().item(item_id).read_evidence(name), path)


@command("worktray evidence add 17 page.html --claim CLAIM", under=evidence)
@item_argument
@click.argument("path", metavar="FILE")
@required_claim_option
def add(item_id: str, path: str, claim: str) -> None:
    """Keep a file with the attempt that you hold."""
    item = open_tray().item(item_id, claim)
    output.say(f"Kept {item.add_evidence(path).name} with item {item.number}.")
