"""Schedules that worktray 0.2.0 stored go on running."""

from datetime import datetime

import pytest

import worktray
from tests.formats import make, samples
from tests.support.databases import Clock, query

pytestmark = pytest.mark.on("sqlite", "postgres")


def seconds(time):
    return datetime.fromisoformat(time).timestamp()


@pytest.mark.parametrize(
    ("cron", "stored_next", "runs_at"),
    [
        ("0 18 lw * *", "2032-06-30T18:00Z", "2032-05-28T18:00:00+00:00"),  # the 31st is a holiday
        ("0 18 L * FRI", "2032-05-28T18:00Z", "2032-05-28T18:00:00+00:00"),
    ],
)
def test_a_stored_schedule_runs_at_its_next_time(kind, request, tmp_path, monkeypatch, cron, stored_next, runs_at):
    url = request.getfixturevalue("cluster").new_database() if kind == "postgres" else str(tmp_path / "old.db")
    samples.restore(make.sample_of(2), url)
    next_at, checked_at = seconds(stored_next), seconds("2032-05-24T00:00Z")
    query(
        url, f"UPDATE queues SET scheduled_at = {next_at}, schedules_checked_at = {checked_at} WHERE name = 'invoices'"
    )
    query(
        url,
        f"""
        INSERT INTO schedules (queue_number, name, cron, time_zone, holidays, missed, overlap, fields, next_at)
        SELECT number, 'close', '{cron}', 'UTC', '["US"]', 'latest', FALSE, '{{}}', {next_at}
        FROM queues WHERE name = 'invoices'
        """,
    )
    with worktray.connect(url) as tray:
        clock, queue = Clock(url, monkeypatch), tray.queue("invoices")
        clock.go_to("2032-05-25T00:00Z")
        assert queue.schedules()[0].next_at.isoformat() == runs_at
        clock.go_to("2032-05-29T00:00Z")
        assert queue.count(name=f"close/{runs_at}") == 1
