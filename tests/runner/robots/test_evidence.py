"""What `worktray run` adds to an item's evidence, and the commands that show it."""

import json
import re
import sys

import pytest

from tests.support.needs import eventually

pytestmark = pytest.mark.on("sqlite")


def lines(item):
    return [(line.level, line.text) for line in item.read_log()]


def test_slots_keep_what_they_print_and_log_each_once(cli, queue, write):
    robot = """
        import logging, sys, threading
        together = threading.Barrier(2)
        def handle(item):
            print(item.name, end=" ")
            together.wait()
            print("printed")
            logging.info("%s logged", item.name)
            sys.stderr.write("unfinished")
    """
    items = [queue.add(name=name) for name in "AB"]
    done = cli("run", "invoices", f"{write('robot.py', robot)}:handle", "--concurrency", 2)
    for item in items:
        said = [("STDOUT", f"{item.name} printed"), ("INFO", f"{item.name} logged"), ("STDERR", "unfinished")]
        assert lines(item) == said
    assert "printed" in done.out


def test_a_robot_that_floods_its_log_and_is_killed_leaves_its_last_line(cli, queue, write):
    robot = """
        import os, sys, psutil
        def handle(item):
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            before = psutil.Process().memory_info().rss
            for number in range(3000):
                print(number, "x" * 20_000, end="\\n" if number % 1000 else "")
            print("grew by", (psutil.Process().memory_info().rss - before) >> 20)
            psutil.Process().kill()
    """
    item = queue.add()
    cli("run", "invoices", f"{write('robot.py', robot)}:handle", status=1)
    texts = [line.text for line in item.read_log()]
    assert (item.refresh().status, texts[0][:4]) == ("abandoned", "0 xx")
    assert int(texts[-1].removeprefix("grew by ")) < 20
    assert sum("lines are missing" in text for text in texts) == 1
    assert sum(map(len, texts)) < 257 * 1024


@pytest.mark.parametrize(
    ("end", "status"),
    [("", "success"), ("sys.exit(1)", "failed_application"), ("psutil.Process().parent().kill()", "abandoned")],
)
def test_a_program_keeps_its_errors_and_its_folder_but_no_huge_file(cli, queue, write, end, status):
    if "kill" in end and sys.platform == "win32":
        pytest.skip("A launcher stands between the program and its robot.")
    program = f"""
        import os, pathlib, psutil, sys, time
        folder = pathlib.Path(os.environ["WORKTRAY_EVIDENCE"])
        assert not list(folder.iterdir())
        (folder / "shots").mkdir()
        (folder / "shots" / "1.png").write_bytes(b"picture")
        (folder / ("shots_1.png" if os.name == "nt" else "shots:1.png")).write_bytes(b"another picture")
        (folder / "log.html").write_text("steps")
        with open(folder / "huge.bin", "wb") as file:
            file.truncate(65 << 20)
        print("Période 12", file=sys.stderr, flush=True)
        while not any(path.stat().st_size for path in folder.parent.glob("log-*")):  # until the robot has read it
            time.sleep(0.01)
        {end}
    """
    item = queue.add()
    cli("run", "invoices", "--", sys.executable, write("program.py", program), status=int(status == "abandoned"))
    assert (item.refresh().status, set(item.evidence())) == (status, {"log.html", "shots_1.png", "_shots_1.png"})
    assert lines(item)[0] == ("STDERR", "Période 12")
    assert status == "abandoned" or "huge.bin of item 1 was not kept" in lines(item)[1][1]


def test_log_follows_through_a_retry_and_prints_text_as_text(cli, start, queue, write):
    robot = """
        def handle(item):
            print(f"try {item.attempt} \\x1b[2J")
            assert item.attempt == 2
    """
    queue.configure(max_retries=1).add()
    following = start("log", 1, "--follow", "--json")
    assert "Item 1 has no log" in cli("log", 1).err
    cli("run", "invoices", f"{write('robot.py', robot)}:handle")
    assert [json.loads(line)["text"][:5] for line in following.stdout] == ["try 1", "try 2"]
    printed = cli("log", 2).out.splitlines()
    assert (printed[::2], printed[1].endswith(r"STDOUT   try 1 \x1b[2J")) == (["Attempt 1", "Attempt 2"], True)


def test_the_evidence_commands_add_list_and_get(cli, queue, write):
    queue.add()
    held = queue.take()
    cli("evidence", "add", 1, write("page.html", "locked"), "--claim", held.claim)
    retry = held.fail("down").retry()
    assert cli.json("evidence", "list", retry.number) == [{"item": 1, "attempt": 1, "name": "page.html", "size": 6}]
    assert cli("evidence", "get", 1, "page.html").out == "locked"
    assert "needs a session" in cli.refused("run", "invoices", "--screenshots", "browser", "--", sys.executable)


def test_up_logs_the_starters_line(cli, queue, tray, up, tmp_path):
    cli("init")
    (toml := tmp_path / "worktray.toml").write_text(toml.read_text().replace("url =", "# url ="))
    running = up()
    (name,) = {each.name for each in tray.queues()} - {"invoices"} or {"invoices"}
    item = tray.queue(name).add({"Amount": 1})
    assert eventually(item.read_log)[0].text == "The row has 1 cells."
    running.stop()


def test_a_line_without_end_is_counted_and_keeps_no_piece_of_an_asset_that_only_the_tray_knows(key, cli, tray, queue):
    tray.assets.set("erp", "Q" * 40, queues="invoices")
    item = queue.add()
    program = "import sys; sys.stderr.write('x' * 15_930 + 'Q' * 40 + 'x' * 1_000_000 + 'Q' * 40 + 'x' * 15_930)"
    cli("run", "invoices", "--", sys.executable, "-c", program)
    head, missing, tail = re.fullmatch(
        r"(x+)\[... ([\d,]+) characters are missing ...](x+)", lines(item)[0][1]
    ).groups()
    assert len(head + tail) + int(missing.replace(",", "")) == 1_031_940


@pytest.mark.parametrize("end", ["Fail    Posting period 12 is locked", "Evaluate    psutil.Process().kill()"])
def test_a_suite_under_up_leaves_its_messages_and_files_without_its_password(queue, up, write, monkeypatch, end):
    pytest.importorskip("robot")
    monkeypatch.setenv("ERP_PASSWORD", "tiger-lily-7")
    good, bad = queue.add(), queue.add()
    suite = f"""
        *** Settings ***
        Library    worktray.blocks.Keywords
        Library    OperatingSystem

        *** Tasks ***
        Book
            ${{got}} =    Pick Work Item    invoices
            Update Work Item    ${{got.work_item_id}}    status=success
            Pick Work Item    invoices
            Create File    %{{WORKTRAY_EVIDENCE}}/page.txt    locked
            Log    Logging in with %{{PASSWORD}}
            {end}
    """
    running = up(f"""
        name = "finance"
        [queues.invoices.robot]
        program = ['{sys.executable}', '-m', 'robot', '{write("suite.robot", suite)}']
        takes_items = true
        env = {{PASSWORD = "${{ERP_PASSWORD}}"}}
    """)
    eventually(lambda: bad.evidence() and bad.refresh().finished_at, 40)
    running.stop()
    assert ("INFO", "Logging in with [secret]") in lines(bad)
    assert (good.refresh().status, good.evidence(), bad.read_evidence("page.txt")) == ("success", [], b"locked")
