import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.server.calling import Http
from tests.support.databases import Clock
from tests.support.server import serve
from worktray.engine.reports import small_queues
from worktray.server.api import metrics


def figures(api):
    families = text_string_to_metric_families(api("GET", "/metrics").data.decode())
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_metrics_count_items(remote, api):
    queue = remote.create_queue('a "b"\n \\n')
    queue.add_many([{"deadline": "2020-01-01"}] * 3)
    queue.take().succeed()
    queue.pause()
    found = figures(api)
    assert [found["worktray_items", queue.name, status] for status in ("new", "success", "abandoned")] == [2, 1, 0]
    assert found["worktray_ended_last_minute", queue.name, "success"] == 1
    assert (found["worktray_overdue_items", queue.name], found["worktray_paused", queue.name]) == (2, 1)
    assert found["worktray_oldest_waiting_seconds", queue.name] > 0


def test_metrics_count_requests(remote, api):
    remote.queue("invoices").add()
    remote.queue("invoices").take()
    found = figures(api)
    assert found["worktray_request_seconds_count", "Take", "200"] == 1


def test_a_slow_count_is_not_repeated_at_once(remote, api, monkeypatch):
    monkeypatch.setattr(small_queues, "_IS_SMALL", "FALSE")
    monkeypatch.setattr(metrics, "_CACHE_ABOVE_SECONDS", 0)
    monkeypatch.setattr(metrics, "_CACHE_FACTOR", 1e6)
    figures(api)
    remote.queue("invoices").add()
    assert figures(api)["worktray_items", "invoices", "new"] == 0


@pytest.mark.on("sqlite", "postgres")
def test_small_queues_have_the_same_figures_as_when_they_are_counted_one_by_one(tray, database_url, clock, monkeypatch):
    tray.create_queue("empty")
    queue = tray.create_queue("invoices", max_retries=1)
    queue.add_many([{"deadline": "2020-01-01"}] * 8)
    for seconds in (10_000, 1000):
        item = queue.take(lease=None)
        clock.advance(seconds)
        item.succeed()
    queue.take().fail("no", business=True)
    queue.take().abandon("gone").succeed(force=True)
    queue.take().abandon("gone")
    queue.take().postpone()
    queue.take(lease=None)
    queue.take().fail("down")
    with serve(database_url) as served, Http(served.url, served.new_token("viewer", ["empty", "invoices"])) as api:
        with monkeypatch.context() as patched:
            patched.delattr(metrics.Metrics, "_count")
            together = figures(api)
        monkeypatch.setattr(small_queues, "_IS_SMALL", "FALSE")
        assert figures(api) == pytest.approx(together, rel=0.01)


def test_metrics_show_a_lease_that_has_lapsed(remote, api, path, monkeypatch):
    remote.queue("invoices").add()
    remote.queue("invoices").take()
    Clock(path, monkeypatch).advance(100)
    assert figures(api)["worktray_items", "invoices", "abandoned"] == 1
