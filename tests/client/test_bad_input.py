"""Bad input gets an error that names the cause, and nothing is stored."""

from dataclasses import make_dataclass

import pytest

from worktray import InvalidInput, ItemNotFound, QueueNotFound


def test_a_misspelt_filter_is_an_error_in_every_call(queue):
    queue.add()
    calls = [
        *(queue.take, queue.find, queue.scan, queue.count, queue.delete_all),
        lambda **filters: queue.take_many(2, **filters),
        lambda **filters: queue.process(print, **filters),
        lambda **filters: queue.retry_all("abandoned", **filters),
        lambda **filters: queue.update_all({"stage": "x"}, **filters),
    ]
    for call in calls:
        with pytest.raises(InvalidInput, match=r"'prioroty'.*Did you mean 'priority'"):
            call(prioroty="high")
    assert queue.count(status="new") == 1


def test_a_misspelt_argument_or_setting_is_an_error(tray, queue):
    queue.add()
    item = queue.take()
    calls = [
        *(queue.add, item.update, item.succeed, item.postpone, item.release),
        lambda **fields: item.fail("down", **fields),
        lambda **fields: queue.add_many([{}, fields]),
        lambda **fields: queue.update_all(fields),
    ]
    for call in calls:
        with pytest.raises(InvalidInput, match=r"'stgae'.*Did you mean 'stage'"):
            call(stgae="x")
    with pytest.raises(InvalidInput, match=r"'max_retrys'.*Did you mean 'max_retries'"):
        tray.create_queue("orders", max_retrys=1)
    assert (len(tray.queues()), queue.count(), item.refresh().status) == (1, 1, "in_progress")


def test_nan_and_infinity_are_refused_wherever_they_lie(queue):
    for number in (float("nan"), float("inf"), float("-inf")):
        for payload in (number, {"a": [None, (number,)]}, {number}, make_dataclass("Row", ["amount"])(number)):
            with pytest.raises(InvalidInput, match=r"payload.*NaN or infinity"):
                queue.add(payload)
        with pytest.raises(InvalidInput, match="name"):
            queue.add(name=number)
    assert queue.count() == 0


@pytest.mark.parametrize(("text", "cause"), [("a\0b", "NUL"), ("a\ud800b", "surrogate")], ids=["nul", "surrogate"])
def test_nul_and_a_lone_surrogate_are_refused_in_any_text(tray, queue, text, cause):
    for field in ("payload", "name", "type", "stage", "tags", "remarks", "batch"):
        with pytest.raises(InvalidInput, match=f"{field}.*{cause}"):
            queue.add(**{field: text})
    for field in ("name", "type", "stage", "tags", "batch", "worker", "search"):
        with pytest.raises(InvalidInput, match=f"{field}.*{cause}"):
            queue.count(**{field: text})
    for call in (
        lambda: queue.add({text: 1}),
        lambda: queue.count(payload={"a": text}),
        lambda: queue.configure(description=text),
        lambda: tray.create_queue(text),
        lambda: tray.item(1, claim=text),
    ):
        with pytest.raises(InvalidInput, match=cause):
            call()
    assert queue.count() == 0


def test_a_value_of_the_wrong_kind_is_named(queue):
    mistakes = {
        queue.add: {"payload": object(), "name": ["a"], "priority": "urgent", "tags": 7, "deadline": "soon"},
        queue.take: {"wait": -1, "lease": 0, "offset": -1, "parked": "perhaps", "tags": "+eu;-"},
        queue.find: {"limit": -1, "order": "best", "status": "done", "payload": [1], "id": "INV-1", "name": " "},
        queue.configure: {"max_retries": -1, "retry_on": "success", "retry_backoff": 0.5, "time_limit": 0},
    }
    for call, arguments in mistakes.items():
        for name, value in arguments.items():
            with pytest.raises(InvalidInput, match=f"^{name}: "):
                call(**{name: value})
    for items in ({"name": "INV-1"}, "INV-1", ["INV-1"], None):
        with pytest.raises(InvalidInput, match=r"^items: "):
            queue.add_many(items)
    assert queue.count() == 0


def test_a_misspelt_choice_is_met_with_the_choices_and_a_close_one(tray, queue):
    for call, says in [
        (lambda: queue.schedule("a", "0 7 * * *", time_zone="UTC", missed="lates"), "latest, all, skip.*'latest'"),
        (lambda: tray.report(by="weak"), "day, week, month.*'week'"),
        (lambda: queue.import_file("march.csv", changed="updat"), "skip, update.*'update'"),
        (lambda: queue.add(priority="hihg"), "critical, high, normal, low.*'high'"),
        (lambda: tray.audit(action="updatd"), "abandoned, .*'updated'"),
    ]:
        with pytest.raises(InvalidInput, match=f"is not one of {says}"):
            call()


def test_an_unknown_queue_is_met_with_a_close_name(tray, queue):
    for wrong in ("invoces", "INVOICES"):
        with pytest.raises(QueueNotFound, match=f"'{wrong}'.*Did you mean 'invoices'"):
            tray.queue(wrong)
    with pytest.raises(QueueNotFound, match="Create it"):
        tray.queue("zebra")


def test_an_unknown_item_is_named(tray, queue):
    for unknown in (0, 99, 10**17, queue.id):
        with pytest.raises(ItemNotFound, match=str(unknown)):
            tray.item(unknown)
    for malformed in ("INV-1", -1, 10**30, None):
        with pytest.raises(InvalidInput, match=r"^id: "):
            tray.item(malformed)
