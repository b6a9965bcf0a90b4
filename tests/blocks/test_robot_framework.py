"""Real suites, run by Robot Framework in a process of its own."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest
from robot.libdocpkg import LibraryDocumentation

import worktray
from tests.support.progress import never, timed_out_in_a_step
from worktray.blocks import Start

SUITES = Path(__file__).parent / "suites"


def run_suites(url, folder, *options, suites=SUITES, failures=0):
    command = [sys.executable, "-m", "robot", "--variable", f"URL:{url}", "--log", "NONE", "--report", "NONE"]
    ran = subprocess.run([*command, *options, suites], cwd=folder, capture_output=True, text=True, check=False)
    assert ran.returncode == failures, ran.stdout + ran.stderr
    return ran


def test_the_suites_pass_and_each_closes_at_its_end(url, tray, tmp_path):
    ran = run_suites(url, tmp_path)
    assert "13 tests, 13 passed" in ran.stdout
    assert "add_task gives task_guid=" in (tmp_path / "output.xml").read_text(encoding="utf-8")
    assert [item.name for item in tray.queue("tasks").find(status="abandoned")] == ["table"]
    assert "Abandoned the item" in ran.stderr
    assert [(info.task_id, info.running) for info in tray.workflows()] == [("task-1", False)]


def test_a_task_that_fails_ends_the_items_that_it_took_as_with_does(url, tray, tmp_path):
    queue = tray.create_queue("tasks")
    queue.add_many([{}] * 7)
    run_suites(url, tmp_path, suites=SUITES.with_name("failing.robot"), failures=6)
    unreported, *failed = [(item.status, item.error) for item in queue.scan()]
    assert ("ERROR", "SAP is down") in [(line.level, line.text) for line in tray.item(2).read_log()]
    assert failed == [
        ("failed_application", "SAP is down"),
        ("failed_business", "No such vendor"),
        ("success", None),
        ("abandoned", "Keyword timeout 1 millisecond exceeded."),
        ("abandoned", "Locked: The tray is locked."),
        ("abandoned", "Execution terminated by signal"),
    ]
    assert unreported[0] == "abandoned"
    assert "The task 'Is stopped' failed" in unreported[1]


def test_a_keyword_checks_the_step_that_an_earlier_run_left_open(url, queue, clock, tmp_path):
    clock.advance(-3600)  # the suite's process cannot see the clock move, so the payments time out in the past
    for _ in range(2):
        timed_out_in_a_step(queue, check=never)
    queue.retry_all("failed_application")
    clock.advance(3600)
    run_suites(url, tmp_path, suites=SUITES.with_name("checking.robot"))
    assert [item.steps["pay"] for item in queue.scan()] == ["R-120", "NotDone: no such payment"]


@pytest.mark.on("sqlite")
def test_a_suite_adds_to_a_sequence(url, queue, tmp_path):
    run_suites(url, tmp_path, suites=SUITES.with_name("sequence.robot"))
    assert queue.take().name == "pay"


def test_a_dry_run_opens_no_database(tmp_path):
    run_suites("work.db", tmp_path, "--dryrun", "--output", "NONE")
    assert list(tmp_path.iterdir()) == []


def test_libdoc_has_every_block_with_its_own_signature():
    library = LibraryDocumentation("worktray.blocks.Keywords")
    keywords = {keyword.name.lower().replace(" ", "_"): keyword for keyword in library.keywords}
    blocks = {name: each for name, each in inspect.getmembers(Start, inspect.isfunction) if name[0] != "_"}
    del blocks["close"]
    assert keywords.keys() == {*blocks, "get_asset", "get_workflow_instance_id"}
    for name, block in blocks.items():
        _, *parameters = inspect.signature(block).parameters
        assert [argument.name for argument in keywords[name].args if argument.name] == parameters
        assert keywords[name].doc == inspect.getdoc(block)
    assert "take_to_work: bool = True" in str(keywords["get_task_from_queue"].args)
    assert "message_level: str = Release" in str(library.inits[0].args)


def test_libdoc_opens_no_database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LibraryDocumentation("worktray.blocks.Keywords")
    assert list(tmp_path.iterdir()) == []


def test_a_secret_asset_stays_out_of_the_log(sqlite_url, tmp_path, key):
    with worktray.connect(sqlite_url) as tray:
        tray.assets.set("url", "https://erp.example.com", secret=False)
        tray.assets.set("key", "tiger" + "x" * 300, queues="tasks")
        tray.assets.set("erp", {"user": "robot1", "password": "tiger=lily-7"}, queues="tasks")
        tray.create_queue("tasks").add({})
    ran = run_suites(sqlite_url, tmp_path, "--loglevel", "TRACE", suites=SUITES.with_name("asset.robot"), failures=1)
    log = (tmp_path / "output.xml").read_text(encoding="utf-8")
    assert "Sending [secret] to https://erp.example.com" in log
    assert "[secret] is wrong" in ran.stdout
    assert [line for line in (log + ran.stdout).splitlines() if "tiger" in line] == []
