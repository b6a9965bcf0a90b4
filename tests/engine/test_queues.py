from datetime import timedelta
from uuid import UUID

import pytest

from tests.support.items import names
from worktray import QueueNotFound, WrongStatus


def test_a_new_queue_has_safe_defaults(queue):
    defaults = {
        "unique_names": True,
        "max_retries": 0,
        "retry_on": ["failed_application"],
        "retry_delay": 0,
        "retry_backoff": 1,
        "time_limit": 24 * 3600,
        "sla": None,
        "description": "",
    }
    assert {name: queue.settings[name] for name in defaults} == defaults


def test_creating_again_applies_the_given_settings_and_leaves_the_rest(tray):
    first = tray.create_queue("orders", max_retries=2, retry_delay=timedelta(minutes=1))
    first.add()
    again = tray.create_queue("orders", max_retries=3)
    assert (again.id, again.count()) == (first.id, 1)
    assert (again.settings.max_retries, again.settings.retry_delay) == (3, 60)
    assert first.configure(description="Web shop").settings.max_retries == 3
    assert tray.queue("orders").settings.description == "Web shop"


def test_a_queue_is_found_by_its_name_or_guid(tray, queue):
    tray.create_queue("claims")
    for key in ("invoices", " invoices ", queue.id, queue.id.upper(), UUID(queue.id)):
        assert tray.queue(key).name == "invoices"
    assert names(tray.queues()) == ["claims", "invoices"]


def test_any_text_can_name_a_queue_and_each_keeps_to_its_own_items(tray):
    odd = ["EU/US 100%", "a?b#c", "../up", "it's", "Счета", "42", "orders", "Orders", "a%2Fb", "a/items"]
    for name in odd:
        tray.create_queue(name).add(name, name="the same")
    for name in odd:
        item = tray.queue(name).take()
        assert (item.queue, item.payload, tray.queue(name).count()) == (name, name, 1)


def test_a_paused_queue_accepts_items_and_hands_none_out(queue):
    queue.add()
    held = queue.take()
    assert queue.pause().paused
    queue.add(name="later")
    assert (queue.take(), queue.take_many(5), queue.process(print).total) == (None, [], 0)
    assert held.succeed().status == "success"
    assert not queue.resume().paused
    assert queue.take().name == "later"


def test_deleting_a_queue_that_has_items_needs_force(tray, queue):
    tray.create_queue("empty").delete()
    queue.add(name="INV-1")
    queue.take().succeed()
    with pytest.raises(WrongStatus, match="force"):
        queue.delete()
    assert queue.count() == 1
    queue.delete(force=True)
    assert tray.queues() == []
    for call in (queue.add, queue.take, queue.count):
        with pytest.raises(QueueNotFound):
            call()
    assert tray.create_queue("invoices").count() == 0


def test_the_sla_gives_a_deadline_to_each_item_that_has_none(queue):
    queue.configure(sla=timedelta(hours=4))
    queue.add()
    queue.add_many([{}, {"deadline": "2040-01-01T12:00:00Z"}])
    *without, own = queue.scan()
    assert [round((item.deadline - item.created_at).total_seconds()) for item in without] == [4 * 3600] * 2
    assert own.deadline.year == 2040
    assert queue.configure(sla=None).add().deadline is None
