"""What a person has decided stands, whatever a robot with an old claim does next."""

import pytest

import worktray
from worktray.protocol.operations.items import Add


def test_a_robot_cannot_release_what_a_person_has_stopped(tray, queue):
    queue.add({"iban": "wrong"})
    held = queue.take()
    tray.item(held.id).postpone(force=True, note="wrong IBAN")

    with pytest.raises(worktray.NotHolder):
        held.release(payload={"iban": "the robot's"})

    assert (held.refresh().status, held.payload) == ("postponed", {"iban": "wrong"})


@pytest.mark.parametrize("in_bulk", [False, True])
def test_a_corrected_payload_is_not_recorded_as_paid_by_a_late_robot(tray, queue, clock, in_bulk):
    queue.add({"amount": 1})
    held = queue.take()
    clock.advance(61)
    if in_bulk:
        queue.update_all({"payload": {"amount": 500}}, status="abandoned")
    else:
        tray.item(held.id).update(payload={"amount": 500})

    with pytest.raises(worktray.NotHolder):
        held.succeed({"paid": 1})

    assert held.refresh().status == "abandoned"
    assert '"paid":1' in held.history()[-1].note


def test_a_name_that_may_have_been_paid_stays_taken_until_an_outcome_is_given(tray, queue):
    for name in ("released", "settled"):
        queue.add(name=name)
        item = tray.item(queue.take().id).release(force=True, note="stuck")
        if name == "settled":
            item.fail("it was never paid", force=True)
        item.delete()

    assert queue.add_many([{"name": "released"}, {"name": "settled"}]).duplicates == ["released"]


@pytest.mark.parametrize("removal", ["retention", "deletion"])
def test_an_add_that_comes_again_after_its_item_is_gone_adds_nothing(tray, clock, removal):
    queue = tray.create_queue("payments", keep_for=0 if removal == "retention" else None)
    add = Add.parse({"queue": "payments", "payload": "pay me"})
    tray._link.call(add)
    paid = queue.take().succeed()
    if removal == "deletion":
        paid.delete()
    clock.advance(30)
    assert queue.count() == 0

    with pytest.raises(worktray.ItemNotFound, match="not added again"):
        tray._link.call(add)

    assert queue.count() == 0
