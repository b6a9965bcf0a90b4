from datetime import timedelta

from tests.support.items import add_with_status


def figures(tray, *queues, **options):
    return [(work.queue, work.ready, work.held) for work in tray.workload(*queues, **options)]


def test_only_queues_that_would_hand_an_item_out_are_listed(tray, queue):
    queue.add_many([{"tags": "eu"}, {}, {}, {}])
    queue.take(offset=3, lease=None)
    tray.create_queue("empty")
    tray.create_queue("paused").pause().add()
    add_with_status(tray.create_queue("parked"), "postponed")
    assert figures(tray) == [("invoices", 3, 1)]
    assert figures(tray, count_up_to=2) == [("invoices", 2, 1)]
    assert figures(tray, "invoices", tags="eu") == [("invoices", 1, 0)]
    assert figures(tray, "empty") == []
    assert figures(tray, parked=True) == [("parked", 1, 0)]


def test_ready_is_no_more_than_the_gate_lets_out(tray, queue):
    queue.configure(max_in_progress=3).add_many([{}] * 9)
    queue.take(lease=None)
    assert figures(tray) == [("invoices", 2, 1)]
    queue.take_many(2, lease=None)
    assert figures(tray) == []


def test_postponed_and_scheduled_items_count_when_their_time_comes(tray, queue, clock):
    queue.add(not_before=timedelta(hours=1))
    tray.create_queue("reports").schedule("daily", "0 7 * * *", time_zone="UTC")
    assert figures(tray) == []
    clock.advance(86_400)
    assert figures(tray) == [("invoices", 1, 0), ("reports", 1, 0)]
