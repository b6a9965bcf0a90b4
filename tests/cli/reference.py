"""docs/reference/command-line.md, as the commands give it."""

import inspect
from pathlib import Path

import click

from worktray.cli.app import root
from worktray.cli.declaring import help_records

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "command-line.md"

HEAD = """\
<!-- Generated from the commands by: python -m tests.reference -->
# Command line

`worktray [OPTIONS] COMMAND`, or `python -m worktray`. Every command works on a file, on PostgreSQL and on a server,
and has `--help`. These options stand before the command:

{options}

A server's token comes from `WORKTRAY_TOKEN`, and its certificate authority from `WORKTRAY_CA_FILE`. Other users of a
machine can see a command's arguments, so put a URL that holds a password in `WORKTRAY_URL`.

| Exit status | Meaning |
|---|---|
| 0 | Done. For `run`, also where items failed, none was waiting, or the first Ctrl-C stopped it |
| 1 | An error. For `run`, also too many failures, a robot that died, or a second Ctrl-C |
| 2 | Wrong usage |
| 3 | Nothing came in time: `take`, `wait`, `batch --wait` |

Only `queue create`, `import --create`, `run --load`, `token create`, `serve` and `up` make a database that is missing.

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


def commands(group=root, path="worktray"):
    """Every command and group, with its context."""
    context = click.Context(group, info_name=path)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield click.Context(command, info_name=f"{path} {name}")
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")


def escaped(text):
    return text.replace("|", "\\|")


def choices(flags):
    """Markdown readers disagree on a bar within code in a table, so each choice is code of its own."""
    return " or ".join(f"`{choice}`" for choice in flags.replace("[", "").replace("]", "").split("|"))


def option_table(context, options):
    rows = [(choices(flags), escaped(text).replace("*", "\\*")) for flags, text in help_records(context, options)]
    return "\n".join(["| Option | Meaning |", "|---|---|", *(f"| {flags} | {text} |" for flags, text in rows)])


def link(title):
    return f"[{title.lower()}](#{title.lower().replace(' ', '-').replace(chr(39), '')})"


def section(context):
    command = context.command
    yield f"### {context.info_name.removeprefix('worktray ')}"
    yield f"`{' '.join([context.info_name, *command.collect_usage_pieces(context)])}`"
    yield inspect.cleandoc(command.help)
    if options := [option for option in command.own_options() if option.help != "Print JSON."]:
        yield option_table(context, options)
    others = [link(each.title) for each in command.option_sets]
    if len(options) < len(command.own_options()):
        others.append("`--json`")
    if others:
        yield f"It {'also ' * bool(options)}takes: {', '.join(others)}."
    yield f"```sh\n{command.epilog}\n```"


def page():
    context = click.Context(root)
    parts = [HEAD.format(options=option_table(context, root.own_options())), "## Commands"]
    shared = {}
    for each in commands():
        if not isinstance(each.command, click.Group):
            parts += section(each)
        for option_set in each.command.option_sets:
            shared[option_set.title] = max(shared.get(option_set.title, []), option_set.options, key=len)
    parts.append("## Sets of options")
    for title, options in shared.items():
        parts += [f"### {title}", option_table(context, options)]
    return "\n\n".join(parts) + "\n"
