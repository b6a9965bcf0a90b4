"""A year's report, and a month of a long audit trail."""

import time
from datetime import UTC, datetime
from functools import partial

from benchmarks import work
from benchmarks.harness import DATABASES, Row, alternate, benchmark, expect, milliseconds
from tests.support.databases import query

_YEAR = 365 * 86_400


@benchmark("records.report", on=DATABASES)
def report(lab, setup):
    """A year's report over 1,000,000 finished items"""
    count = lab.count(work.MILLION)
    with lab.tray(setup) as place, place.connect() as tray:
        work.stock(tray.create_queue(work.QUEUE), 100, "finished", work.SMALL)
        ended = f"{time.time() - _YEAR} + n * {_YEAR / count}"
        query(
            place.url,
            f"""
            {_counting_to(count - 100)}
            INSERT INTO items (queue_number, id, status, created_at, started_at, finished_at, deadline, payload)
            SELECT queue_number, id || n, CASE WHEN n % 20 = 0 THEN 'failed_business' ELSE status END,
                {ended} - 60, {ended} - 5, {ended}, {ended} + 60, payload
            FROM counted, items WHERE number = 1
            """,
        )
        lab.settle(setup, place.url)
        for by in ("week", "day"):
            expect(sum(row.success + row.failed_business for row in tray.report(by=by)), count, "items")
            lane = partial(milliseconds, partial(tray.report, by=by, time_zone="Europe/Berlin"))
            yield Row(f"A year's report by {by}", "ms", alternate({"report": lane}, min(lab.rounds, 3)), at_most=1000)


@benchmark("records.audit", on=DATABASES)
def audit(lab, setup):
    """A month of an audit trail that has 1,000,000 entries in 100 months"""
    count, start = lab.count(work.MILLION), datetime(2015, 1, 1, tzinfo=UTC).timestamp()
    month = {"since": "2020-04-01T00:00Z", "until": "2020-05-01T00:00Z"}
    with lab.tray(setup) as place, place.connect() as tray:
        query(
            place.url,
            f"""
            {_counting_to(count)}
            INSERT INTO audit (at, forced, who, action, queue)
            SELECT {start} + n * {100 * 30 * 86_400 / count}, FALSE, 'ann', 'updated', 'invoices' FROM counted;
            INSERT INTO audit_items
            SELECT number, number, number, 1, NULL, '{{"stage":"a"}}', '{{"stage":"b"}}' FROM audit
            """,
        )
        lab.settle(setup, place.url)
        expect(round(len(list(tray.audit(**month))) / count, 2), 0.01, "share of the entries")
        cases = {
            "First page of a month's audit trail": lambda: next(tray.audit(**month)),
            "A month's 10,000 audit entries": lambda: list(tray.audit(**month)),
            "One item's audit entries": lambda: list(tray.audit(item=count // 2)),
        }
        for case, call in cases.items():
            yield Row(case, "ms", alternate({"audit": partial(milliseconds, call)}, min(lab.rounds, 3)))


def _counting_to(last):
    return f"WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {last})"
