"""docs/reference/command-line.md, as the commands give it."""

from collections import Counter
from pathlib import Path

import click

from worktray.cli.app import root
from worktray.cli.commands import SECTIONS
from worktray.cli.declaring import help_records

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "command-line.md"

HEAD = """\
<!-- Generated from the commands by: python -m tests.reference -->
# Command line

`worktray [OPTIONS] COMMAND`, or `python -m worktray`. Every command works on a file, on PostgreSQL and on a server,
and its `--help` has examples. These options stand before the command:

{options}

A server's token comes from `WORKTRAY_TOKEN`, and its certificate authority from `WORKTRAY_CA_FILE`. Other users of a
machine can see a command's arguments, so put a URL that holds a password in `WORKTRAY_URL`.

| Exit status | Meaning |
|---|---|
| 0 | Done. For `run`, also where items failed, none was waiting, or the first Ctrl-C stopped it |
| 1 | An error. For `run`, also too many failures, a robot that died, or a second Ctrl-C |
| 2 | Wrong usage |
| 3 | Nothing came in time: `take`, `wait`, `batch --wait` |

Only `queue create`, `import --create`, `run --load`, `token create`, `grant set`, `asset set`, `serve` and `up` make a
database that is missing.

| Value | Written as |
|---|---|
| `ID` | An item's GUID or number |
| `ID` or `QUEUE` | A queue if any filter is given, and else an item |
| `DURATION` | Seconds, or `90s`, `15m`, `24h`, `7d` |
| `TIME` | ISO 8601 or `28.02.2027 10:00:00`, local unless it has a zone; or `15m` for that long from now |
| `PAST` | The same, but `24h` is that long ago |
| `VALUE`, `PAYLOAD`, `BODY` | JSON, or else text, or `-` to read either from standard input as UTF-8. \
`7` is a number and `'"7"'` is text. What starts with `{{` or `[` must be JSON |
| `A,...` | Several values. The option may also be repeated |

`--json` prints one line of ASCII, with times in UTC. Other output is for people: its times are local, and control
characters in it are escaped."""


# Another page explains these, under their names in Python.
EXPLAINED_ELSEWHERE = {
    "Filters": "python.md#filters",
    "Queue settings": "python.md#settings",
    "Import options": "files.md#options",
    "Audit filters": "../guides/records.md#who-changed-what",
}


def commands(group=root, path="worktray"):
    """Every command and group, with its context."""
    context = click.Context(group, info_name=path)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield click.Context(command, info_name=f"{path} {name}")
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")


def records(context, options):
    for flags, text in help_records(context, options):
        yield f"`{flags}`", text.replace("*", "\\*").replace("  [required]", " Required.")


def option_list(records, indent=""):
    return "\n".join(f"{indent}- {flags}: {text}" for flags, text in records)


def link(title):
    return f"[{title.lower()}](#{title.lower().replace(' ', '-').replace(chr(39), '')})"


def entry(context, common):
    command = context.command
    usage = " ".join([context.info_name.removeprefix("worktray "), *command.collect_usage_pieces(context)[1:]])
    own = list(records(context, command.own_options()))
    others = [f"`{flags.strip('`').split()[0]}`" for flags, text in own if (flags, text) in common]
    others += [link(each.title) for each in command.option_sets]
    takes = f" Takes {', '.join(others)}." if others else ""
    head = f"- **`{usage.strip()}`**<br>\n  {' '.join(command.help.split())}{takes}"
    return f"{head}\n{option_list([each for each in own if each not in common], '    ')}".rstrip()


def option_sets(context):
    shared = {}
    for each in commands():
        for option_set in each.command.option_sets:
            shared[option_set.title] = max(shared.get(option_set.title, []), option_set.options, key=len)
    for title, options in shared.items():
        yield f"### {title}"
        if title in EXPLAINED_ELSEWHERE:
            names = ", ".join(flags.replace(" / ", "/") for flags, _ in records(context, options))
            yield f"[As in Python]({EXPLAINED_ELSEWHERE[title]}): {names}."
        else:
            yield option_list(records(context, options))


def page():
    context = click.Context(root)
    leaves = [each for each in commands() if not isinstance(each.command, click.Group)]
    uses = Counter(record for each in leaves for record in records(each, each.command.own_options()))
    common = [record for record, count in uses.items() if count > 2]
    parts = [HEAD.format(options=option_list(records(context, root.own_options())))]
    for title, words in SECTIONS.items():
        entries = (entry(each, common) for each in leaves if each.info_name.split()[1] in words)
        parts += [f"## {title}", "\n".join(entries)]
    parts += ["## Options of several commands", option_list(common), *option_sets(context)]
    return "\n\n".join(parts) + "\n"
