from datetime import timedelta

import worktray


def test_it_tells_who_holds_what_and_who_did_how_much(url, tray, queue):
    queue.configure(max_retries=1).add_many({"name": n} for n in range(3))
    queue.take().succeed()
    queue.take().fail("timeout")
    held = queue.take()
    with worktray.connect(url, worker="robot-2") as other:
        assert other.create_queue("idle").take(wait=0.05) is None

    busy, idle = tray.robots()
    assert (busy.worker, busy.items_done, busy.queues) == ("robot-1", 2, ["invoices"])
    assert [(each.id, each.name) for each in busy.holding] == [(held.id, "1")]
    assert abs(busy.last_seen - held.started_at) < timedelta(milliseconds=1)
    assert (idle.worker, idle.items_done, idle.holding, idle.queues) == ("robot-2", 0, [], ["idle"])


def test_a_dead_robot_is_not_seen_again_when_a_person_deals_with_its_items(tray, queue, clock):
    queue.add_many([{}] * 2)
    settled, retried = queue.take_many(2, lease=30)
    clock.advance(3600)
    settled.succeed(force=True, note="it was paid")
    retried.retry()

    (robot,) = tray.robots()
    assert (robot.holding, robot.items_done) == ([], 0)
    assert abs(robot.last_seen - retried.started_at) < timedelta(seconds=1)
    clock.advance(2 * 86_400)
    assert tray.robots() == []
    assert len(tray.robots(since=timedelta(days=-3))) == 1


def test_a_robot_whose_hold_lapsed_is_silent_until_it_is_seen_again(tray, queue, clock):
    queue.configure(time_limit=60)
    queue.add_many({"name": name} for name in "abc")
    queue.take(lease=None)
    queue.take().succeed()
    clock.advance(61)
    (robot,) = tray.robots()
    assert (robot.silent, [item.name for item in robot.left], robot.holding) == (True, ["a"], [])
    queue.take().fail("It broke")
    (robot,) = tray.robots()
    assert (robot.silent, robot.left, robot.items_done, robot.succeeded) == (False, [], 2, 1)


def test_a_robot_with_no_lease_is_silent_five_minutes_after_its_last_checkpoint(tray, queue, clock):
    queue.add()
    held = queue.take(lease=None)
    clock.advance(301)
    assert tray.robots()[0].silent
    held.update(stage="read")
    assert not tray.robots()[0].silent
