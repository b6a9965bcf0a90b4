import logging
import subprocess
import sys

import pytest

from tests.support.needs import eventually
from tests.support.receivers import HANG, Hook
from worktray.delivery import web

pytestmark = pytest.mark.on("sqlite", "postgres")
DAY = 86_400


def state(tray):
    found = tray.subscriptions()[0]
    return found.waiting, found.undelivered, found.error


def test_an_event_is_posted_once_and_signed(tray, hook, fail, deliver):
    (item,) = fail("INV-1", error="no such vendor\nat line 2")
    deliver()
    deliver()
    (event,) = hook.accepted
    data = {"queue": "invoices", "id": item.id, "number": item.number, "name": "INV-1"}
    assert (event["type"], event["data"]) == (
        "failed",
        data | {"status": "failed_application", "error": "no such vendor"},
    )
    assert (state(tray), tray.subscriptions()[0].delivered_at >= item.finished_at) == ((0, 0, None), True)


@pytest.mark.parametrize("answer", [500, 404, (307, {"Location": "/elsewhere"})])
def test_an_event_that_is_not_accepted_comes_again_under_its_id(tray, hook, fail, deliver, clock, answer):
    hook.answers.append(answer)
    fail("INV-1")
    deliver()
    assert (state(tray)[:2], "It answered" in state(tray)[2]) == ((1, 0), True)
    clock.advance(5)
    deliver()
    assert (len(hook.requests), len(set(hook.requests)), len(hook.accepted)) == (2, 1, 1)


def test_a_receiver_that_asks_for_a_pause_gets_it(hook, fail, deliver, clock):
    hook.answers.append((429, {"Retry-After": "600"}))
    fail("A", "B")
    for seconds, accepted in ((0, 0), (500, 0), (101, 2)):
        clock.advance(seconds)
        deliver()
        assert len(hook.accepted) == accepted


def test_after_three_days_a_person_must_send_it_again(tray, hook, fail, deliver, clock):
    hook.usual = 503
    fail("A", "B")
    for seconds, expected in ((0, (2, 0)), (3 * DAY - 7200, (2, 0)), (7300, (0, 2))):
        clock.advance(seconds)
        deliver()
        assert state(tray)[:2] == expected
    hook.usual = 200
    assert tray.resend("hook") == 2
    deliver()
    assert (len(hook.accepted), state(tray)) == (2, (0, 0, None))


def test_a_receiver_that_is_gone_needs_a_person_at_once(tray, hook, fail, deliver):
    hook.usual = 410
    fail("A", "B")
    deliver()
    assert (len(hook.requests), state(tray)) == (1, (0, 2, "It answered 410."))


def test_one_event_that_is_refused_holds_up_no_other(tray, hook, fail, deliver, clock):
    hook.answers.append(400)
    fail("A", "B")
    deliver()
    clock.advance(5)
    hook.answers.extend([200, 400])
    deliver()
    assert [event["data"]["name"] for event in hook.accepted] == ["B"]


def test_a_receiver_that_is_down_is_named_nowhere(tray, hook, fail, deliver, caplog):
    hook.__exit__()
    fail("A")
    with caplog.at_level(logging.INFO):
        deliver()
    assert state(tray) == (1, 0, "No connection could be made. Check the host's name and port.")
    assert ("Could not deliver to hook" in caplog.text, "marker" in caplog.text) == (True, False)


def test_a_receiver_that_hangs_is_left_after_a_time(tray, hook, fail, deliver, monkeypatch):
    monkeypatch.setattr(web, "TIMEOUT_SECONDS", 0.2)
    hook.usual = HANG
    fail("A")
    deliver()
    assert state(tray) == (1, 0, "It did not answer within 0.2 seconds.")


def test_a_receiver_that_hangs_delays_no_other_and_no_robot(tray, hook, fail, new_deliverer):
    hook.usual = HANG
    with Hook() as other, new_deliverer():
        other.secret = tray.subscribe("other", other.url).secret
        fail("A")
        eventually(lambda: hook.requests)
        fail("B")
        eventually(lambda: len(other.accepted) == 2)
        assert state(tray) == (2, 0, None)
        hook.let_go.set()


def test_two_deliverers_send_each_event_once(hook, fail, new_deliverer, tray):
    with new_deliverer(), new_deliverer():
        for round in range(5):
            fail(*(f"{round}-{number}" for number in range(30)))
        eventually(lambda: state(tray) == (0, 0, None))
    assert len(hook.requests) == len(set(hook.requests)) == 150


def test_a_server_that_is_killed_in_mid_send_loses_nothing(hook, fail, deliver, clock, database_url):
    hook.answers.append(HANG)
    fail("A", "B")
    command = [sys.executable, "-m", "worktray", "--url", database_url, "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: hook.requests)
        finally:
            server.kill()
    clock.advance(31)
    deliver()
    assert ([event["data"]["name"] for event in hook.accepted], hook.requests[0]) == (["A", "B"], hook.requests[1])


def test_a_dead_robots_item_is_told_of_although_nobody_else_looks(queue, hook, deliver, clock):
    queue.configure(time_limit=60).add()
    queue.take(lease=None)
    clock.advance(61)
    deliver()
    assert [event["type"] for event in hook.accepted] == ["abandoned"]


def test_a_deliverer_without_the_key_says_so(tray, hook, fail, deliver, monkeypatch):
    fail("A")
    monkeypatch.delenv("WORKTRAY_KEY")
    deliver()
    assert state(tray) == (1, 0, "WORKTRAY_KEY of the process that delivers cannot decrypt the address.")


def test_a_test_is_tried_only_once(tray, hook, deliver):
    hook.usual = 500
    tray.send_test("hook")
    deliver()
    assert state(tray) == (0, 0, "It answered 500.")


def test_the_events_that_wait_go_to_a_new_address_under_the_same_secret(tray, hook, fail, deliver):
    hook.usual = (503, {"Retry-After": "600"})
    fail("A", "B")
    deliver()
    with Hook() as moved:
        moved.secret = hook.secret
        assert tray.edit_subscription("hook", to=f"{moved.url}/ü").failing_since is None
        deliver()
    assert (sorted(event["data"]["name"] for event in moved.accepted), state(tray)) == (["A", "B"], (0, 0, None))
