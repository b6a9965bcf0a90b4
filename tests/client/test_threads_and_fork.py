import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import worktray
from tests.support.items import add_named, attempts
from tests.support.needs import eventually


def share_between_threads(queue):
    """Twelve threads offer the same 40 names, and work off what comes of it."""
    done = []

    def add_and_work(_):
        added = queue.add_many({"name": number} for number in range(40)).added
        queue.process(lambda item: done.append(int(item.name)))
        return added

    with ThreadPoolExecutor(12) as threads:
        assert sum(threads.map(add_and_work, range(12))) == 40
    assert sorted(done) == list(range(40))


def test_threads_can_share_a_tray(queue):
    share_between_threads(queue)


def test_threads_can_share_a_tray_in_memory():
    with worktray.connect(":memory:") as tray:
        share_between_threads(tray.create_queue("invoices"))


needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="This system has no fork.")


@needs_fork
def test_a_forked_child_can_use_the_tray_but_holds_none_of_its_items(queue, start_robot):
    add_named(queue, ["parent's", "child's", "afterwards"])
    robot = start_robot("""
        import os
        with queue.take() as item:
            if os.fork() == 0:
                try:
                    item.succeed("by the child")
                except worktray.NotHolder:
                    queue.take().succeed("by the child")
                sys.exit()
            os.wait()
            item.succeed("by the parent")
        queue.take().succeed("by the parent")
    """)
    assert robot.wait() == 0
    parents, childs, afterwards = queue.scan(status="success")
    assert [parents.result, childs.result, afterwards.result] == ["by the parent", "by the child", "by the parent"]
    assert parents.worker == afterwards.worker != childs.worker


@needs_fork
def test_a_child_renews_its_own_leases_and_not_those_of_its_dead_parent(queue, start_robot):
    add_named(queue, "AB")
    robot = start_robot("""
        import os
        queue.take(lease=0.5)
        if os.fork():
            os._exit(0)
        with queue.take(lease=0.5):
            print("working")
            sys.stdin.read()
    """)
    robot.stdout.readline()
    eventually(lambda: attempts(queue) == [(1, "abandoned"), (1, "in_progress")])
    timer = queue.add(not_before=timedelta(seconds=0.6))
    eventually(lambda: timer.refresh().status == "new" and queue.count(status="in_progress") == 1)
    robot.communicate()
    assert attempts(queue)[:2] == [(1, "abandoned"), (1, "success")]
