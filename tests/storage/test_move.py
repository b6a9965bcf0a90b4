"""After a move, or any part of one, at most one of the two trays works."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import worktray
from tests.storage.test_backup_and_copy import contents
from tests.support.items import raising
from tests.support.races import Race
from worktray import InvalidInput, NotAllowed, TrayMoved, WrongStatus
from worktray.engine import copying
from worktray.protocol.operations.moving import FinishMove, UndoMove
from worktray.storage import transfer


class Killed(BaseException):
    pass


@pytest.fixture
def new_url(tmp_path):
    return str(tmp_path / "new.db")


@pytest.fixture
def cut_off(tray, monkeypatch):
    """Runs a move that stops before the given step, as a killed process does: it cannot clean up."""

    def move(url, step):
        def die(*_):
            raise Killed

        def call(operation, call=tray._link.call):
            dies = isinstance(operation, UndoMove) or (isinstance(operation, FinishMove) and step == "finish")
            return die() if dies else call(operation)

        with monkeypatch.context() as patch:
            patch.setattr(tray._link, "call", call)
            patch.setattr(copying, "open_new_tray", die)
            if step == "copy":
                patch.setattr(tray._link.backend, "copy_to", die)
            with pytest.raises(Killed):
                tray.move(url)

    return move


def test_the_new_tray_has_everything_and_works(tray, queue, empty_url):
    queue.add_many([{"name": "A"}, {"name": "B"}])
    held = queue.take(lease=None)
    tray.create_queue("orders").pause()
    before = contents(tray)

    tray.move(empty_url)

    with worktray.connect(empty_url) as new:
        assert contents(new) == before == contents(tray)
        assert (
            [entry.action for entry in new.audit()][-2:]
            == [entry.action for entry in tray.audit()][-2:]
            == ["move begun", "moved"]
        )
        assert [each.paused for each in new.queues()] == [False, True]
        assert new.item(held.id, claim=held.claim).succeed().status == "success"
        assert new.queue("invoices").take().name == "B"


def test_the_old_tray_refuses_a_connected_robot_and_says_where_it_went(tray, queue, other_tray, new_url, clock):
    theirs, empty = other_tray.queue("invoices"), other_tray.create_queue("empty")
    theirs.add_many([{}] * 3)
    theirs.take().succeed()  # so that a robot's statements are prepared
    held, flow = theirs.take(), other_tray.start_workflow()
    flow.create_mailbox("inbox")

    tray.move(new_url)

    for change in (
        *(theirs.add, theirs.take, empty.take, theirs.pause, held.succeed, lambda: held.update(stage="paid")),
        *(lambda: flow.send("inbox", 1), lambda: tray.create_queue("new"), lambda: tray.move(f"{new_url}2")),
    ):
        with pytest.raises(TrayMoved, match=r"was moved to .*new\.db.*'worktray move --undo'"):
            change()
    clock.advance(3600)
    assert (theirs.count(status="new"), theirs.explain().reasons[0].cause) == (1, "moved")


def test_a_waiting_robot_is_told(tray, queue, other_tray, new_url):
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(other_tray.queue("invoices").take, wait=30)
        tray.move(new_url)
        assert isinstance(waiting.exception(), TrayMoved)


@pytest.mark.on("sqlite")
def test_the_old_tray_never_shows_the_password(tray, queue, cluster):
    url = cluster.new_database()
    tray.move(f"{url}{'&' if '?' in url else '?'}password=tiger-lily")
    with pytest.raises(TrayMoved, match="moved to PostgreSQL at") as refusal:
        queue.add()
    assert "tiger" not in str(refusal.value)


def test_no_commit_is_lost_while_robots_work(tray, queue, other_tray, new_url):
    added, started = [], threading.Event()

    def add_until_refused(theirs):
        while True:
            added.append(theirs.add().id)
            started.set()

    with ThreadPoolExecutor() as threads:
        robots = [threads.submit(add_until_refused, other_tray.queue("invoices")) for _ in range(2)]
        assert started.wait(20)
        tray.move(new_url)
        assert [type(robot.exception()) for robot in robots] == [TrayMoved] * 2
    with worktray.connect(new_url) as new:
        assert {item.id for item in new.queue("invoices").scan()} == set(added)


@pytest.mark.on("postgres")
def test_a_move_waits_for_a_commit_that_is_under_way(tray, queue, url, new_url, monkeypatch):
    with Race(url, monkeypatch) as race:
        race.hold(lambda: queue.add(name="late"))
        move = race.block(lambda: tray.move(new_url))
        race.let_go()
        move.result()
    with worktray.connect(new_url) as new:
        assert new.queue("invoices").take().name == "late"


def test_a_move_that_fails_leaves_the_old_tray_working(tray, queue, new_url, database_url, monkeypatch):
    queue.add()
    with pytest.raises(InvalidInput, match="not empty"):
        tray.move(database_url)
    with monkeypatch.context() as patch:
        patch.setattr(transfer, "_pieces", raising(InvalidInput("the disk is full")))
        with pytest.raises(InvalidInput, match="disk"):
            tray.move(new_url)
    assert queue.take()
    tray.move(new_url)


@pytest.mark.parametrize("step", ["copy", "finish", "start"])
def test_a_move_that_was_killed_says_so_and_is_finished_by_running_it_again(tray, queue, new_url, cut_off, step):
    queue.add()
    cut_off(new_url, step)

    with pytest.raises(TrayMoved, match="was moved" if step == "start" else "run it again"):
        queue.take()
    with worktray.connect(new_url) as new:
        for arrived in new.queues():
            with pytest.raises(TrayMoved, match="run it again"):
                arrived.take()
        tray.move(new_url)
        assert new.queue("invoices").take()


@pytest.mark.on("sqlite", "postgres")
def test_a_process_that_is_killed_while_it_copies_leaves_a_tray_that_says_what_to_do(queue, start_robot, new_url, tray):
    queue.add()
    mover = start_robot(f"""
        from worktray.storage import transfer
        transfer._pieces = lambda rows: print("copying") or sys.stdin.read()
        worktray.connect(sys.argv[1]).move({new_url!r})
    """)
    assert mover.stdout.readline() == "copying\n"
    mover.kill()
    mover.wait()

    with pytest.raises(TrayMoved, match="run it again to finish it, or run 'worktray move --undo'"):
        queue.take()
    tray.move(new_url)
    with worktray.connect(new_url) as new:
        assert new.queue("invoices").take()


def test_the_copy_of_a_move_that_was_undone_or_replaced_never_works(tray, queue, new_url, cut_off):
    queue.add()
    cut_off(new_url, "finish")
    assert tray.undo_move() is False
    assert queue.take()
    tray.move(f"{new_url}2")

    with pytest.raises(WrongStatus, match="undone or replaced"):
        tray.move(new_url)
    with worktray.connect(new_url) as stale, pytest.raises(TrayMoved):
        stale.queue("invoices").add()


def test_undoing_a_finished_move_pauses_the_queues(tray, queue, new_url):
    with pytest.raises(WrongStatus, match="nothing to undo"):
        tray.undo_move()
    tray.move(new_url)
    assert tray.undo_move() is True
    queue.add()
    assert (queue.take(), "may have been done" in str(queue.explain())) == (None, True)
    assert queue.resume().take()


@pytest.mark.on("server")
def test_only_an_admin_of_all_queues_moves_a_tray(tray, queue, url, new_url):
    for token in (tray.tokens.create("a", "operator"), tray.tokens.create("b", "admin", queues="invoices")):
        with worktray.connect(url, token=token) as limited, pytest.raises(NotAllowed):
            limited.move(new_url)
    queue.add()
