"""A session, such as a login, that the robot's loop keeps and renews."""

from contextlib import contextmanager, suppress

import pytest

from tests.support.items import add_named, attempts, raising
from worktray import BusinessError, Counts


class Portal:
    """Notes each login, item and logout."""

    def __init__(self):
        self.log = []

    @contextmanager
    def login(self):
        self.log.append("in")
        try:
            yield self
        finally:
            self.log.append("out")


def enter(item, portal):
    portal.log.append(item.name)
    if error := {"crash": TimeoutError, "refuse": BusinessError, "stop": KeyboardInterrupt}.get(item.name):
        raise error


def test_it_is_entered_once_and_again_after_each_application_failure(queue):
    add_named(queue, ["A", "refuse", "B", "crash", "C"])
    portal = Portal()
    queue.process(enter, session=portal.login)
    assert portal.log == ["in", "A", "refuse", "B", "crash", "out", "in", "C", "out"]


def test_it_is_not_entered_when_there_is_no_work(queue):
    portal = Portal()
    queue.process(enter, session=portal.login)
    queue.add(name="crash")
    queue.process(enter, session=portal.login)
    assert portal.log == ["in", "crash", "out"]


def test_it_is_left_on_ctrl_c(queue):
    queue.add(name="stop")
    portal = Portal()
    with pytest.raises(KeyboardInterrupt):
        queue.process(enter, session=portal.login)
    assert portal.log == ["in", "stop", "out"]


def test_it_cannot_swallow_ctrl_c(queue):
    queue.add()
    with pytest.raises(KeyboardInterrupt):
        queue.process(raising(KeyboardInterrupt), session=lambda: suppress(BaseException))


def test_a_login_that_fails_costs_no_item(queue):
    queue.add()
    with pytest.raises(PermissionError):
        queue.process(enter, session=raising(PermissionError))
    assert attempts(queue) == [(1, "new")]


def test_a_logout_that_fails_after_a_failure_does_not_stop_the_robot(queue):
    portals = [Portal(), Portal()]

    @contextmanager
    def login():
        try:
            yield portals.pop()
        finally:
            if portals:
                raise ConnectionError

    add_named(queue, ["crash", "A"])
    assert queue.process(enter, session=login) == Counts(success=1, failed_application=1)
