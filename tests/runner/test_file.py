"""Reading worktray.toml, and `--check`."""

import json
import tomllib
from pathlib import Path

import jsonschema_rs
import pytest

from worktray.cli.options import IMPORTING, SETTINGS

on_sqlite = pytest.mark.on("sqlite")

WHOLE = """
    name = "finance"
    time_zone = "Europe/Berlin"

    [queues.invoices]
    max_retries = 2
    retry_on = ["failed_application", "abandoned"]
    hours = "Mon-Fri 07:00-18:00"
    holidays = [2027-12-24, "DE-BY"]
    time_limit = "10m"
    keep_for = "forever"
    payload_schema = { type = "object" }

    [queues.invoices.inbox]
    folder = "inbox"
    name = "{Vendor}/{No}"
    header = true

    [queues.invoices.robot]
    function = "robot.py:pay"
    robots = 4
    tags = ["eu"]
    max_failures = "none"

    [queues.reports.schedules.morning]
    cron = "0 7 * * MON-FRI"
    payload = { kind = "daily" }
    deadline = "2h"
"""


@pytest.fixture(autouse=True)
def robot(write):
    write("robot.py", "def pay(item): pass")


def test_a_file_is_applied_once(cli, tray, write):
    write("worktray.toml", WHOLE)
    log = cli("up", "--once").err
    assert "Applied: set queues.invoices.time_limit to 10m (it was 1d)." in log
    settings = tray.queue("invoices").settings
    assert (settings.max_retries, settings.time_zone, settings.payload_schema) == (
        2,
        "Europe/Berlin",
        {"type": "object"},
    )
    assert (settings.holidays, len(settings.retry_on)) == (["2027-12-24", "DE-BY"], 2)
    (schedule,) = tray.queue("reports").schedules()
    assert (schedule.owner, schedule.time_zone, schedule.payload) == ("finance", "Europe/Berlin", {"kind": "daily"})
    assert "Applied" not in cli("up", "--once").err


def test_check_says_what_would_happen_and_makes_no_file(bare_cli, write):
    write("worktray.toml", WHOLE)
    before = set(Path().rglob("*"))
    said = bare_cli("up", "--check").out
    assert "It would:\n  add the queue invoices\n" in said
    assert "  set queues.invoices.max_retries to 2 (it was 0)" in said
    assert said.split("queues.reports.schedules.morning runs next at ")[1].count(" 07:00:00+0") == 3
    assert set(Path().rglob("*")) == before


def test_check_changes_nothing_in_a_tray(cli, tray, queue, write):
    write("worktray.toml", "[queues.invoices]\nmax_retries = 1\n[queues.reports]")
    assert "add the queue reports" in cli("up", "--check").out
    assert [(each.name, each.settings.max_retries) for each in tray.queues()] == [("invoices", 0)]


@on_sqlite
@pytest.mark.parametrize("options", [["--check"], ["--once"]])
def test_every_mistake_is_reported_with_its_key_and_nothing_is_applied(cli, tray, write, options):
    write(
        "worktray.toml",
        """
        time_zone = "Europe/Berln"
        [queue.typo]
        [queues.good]
        max_retries = 1
        [queues.a]
        max_retrys = 2
        retry_delay = "soon"
        rate = "30 a minute"
        hours = "Mon-Fry 07:00-18:00"
        sla = [1]
        description = "${NOT_SET}"
        result_schema = { type = "thing" }
        inbox = { folder = "inbox", results = "inbox", quiet_for = -1 }
        robot = { function = "robt.py:pay", robots = 0, status = "nwe", load = "a.csv" }
        schedules.x = { cron = "0 25 * * *", priority = "hihg", missed = "all" }
        schedules.y = { time_zone = "UTC" }
        [queues."b c"]
        inbox = "inbox"
        robot = { program = "pay.exe" }
        [serve]
        port = 99999
        host = "0.0.0.0"
        """,
    )
    lines = cli.refused("up", *options).splitlines()
    mistakes = dict(line.strip().split(": ", 1) for line in lines[1:])
    in_a = (
        "max_retrys retry_delay rate hours sla description result_schema inbox.results inbox.quiet_for robot.function "
    )
    in_a += (
        "robot.robots robot.status robot.load schedules.x.cron schedules.x.priority schedules.x.missed schedules.y.cron"
    )
    others = {"time_zone", "queue", 'queues."b c".inbox', 'queues."b c".robot.program', "serve.port", "serve"}
    assert set(mistakes) == others | {f"queues.a.{key}" for key in in_a.split()}
    for key, hint in {"time_zone": "Europe/Berlin", "queue": "queues", "queues.a.max_retrys": "max_retries"}.items():
        assert f"Did you mean '{hint}'?" in mistakes[key]
    assert tray.queues() == []


@on_sqlite
def test_check_imports_the_robots(cli, write):
    write("broken.py", "import not_installed")
    write("worktray.toml", "[queues.a.robot]\nfunction = 'broken.py:pay'\n[queues.b.robot]\nfunction = 'robot.py:pya'")
    message = cli.refused("up", "--check")
    assert "queues.a.robot: " in message
    assert "No module named 'not_installed'" in message
    assert "queues.b.robot: robot.py has no function 'pya'. Did you mean 'pay'?" in message


@on_sqlite
def test_no_value_from_the_environment_is_printed(cli, tray, write, monkeypatch):
    monkeypatch.setenv("WORDS", "tiger-lily " + "x" * 100)
    monkeypatch.setenv("FOLDER", "tiger-folder")
    write("worktray.toml", "[queues.a]\nhours = '${WORDS}'\ntime_zone = 'UTC'\nschedules.x.cron = '${WORDS}'")
    refusal = cli.refused("up")
    assert "queues.a.hours: the value from ${WORDS} is not valid" in refusal
    write("worktray.toml", "[queues.a]\ndescription = '${WORDS} $${KEPT}'\ninbox.folder = '${FOLDER}'")
    said = [refusal, cli("up", "--check").out, cli("up", "--once").err]
    assert "tiger" not in "".join(said)
    assert tray.queue("a").settings.description.endswith("x ${KEPT}")
    assert Path("tiger-folder").is_dir()


def test_paths_are_relative_to_the_file_but_the_environments_are_not(bare_cli, write, monkeypatch):
    Path("process").mkdir()
    write("process/a.toml", "url = 'own.db'\n[queues.a.inbox]\nfolder = 'in'")
    write("process/b.toml", "[queues.b]")
    bare_cli("up", "process/a.toml", "--once")
    monkeypatch.setenv("WORKTRAY_URL", "outer.db")
    bare_cli("up", "process/b.toml", "--once")
    assert [Path(path).exists() for path in ("process/own.db", "process/in", "outer.db")] == [True] * 3


@on_sqlite
def test_a_file_with_only_robots_applies_nothing(cli, tray, write):
    write("worktray.toml", WHOLE)
    cli("up", "--once")
    write("worktray.toml", "name = 'finance'\n[queues.invoices.robot]\nfunction = 'robot.py:pay'")
    assert "Applied" not in cli("up", "--once").err
    assert (tray.queue("invoices").settings.max_retries, len(tray.queue("reports").schedules())) == (2, 1)


@on_sqlite
def test_two_files_without_a_name_leave_each_others_schedules_alone(cli, tray, write):
    for folder in ("a", "b"):
        Path(folder).mkdir()
        write(f"{folder}/worktray.toml", f"[queues.q.schedules.{folder}]\ncron = '0 7 * * *'\ntime_zone = 'UTC'")
        cli("up", f"{folder}/worktray.toml", "--once")
    assert [schedule.name for schedule in tray.queue("q").schedules()] == ["a", "b"]


def test_the_schema_accepts_good_files_and_has_every_setting_and_import_option(bare_cli):
    bare_cli("init", "starter")
    schema = json.loads(bare_cli("up", "--schema").out)
    assert json.loads(Path("starter/worktray.schema.json").read_text()) == schema
    for text in (WHOLE, Path("starter/worktray.toml").read_text()):
        jsonschema_rs.validate(schema, json.loads(json.dumps(tomllib.loads(text), default=str)))
    assert not jsonschema_rs.is_valid(schema, {"queues": {"a": {"max_retrys": 2}}})
    queue = schema["properties"]["queues"]["additionalProperties"]["properties"]
    assert {option.name for option in SETTINGS.options} < set(queue)
    assert {option.name for option in IMPORTING.options} < set(queue["inbox"]["properties"])


def test_init_overwrites_nothing(bare_cli):
    assert "robot.py is there already" in bare_cli.refused("init")
    assert [path.name for path in Path().iterdir()] == ["robot.py"]


def test_other_commands_in_the_folder_use_the_files_tray(bare_cli, monkeypatch):
    Path("worktray.toml").write_text('url = "${TRAY}.db"')
    assert "worktray.toml: url: the environment variable TRAY is not set" in bare_cli.refused("token", "list")
    monkeypatch.setenv("TRAY", "work")
    bare_cli("token", "create", "ann", "--role", "admin")
    assert [path.name for path in Path().glob("*.db")] == ["work.db"]
