"""Each test holds one transaction before its commit until the other is seen to wait for it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

import worktray
from tests.support.races import Race, run_race
from worktray.engine.items import retention

pytestmark = pytest.mark.on("postgres")
either_first = pytest.mark.parametrize("order", [1, -1], ids=["as listed", "reversed"])


@pytest.fixture
def sixteen(url, queue):
    """The queue as sixteen robots have it, each with connections of its own."""
    with ExitStack() as stack:
        yield [stack.enter_context(worktray.connect(url, worker=f"robot-{n}")).queue(queue.name) for n in range(16)]


def test_the_last_two_prerequisites_end_at_once(queue, race):
    dependant = queue.add(after=[queue.add(), queue.add()])
    one, two = queue.take_many(2)
    race(one.succeed, two.succeed)
    assert dependant.refresh().status == "new"


def test_sixteen_robots_race_for_the_last_places(queue, sixteen, race):
    queue.configure(max_in_progress=3).add_many([{}] * 20)
    assert len(list(filter(None, race(*(robot.take for robot in sixteen))))) == 3


def test_only_one_item_probes_an_open_breaker(queue, sixteen, race, clock):
    queue.configure(breaker_failures=1).add_many([{}] * 20)
    queue.take().fail("down")
    clock.advance(301)
    assert len(list(filter(None, race(*(robot.take for robot in sixteen))))) == 1


def test_two_failures_at_once_both_count(queue, race):
    queue.configure(breaker_failures=2).add_many([{}] * 3)
    one, two = queue.take_many(2)
    race(lambda: one.fail("down"), lambda: two.fail("down"))
    assert queue.take() is None


@either_first
@pytest.mark.parametrize("by", ["after", "after_batch"])
def test_an_add_meets_the_success_that_it_waits_for(queue, race, order, by):
    queue.add(batch="march")
    held = queue.take()
    need = {by: [held] if by == "after" else "march"}
    race(*[held.succeed, lambda: queue.add(name="report", **need)][::order])
    assert queue.take().name == "report"


@either_first
@pytest.mark.parametrize("by", ["after", "after_batch"])
def test_an_add_meets_the_automatic_retry_of_what_it_waits_for(queue, race, order, by):
    queue.configure(max_retries=1).add(batch="march")
    held = queue.take()
    need = {by: [held] if by == "after" else "march"}
    race(*[lambda: held.fail("timeout"), lambda: queue.add(name="report", **need)][::order])
    (retry,) = queue.take_many(2)
    retry.succeed()
    assert queue.take().name == "report"


@either_first
def test_an_add_meets_the_retry_by_hand_of_its_prerequisite(queue, race, order):
    queue.add()
    failed = queue.take().fail("timeout")
    race(*[failed.retry, lambda: queue.add(name="report", after=[failed])][::order])
    queue.take().succeed()
    assert queue.take().name == "report"


@either_first
@pytest.mark.parametrize("by", ["after", "after_batch"])
def test_an_add_meets_the_late_success_that_withdraws_a_retry(queue, race, clock, order, by):
    queue.configure(max_retries=1, retry_on="abandoned").add(batch="march")
    held = queue.take(lease=30)
    clock.advance(31)
    need = {by: queue.find(status="postponed") if by == "after" else "march"}
    race(*[held.succeed, lambda: queue.add(name="report", **need)][::order])
    assert queue.take().name == "report"


@either_first
def test_of_an_add_and_the_deletion_of_its_prerequisite_the_second_is_refused(queue, database_url, monkeypatch, order):
    item = queue.add()
    _, second = run_race(database_url, monkeypatch, *[item.delete, lambda: queue.add(after=[item])][::order])
    assert isinstance(second.exception(), worktray.ItemNotFound if order == 1 else worktray.WrongStatus)
    assert queue.count() == (0 if order == 1 else 2)


@either_first
def test_an_add_meets_the_deletion_of_the_queue_that_it_waits_for(tray, queue, database_url, monkeypatch, order):
    queue.add(batch="march")
    batch, reports = queue.batch("march"), tray.create_queue("reports")
    calls = [lambda: queue.delete(force=True), lambda: reports.add(after_batch=batch)]
    run_race(database_url, monkeypatch, *calls[::order])
    assert (len(tray.queues()), reports.count(status="postponed")) == ((1, 0) if order == 1 else (2, 1))


@either_first
def test_the_last_two_items_of_a_batch_end_at_once(queue, race, order):
    queue.add_many([{"batch": "march"}] * 2)
    report = queue.add(after_batch="march")
    race(*[item.succeed for item in queue.take_many(2)][::order])
    assert report.refresh().status == "new"


@either_first
@pytest.mark.parametrize("by", ["retry", "follow-on"])
def test_a_batch_grows_while_its_last_other_item_ends(queue, race, order, by):
    queue.configure(max_retries=1).add_many([{"batch": "march"}] * 2)
    report = queue.add(after_batch="march")
    one, two = queue.take_many(2)
    more = {queue.name: [{"batch": "march"}]}
    race(*[lambda: one.fail("timeout") if by == "retry" else one.succeed(then=more), two.succeed][::order])
    (last,) = queue.take_many(2)
    last.succeed()
    assert queue.take() == report


@either_first
def test_a_person_releases_an_item_as_its_prerequisite_succeeds(queue, race, order):
    dependant = queue.add(after=[queue.add()])
    held = queue.take()
    race(*[lambda: dependant.fail("not needed", force=True, note="by hand"), held.succeed][::order])
    assert dependant.refresh().status == "failed_application"


class TestRetentionAgainstANewDependant:
    @pytest.fixture
    def old(self, queue, clock):
        queue.configure(keep_for=60).add()
        item = queue.take().succeed()
        clock.advance(61)
        return item

    @pytest.fixture
    def reports(self, tray):
        return tray.create_queue("reports")

    def test_the_add_is_refused_if_retention_came_first(self, queue, old, reports, database_url, monkeypatch):
        _, add = run_race(database_url, monkeypatch, queue.count, lambda: reports.add(after=[old]))
        assert isinstance(add.exception(), worktray.ItemNotFound)

    def test_retention_passes_over_an_add_that_is_under_way(self, queue, old, reports, database_url, monkeypatch):
        with Race(database_url, monkeypatch) as race:
            add = race.hold(lambda: reports.add(after=[old]))
            assert queue.count() == 1
        assert add.result().inputs() == [old]

    def test_retention_looks_again_once_it_has_its_locks(self, queue, old, reports, monkeypatch):
        choose = retention._choose

        def choose_and_then_add(*arguments):
            chosen = choose(*arguments)
            with ThreadPoolExecutor() as threads:
                threads.submit(reports.add, after=[old]).result()
            return chosen

        monkeypatch.setattr(retention, "_choose", choose_and_then_add)
        assert queue.count() == 1
        assert reports.take().inputs() == [old]
