"""`once` under kill -9, and with the answers to its calls lost."""

import sys
import time

import pytest

import worktray
from tests.support.progress import never
from tests.support.proxy import COMMIT, Proxy

ROBOT = """
    import os, signal

    def die_if(moment):
        if moment == {moment!r}:
            os.kill(os.getpid(), signal.SIGKILL)

    def pay():
        die_if("before the work")
        print("paid")
        die_if("after the work")
        return "R-77"

    def handle(item):
        die_if("before the step")
        item.once("pay", pay)
        die_if("after the step")

    queue.process(handle, lease=600)
"""


@pytest.fixture
def killed(queue, start_robot, clock):
    """Gives what the robot printed. The queue retries all that it may."""
    queue.configure(max_retries=3, retry_on=["abandoned"])

    def kill(moment):
        item = queue.add()
        robot = start_robot(ROBOT.format(moment=moment))
        printed = robot.stdout.read().split()
        assert robot.wait() == -9
        for _ in range(2):  # the lease lapses, and then an automatic retry comes due
            clock.advance(1000)
            item.refresh()
        return item, printed

    return kill


pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It needs SIGKILL.")


def test_a_kill_outside_the_step_is_retried_and_the_work_is_done_once(queue, killed):
    assert killed("before the step")[1] == []
    with queue.take() as retry:
        assert retry.once("pay", lambda: "R-78") == "R-78"
    assert killed("after the step")[1] == ["paid"]
    assert queue.take().once("pay", never) == "R-77"


@pytest.mark.parametrize(("moment", "printed"), [("before the work", []), ("after the work", ["paid"])])
def test_a_kill_inside_the_step_waits_for_a_person(queue, killed, moment, printed):
    item, was_printed = killed(moment)
    assert (item.status, item.open_steps, item.retried_as, was_printed) == ("abandoned", ["pay"], None, printed)
    assert item.error.startswith("It stopped inside the step 'pay'.")
    assert (queue.retry_all("abandoned"), queue.take()) == (0, None)


def test_a_step_runs_once_when_the_answers_to_its_calls_are_lost(proxy):
    with worktray.connect(proxy.url) as tray:
        queue, runs = tray.create_queue("invoices"), []
        queue.add()
        held = queue.take(lease=None)

        def pay():
            runs.append(1)
            proxy.lose_answer(COMMIT)
            return "R-77"

        proxy.lose_answer(COMMIT)
        assert held.once("pay", pay) == "R-77"
        assert (runs, proxy.lost, held.refresh().steps) == ([1], 2, {"pay": "R-77"})
        assert [event.action for event in held.history()].count("step done") == 1


@pytest.mark.on("server")
def test_a_robot_whose_begin_is_answered_late_does_not_pay_after_another(url, queue):
    item, lease = queue.add(), 0.2

    def another_robot_pays():
        item.abandon("Its robot seems dead.", force=True).retry(redo="pay")
        queue.take().once("pay", lambda: "R-77")
        time.sleep(lease)

    with Proxy(url) as proxy, worktray.connect(proxy.url) as tray:
        held = tray.queue("invoices").take(lease=lease)
        proxy.delay_answer(b"pay", until=another_robot_pays)
        with pytest.raises(worktray.NotHolder):
            held.once("pay", never)
