"""The `worktray` command: its own options, finding a subcommand, and turning errors into an exit status."""

import atexit
import errno
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import click

from worktray.cli import output
from worktray.cli.commands import COMMANDS, SECTIONS
from worktray.cli.declaring import Group
from worktray.cli.values import DURATION
from worktray.client.backends.base import resolve_url
from worktray.model.errors import Error, did_you_mean
from worktray.runner.connection import Connection
from worktray.runner.file import FILE_NAME

_PROCESS_FILE = Path(FILE_NAME)


class _LazyGroup(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            ctx.fail(f"No such command {cmd_name!r}.{did_you_mean(cmd_name, COMMANDS)}")
        module, _, name = COMMANDS[cmd_name].partition(":")
        found: click.Command = getattr(import_module(f"worktray.cli.commands.{module}"), name)
        return found

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, words in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(word.ljust(width), self._summary(ctx, word, formatter.width - width - 6)) for word in words]
                )

    def _summary(self, ctx: click.Context, word: str, width: int) -> str:
        return self.get_command(ctx, word).get_short_help_str(width)


@click.group(
    "worktray",
    cls=_LazyGroup,
    epilog="worktray run invoices robot.py:pay --load march.xlsx\nworktray --url work.db stats",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.option(
    "--url",
    metavar="URL",
    help="A file, postgresql://... or https://... Default: WORKTRAY_URL, worktray.toml's url, worktray.db.",
)
@click.option("--worker", metavar="NAME", help="Your name in the history. Default: user@host:pid.")
@click.option("--timeout", type=DURATION, default=60, help="How long to keep retrying in an outage. Default: 60s.")
@click.version_option(package_name="worktray", message="worktray %(version)s")
@click.pass_context
def root(ctx: click.Context, url: str | None, worker: str | None, timeout: float) -> None:
    """Durable work queues for software robots, and message queues for running workflows."""
    if url is None and not os.environ.get("WORKTRAY_URL") and ctx.invoked_subcommand not in ("up", "init"):
        url = _url_of_this_folder()
    ctx.obj = Connection(resolve_url(url), worker, timeout)


def _url_of_this_folder() -> str | None:
    """In the folder of a process, commands work on its tray."""
    if not _PROCESS_FILE.is_file():
        return None
    from worktray.runner.file.toml_text import url_in

    return url_in(_PROCESS_FILE)


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command line, and returns its exit status."""
    output.tolerate_any_encoding()
    if arguments is None:  # the process exits next, so skip the final GC: a tenth of a take's time
        atexit.register(gc.freeze)
    try:
        # On Windows click would expand wildcards, and so turn the filter `--name *` into a list of files.
        status = root.main(arguments, "worktray", standalone_mode=False, windows_expand_args=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        output.complain(error.format_message() + _usage_hint(error))
        return error.exit_code
    except click.Abort:
        output.complain("Stopped by Ctrl-C.")
    except Error as error:
        output.complain(str(error))
    except OSError as error:
        # click ends quietly when the reader of a pipe has gone, but Windows reports that as EINVAL.
        if not (sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None):
            output.complain(f"{error}.")
        _drop_unwritable_output()
    else:
        return status or 0
    return 1


def _usage_hint(error: click.ClickException) -> str:
    if isinstance(error, click.NoSuchOption) and any(error.option_name in option.opts for option in root.params):
        return f"\nPut it before the command: worktray {error.option_name} ..."
    if isinstance(error, click.UsageError) and error.ctx:
        return f"\nSee '{error.ctx.command_path} --help'."
    return ""


def _drop_unwritable_output() -> None:
    """Otherwise Python would retry the flush at exit, and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
