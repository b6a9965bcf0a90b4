import io
import re
import shlex
import subprocess
import sys
from itertools import takewhile

import click
import pytest

from tests.cli import reference
from tests.cli.helpers import press
from tests.support.needs import eventually
from worktray.cli.commands import COMMANDS
from worktray.cli.options import FILTERS
from worktray.model.filters import Filters


def test_every_command_has_help_with_examples_that_parse(bare_cli, write, monkeypatch):
    for context in reference.commands():
        path = context.info_name.split()[1:]
        shown = bare_cli(*path, "--help").out
        assert f"  {context.command.epilog.splitlines()[0]}\n" in shown
        if not isinstance(context.command, click.Group):
            for words in map(shlex.split, context.command.epilog.splitlines()):
                for name in (word for word in words if word.endswith((".pem", ".key"))):
                    write(name, "")
                words = list(takewhile("<".__ne__, words))
                monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"from a file")))
                start = words.index(path[0])
                assert words[start : start + len(path)] == path
                context.command.make_context(context.info_name, words[start + len(path) :])


def test_the_help_lists_each_command_once_under_a_heading_with_the_daily_ones_first(bare_cli):
    listed = bare_cli("--help").out.partition("Run a process:")[2].partition("Examples:")[0]
    words = re.findall(r"^  (\S+)  ", listed, re.M)
    assert words[:3] == ["init", "up", "run"]
    assert sorted(words) == sorted(COMMANDS)
    assert listed.index("  retry ") < listed.index("Administer:") < listed.index("  backup ")


def test_every_filter_has_an_option():
    assert {option.name for option in FILTERS.options} == set(Filters.__struct_fields__)


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("lsit invoices", "Did you mean 'list'?"),
        ("list invoices --stauts new", "--status"),
        ("list invoices --url work.db", "Put it before the command"),
        ("delete invoices --name a --name b", "more than once"),
        ("list invoices --created-from yesterday", "'yesterday' is not a time"),
        ("take invoices --wait soon", "'soon' is not a duration"),
        ("list invoices --limit -1", "not a whole number"),
        ("add invoices {amount:1}", "quoting"),
        ("update 1 --set priorty=high", "Did you mean 'priority'?"),
        ("update 1 --priority high", "--set priority=high"),
        ("delete invoices", "add a filter"),
        ("delete invoices --status new --force", "--force is for one item"),
        ("retry invoices --name a", "--status"),
        ("queue set invoices", "Give a setting"),
        ("import invoices a.csv --max-retries 1", "need --create"),
        ("run invoices robot.py", "FILE.py:FUNCTION"),
        ("run invoices --sheet a -- true", "need --load"),
        ("run invoices --robots 0 -- true", "1 or more"),
    ],
)
def test_wrong_usage_says_what_to_do_in_two_lines(bare_cli, words, hint):
    message = bare_cli.refused(*words.split(), status=2)
    assert hint in message
    assert len(message.splitlines()) == 2


@pytest.mark.parametrize(
    "words", ["list q", "show 1", "stats", "queue list", "take q", "add q", "backup b.db", "token list", "workflows"]
)
def test_only_a_command_that_creates_makes_a_database(bare_cli, tmp_path, words):
    assert "There is no tray" in bare_cli.refused(*words.split())
    assert list(tmp_path.iterdir()) == []


@pytest.mark.on("postgres")
def test_a_database_that_cannot_be_opened_is_named_without_its_password(bare_cli, url):
    wrong = (
        url.replace("://", "://nobody:sesame@", 1)
        if "@" not in url
        else f"postgresql://nobody:sesame@{url.split('@')[1]}"
    )
    message = bare_cli.refused("--url", wrong, "--timeout", "1s", "stats")
    assert "PostgreSQL" in message
    assert "sesame" not in message


def test_take_imports_nothing_heavy(bare_cli, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("on-a-disk"))  # elsewhere, psutil is asked if it is a network share
    bare_cli("queue", "create", "q")
    bare_cli("add", "q")
    script = "import sys, worktray.cli; worktray.cli.main(['take', 'q']); print(*sys.modules)"
    item, modules = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert "claim" in item
    heavy = {"rich", "psutil", "multiprocessing", "psycopg", "http", "cryptography", "starlette", "worktray.files"}
    heavy |= {"hashlib", "pycurl", "shutil", "ssl", "calendar", "worktray.engine.copying"}
    assert heavy.intersection(modules.split()) == set()


@pytest.mark.on("server")
def test_ctrl_c_ends_a_long_poll_at_once(start, tray, queue):
    taking = start("take", "invoices", "--wait", "10m")
    eventually(tray.robots)
    press("Ctrl-C", taking)
    assert "Stopped by Ctrl-C" in taking.communicate(timeout=20)[1]  # a poll lasts 45 seconds
