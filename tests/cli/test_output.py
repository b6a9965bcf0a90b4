import json
import os
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from worktray.cli import output

pytestmark = pytest.mark.on("sqlite")

NASTY = "[bold]x[/] :smile: \x1b]0;title\x07\x1b[2J\x9b\u202e\r"
ESCAPED = r"[bold]x[/] :smile: \x1b]0;title\x07\x1b[2J\x9b\u202e"


def on_a_terminal(start, *words):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    process = start(*words, stdout=theirs, stderr=theirs, env={"TERM": "xterm", "COLUMNS": "300"})
    os.close(theirs)
    shown = b""
    try:
        while piece := os.read(ours, 65536):
            shown += piece
    except OSError:  # how Linux says that the other end has closed
        pass
    finally:
        os.close(ours)
    assert process.wait() == 0, shown
    return shown.decode()


def test_an_items_text_cannot_steer_the_terminal(cli, tray):
    queue = tray.create_queue(NASTY, description=NASTY)
    queue.add({NASTY: NASTY}, name=NASTY, stage=NASTY, tags=["\x1b[2J"], remarks=NASTY, batch=NASTY)
    queue.take().fail(NASTY)
    for words in (["list", NASTY], ["show", 1], ["history", 1], ["queue", "list"], ["queue", "show", NASTY], ["stats"]):
        shown = cli(*words).out
        assert ESCAPED in shown
        assert shown.replace("\n", "").isprintable()
    assert cli.refused("add", NASTY, "--name", NASTY).strip().isprintable()
    assert cli.refused("list", NASTY, f"--{NASTY}", status=2).replace("\n", "").isprintable()
    assert cli.json("show", 1)["payload"] == {NASTY: NASTY}


def test_a_terminal_gets_colours_and_a_progress_bar_but_no_markup(start, queue, write):
    queue.add(name=NASTY)
    write("robot.py", "def handle(item): raise ValueError(item.name)")
    shown = on_a_terminal(start, "run", "invoices", "robot.py:handle")
    assert "Working" in shown
    assert re.search(r"\x1b\[31mfailed_application", shown)
    shown += on_a_terminal(start, "list", "invoices")
    assert shown.count(ESCAPED) == 4
    assert "\x1b[2J" not in shown


@pytest.mark.parametrize("encoding", ["ascii", "cp437", "utf-16-le"])
def test_any_console_encoding_works(start, queue, encoding):
    queue.add("Łódź 日本", name="Łódź 日本")
    for words in (["list", "invoices"], ["take", "invoices"]):
        out, err = start(*words, env={"PYTHONIOENCODING": encoding}, encoding=encoding).communicate()
        assert err == ""
        assert "日本" in out or r"\u65e5\u672c" in out
    assert json.loads(out)["payload"] == "Łódź 日本"


@pytest.mark.parametrize("words", ["list invoices", "list invoices --json", "take invoices", "--help"])
def test_a_closed_pipe_gives_no_traceback_and_costs_no_item(start, queue, words):
    item = queue.add()
    reader, writer = os.pipe()
    os.close(reader)
    process = start(*words.split(), stdout=writer, env={"PYTHONUNBUFFERED": ""})
    os.close(writer)
    assert process.communicate()[1] == ""
    assert item.refresh().status == "new"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_an_error_of_one_line(start, queue):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        process = start("queue", "list", stdout=full, stdin=subprocess.DEVNULL, env={"PYTHONUNBUFFERED": ""})
        assert process.communicate()[1] == "Error: [Errno 28] No space left on device.\n"
    assert process.returncode == 1


@given(
    st.recursive(st.none() | st.integers() | st.text(), lambda inner: st.dictionaries(st.text(), inner), max_leaves=5)
)
def test_json_is_printable_ascii_that_reads_back(value):
    text = output.ascii_json(value)
    assert text.isascii()
    assert text.isprintable()
    assert json.loads(text) == value
