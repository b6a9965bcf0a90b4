"""An alert for a file that has not come."""

from datetime import datetime
from types import SimpleNamespace

import pytest

from tests.runner.inbox.conftest import INBOX, ROWS
from worktray.runner.inbox import expecting

EXPECTING = f"time_zone = 'Europe/Berlin'\n{INBOX}expect = '0 9 * * MON-FRI'\n"


@pytest.fixture
def alerts_at(cli, tray, queue, write, monkeypatch):
    """Runs `up --once` at a time in 2021, long before the real time at which a test's file arrives."""

    def run(day_and_time, status=0):
        now = datetime.fromisoformat(f"2021-04-{day_and_time}+02:00").timestamp()
        monkeypatch.setattr(expecting, "time", SimpleNamespace(time=lambda: now))
        cli("up", "--once", status=status)
        return [alert.text for alert in tray.alerts()]

    write("worktray.toml", EXPECTING)
    return run


def test_the_alert_comes_at_the_time_and_ends_with_the_file(alerts_at, write):
    assert alerts_at("12 07:00") == alerts_at("12 08:59") == []
    assert alerts_at("12 09:00", 1) == [
        "A file was expected by Mon 2021-04-12 09:00 CEST. None has come since Mon 2021-04-12 07:00 CEST."
    ]
    write("inbox/late.csv", ROWS)
    assert alerts_at("12 10:00") == []


@pytest.mark.on("sqlite")
def test_a_file_meets_one_time_and_holidays_need_none(alerts_at, write):
    write("worktray.toml", EXPECTING + "[queues.invoices]\nholidays = 'DE'")
    write("inbox/thursday.csv", ROWS)
    assert alerts_at("01 08:00") == alerts_at("01 09:01") == []
    assert alerts_at("06 08:59") == []  # Good Friday, the weekend and Easter Monday
    assert "expected by Tue 2021-04-06" in alerts_at("06 09:01", 1)[0]


@pytest.mark.on("sqlite")
def test_a_dismissed_alert_returns_only_at_the_next_time(alerts_at, queue):
    alerts_at("12 07:00")
    alerts_at("12 09:01", 1)
    assert queue.dismiss("file_missing", "inbox")
    assert alerts_at("12 15:00", 1) == []
    assert "expected by Tue 2021-04-13" in alerts_at("13 09:01", 1)[0]


@pytest.mark.on("sqlite")
@pytest.mark.parametrize(
    ("text", "mistake"), [(INBOX + "expect = '0 9 * * *'", "needs a time_zone"), (EXPECTING.replace("0 9", "9"), "")]
)
def test_a_mistake_is_named_by_its_key(cli, write, text, mistake):
    write("worktray.toml", text)
    said = cli("up", "--check", status=1).err
    assert "queues.invoices.inbox.expect: " in said
    assert mistake in said
