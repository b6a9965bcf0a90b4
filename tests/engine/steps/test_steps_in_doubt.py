"""A step whose function raised, its check, and steps that are only remembered."""

import asyncio
from contextlib import contextmanager, suppress

import pytest

import worktray
from tests.support.items import actions, attempts, raising
from tests.support.progress import interrupt, never, time_out, timed_out_in_a_step
from worktray import BusinessError, NotDone
from worktray.protocol.operations.insights import GetFailures
from worktray.protocol.operations.steps import BeginStep, FailStep, FinishStep
from worktray.protocol.operations.work import Take

on_sqlite = pytest.mark.on("sqlite")
RETRY_ALL = {"max_retries": 2, "retry_on": ["failed_application", "failed_business", "abandoned"]}


@pytest.fixture
def checking(queue, clock):
    """The held retry of an item whose payment timed out, and may be checked by now."""
    timed_out_in_a_step(queue, check=never).retry()
    clock.advance(601)
    return queue.take()


def test_a_click_that_times_out_books_once(queue):
    item, bookings = queue.configure(**RETRY_ALL).add(), []

    def click():
        bookings.append(1)
        time_out()

    assert queue.process(lambda item: item.once("book", click)).abandoned == 1
    assert (bookings, attempts(queue), item.refresh().open_steps) == ([1], [(1, "abandoned")], ["book"])
    assert item.error.startswith("It stopped inside the step 'book'. TimeoutError: The bank did not answer.")
    assert "in click" in item.error


@on_sqlite
@pytest.mark.parametrize("limit_is_inside", [True, False])
def test_an_async_click_that_times_out_books_once(queue, limit_is_inside):
    queue.configure(**RETRY_ALL, breaker_failures=1).add()
    bookings = []

    async def click(limit):
        bookings.append(1)
        limit.reschedule(0)
        await asyncio.Event().wait()

    async def click_in_time():
        async with asyncio.timeout(None) as limit:
            await click(limit)

    async def book(item):
        async with asyncio.timeout(None) as limit:
            await item.once("book", click_in_time if limit_is_inside else lambda: click(limit))

    assert queue.process(book).abandoned == 1
    assert (bookings, attempts(queue)) == ([1], [(1, "abandoned")])
    assert queue.refresh().breaker_open_until


@pytest.mark.parametrize(("error", "status"), [(NotDone, "failed_application"), (BusinessError, "failed_business")])
def test_a_function_may_say_that_it_did_nothing(queue, error, status):
    item = queue.add()
    queue.process(lambda item: item.once("pay", raising(error("no"))))
    assert (item.refresh().status, item.open_steps) == (status, [])


@on_sqlite
@pytest.mark.parametrize("error", [NotDone, BusinessError])
def test_a_step_inside_a_step_does_not_speak_for_it(queue, error):
    item = queue.configure(**RETRY_ALL).add()
    queue.process(lambda item: item.once("pay", lambda: item.once("mail", raising(error("no")))))
    assert (item.refresh().open_steps, item.retried_as) == (["pay"], None)


@pytest.mark.parametrize("step", ["once", "remember"])
def test_a_loop_under_one_name_fails_in_every_run(queue, step):
    item, paid = queue.configure(max_retries=1).add(), []

    def pay_all(item):
        return [getattr(item, step)("pay", lambda amount=amount: paid.append(amount)) for amount in (10, 20, 30)]

    assert queue.process(pay_all).failed_application == 2
    assert (paid, "has already got the result of the step 'pay'" in item.refresh().error) == ([10], True)


@on_sqlite
def test_a_claim_that_is_used_again_is_a_new_run(tray, queue):
    item = queue.add()
    for _ in range(2):
        tray._link.call(Take(queue="invoices", claim="the same claim each time"))
        held = tray.item(item.id, "the same claim each time")
        assert held.once("pay", lambda: 7) == 7
        held.release()


def test_a_check_finds_the_payment(checking):
    assert checking.once("pay", never, check=lambda: "R-77") == "R-77"
    assert (checking.succeed().status, checking.steps["pay"], checking.open_steps) == ("success", "R-77", [])
    assert "check found it done" in actions(checking)


def test_a_check_that_finds_nothing_lets_the_function_run(checking):
    assert checking.once("pay", lambda: "R-78", check=raising(NotDone())) == "R-78"


@on_sqlite
@pytest.mark.parametrize("check", [lambda: None, list, bool, int, str, time_out])
def test_a_check_that_does_not_know_leaves_the_step_open(checking, check):
    with pytest.raises((worktray.WrongStatus, TimeoutError)), checking:
        checking.once("pay", never, check=check)
    assert (checking.status, checking.steps_to_check) == ("failed_application", ["pay"])


@on_sqlite
def test_an_async_check_is_awaited(queue, clock):
    timed_out_in_a_step(queue, check=never).retry()
    clock.advance(601)

    async def pay(item):
        return await item.once("pay", never, check=lambda: asyncio.sleep(0, "R-77"))

    assert queue.process(pay).success == 1


@pytest.mark.parametrize(
    "retry",
    [
        lambda queue, item: item.retry(),
        lambda queue, item: queue.retry_all("failed_application"),
        lambda queue, item: item.release(force=True),
        lambda queue, item: item.retry().release(force=True),
        lambda queue, item: item.retry(not_before=None),
    ],
)
def test_whoever_retries_the_check_waits_for_a_lease(queue, clock, retry):
    item = timed_out_in_a_step(queue, check=never)
    assert (item.status, item.steps_to_check) == ("failed_application", ["pay"])
    retry(queue, item)
    clock.advance(500)
    assert queue.take() is None
    clock.advance(101)
    assert queue.take().once("pay", never, check=lambda: "R-77") == "R-77"


@on_sqlite
def test_with_no_lease_an_automatic_retry_waits_for_a_minute(queue, clock):
    queue.configure(max_retries=1).add()
    queue.process(lambda item: item.once("pay", time_out, check=never), lease=None)
    clock.advance(30)
    assert queue.take() is None
    clock.advance(31)
    assert queue.take().attempt == 2


@on_sqlite
def test_a_person_who_has_looked_need_not_wait(queue):
    timed_out_in_a_step(queue, check=never).retry(redo="pay")
    assert queue.take().once("pay", lambda: "R-78", check=never) == "R-78"


def test_a_robot_that_gets_the_item_early_is_told_to_wait_and_cannot_settle_the_step(tray, queue, clock):
    timed_out_in_a_step(queue, check=never).retry().update(not_before=None)
    held = queue.take(lease=None)
    step = {"id": held.id, "claim": held.claim, "name": "pay"}
    check_in = tray._link.call(BeginStep(**step, check=True)).check_in
    assert 500 < check_in <= 600
    for report in (FailStep, FinishStep):
        with pytest.raises(worktray.WrongStatus):
            tray._link.call(report(**step))
    clock.advance(check_in - 0.3)
    assert held.once("pay", never, check=lambda: tray._link.call(BeginStep(**step, check=True)).check_in == 0)


@on_sqlite
def test_the_run_that_opened_a_step_cannot_check_or_repeat_it_but_is_believed(queue, clock):
    queue.add()
    held = queue.take(lease=None)
    with suppress(TimeoutError):
        held.once("pay", time_out, check=never)
    clock.advance(120)
    for again in (lambda: held.once("pay", never, check=never), lambda: held.remember("pay", never)):
        with pytest.raises(worktray.WrongStatus, match="never finished"):
            again()
    assert held.once("tell the bank", lambda: 1) == 1
    assert held.succeed().status == "success"


@pytest.mark.parametrize("retry_on", [["failed_application"], ["abandoned"]])
def test_a_dead_robots_item_is_checked_only_if_the_queue_retries_it(queue, clock, retry_on):
    item = queue.configure(max_retries=1, retry_on=retry_on).add()
    with pytest.raises(KeyboardInterrupt):
        queue.take().once("pay", interrupt, check=never)
    assert (item.refresh().status, bool(item.retried_as)) == ("abandoned", retry_on == ["abandoned"])


@pytest.mark.parametrize("how", ["lease", "time limit", "force", "edit by force"])
def test_only_a_person_settles_a_step_whose_robot_may_still_be_working(tray, queue, clock, how):
    item = queue.configure(time_limit=1000).add()
    held = queue.take(lease=600 if how == "lease" else 2000)
    tray._link.call(BeginStep(id=held.id, claim=held.claim, name="pay", check=True))
    with pytest.raises(worktray.WrongStatus, match="never finished"):
        item.release(force=True)
    if how == "force":
        item.abandon("stop", force=True)
    elif how == "edit by force":
        item.update(priority="high", force=True)
    clock.advance(1001)
    assert queue.retry_all("abandoned") == (how == "lease")


CORRECTIONS = {
    "payload": lambda item: item.update(payload=210),
    "name": lambda item: item.update(name="INV-2"),
    "new file": lambda item: item.attach("invoice.pdf", content=b"1"),
}


@pytest.mark.parametrize("correct", CORRECTIONS.values(), ids=CORRECTIONS)
def test_a_correction_drops_remembered_steps_and_leaves_an_open_one_to_a_person(queue, correct):
    item = timed_out_in_a_step(queue, check=never, name="INV-1")
    assert item.update(priority="high", payload=120, name="INV-1").steps == {"read": 120}
    correct(item)
    assert (item.refresh().steps, item.open_steps, queue.retry_all("failed_application")) == ({}, ["pay"], 0)


@on_sqlite
@pytest.mark.parametrize("correction", [{"payload": 210}, {"name": "INV-2"}, {"redo": ["read"]}])
def test_a_retry_that_corrects_must_say_what_became_of_the_open_step(queue, correction):
    item = timed_out_in_a_step(queue, check=never)
    with pytest.raises(worktray.WrongStatus, match="never finished"):
        item.retry(**correction)
    assert item.retry(**correction, done={"pay": "R-77"}).steps == {"pay": "R-77"}


@on_sqlite
def test_a_retry_that_is_corrected_while_it_waits_is_not_checked(queue, clock):
    retry = timed_out_in_a_step(queue, check=never).retry().update(payload=210)
    clock.advance(601)
    queue.process(lambda item: item.once("pay", never, check=never))
    assert retry.refresh().status == "abandoned"


@on_sqlite
def test_a_remembered_step_is_never_open_and_outlasts_its_holders_changes(queue):
    queue.add(1)
    held = queue.take()
    with pytest.raises(TimeoutError):
        held.remember("read", time_out)
    assert held.remember("read", lambda: (1, 2)) == [1, 2]
    held.update(payload=2, name="INV-1").attach("a.pdf", content=b"1")
    held.fail("down").retry()
    assert queue.take().remember("read", never) == [1, 2]


@on_sqlite
def test_a_correction_may_also_name_the_remembered_step_in_redo(queue):
    item = timed_out_in_a_step(queue)
    assert item.retry(payload=210, redo=["read", "pay"]).steps == {}


@on_sqlite
@pytest.mark.parametrize("error", [BusinessError, NotDone])
def test_a_file_corrects_a_row_whose_steps_are_only_remembered_or_not_done(queue, tmp_path, error):
    def pay(item):
        amount = item.remember("read", lambda: item.payload["Amount"])
        return item.once("pay", raising(error("negative")) if amount.startswith("-") else lambda: amount)

    for amount in ("-5", "5"):
        (tmp_path / "march.csv").write_text(f"Reference,Amount\nINV-1,{amount}\n")
        queue.import_file(tmp_path / "march.csv", changed="update")
        queue.process(pay)
    assert [(item.status, item.result) for item in queue.find()] == [("success", "5")]


def test_no_other_step_begins_while_an_earlier_runs_is_open(checking):
    assert checking.remember("look", lambda: 1) == 1
    with pytest.raises(worktray.WrongStatus, match="an earlier run left the step 'pay' open"):
        checking.once("pay the invoice", never, check=never)


@on_sqlite
def test_two_open_steps_are_checked_one_after_the_other(queue, clock):
    queue.add()
    held = queue.take()
    for name in "ab":
        with suppress(TimeoutError):
            held.once(name, time_out, check=never)
    held.release()
    clock.advance(3600)
    with queue.take() as held:
        assert [held.once(name, lambda: 1, check=raising(NotDone())) for name in "ab"] == [1, 1]


@pytest.mark.parametrize("slots", [1, 2])
@pytest.mark.parametrize("handler", [lambda item: "paid", raising(BusinessError("no"))])
def test_a_run_that_passes_over_an_open_step_is_abandoned(queue, clock, handler, slots):
    timed_out_in_a_step(queue.configure(**RETRY_ALL), check=never)
    clock.advance(601)
    assert queue.process(handler, concurrency=slots).abandoned == 1
    assert attempts(queue) == [(1, "failed_application"), (2, "abandoned")]


def test_an_overruled_success_adds_no_follow_on_and_may_be_sent_again(queue, checking):
    for _ in range(2):
        assert checking.succeed(then={"invoices": [{}]}).status == "abandoned"
    assert (queue.count(), actions(checking).count("abandoned")) == (1, 1)


def test_one_open_step_among_many_successes_abandons_its_item_alone(queue, checking):
    queue.add()
    both = [checking, queue.take()]
    queue.succeed_many(both)
    assert [item.status for item in both] == [item.refresh().status for item in both] == ["abandoned", "success"]


def test_a_failure_with_an_open_step_counts_as_abandoned_until_it_is_settled(tray, queue):
    item = timed_out_in_a_step(queue, check=never, batch="march")
    report = tray.create_queue("reports").add(after_batch=(batch := queue.batch("march")))
    assert (item.status, batch.done, batch.counts["abandoned"]) == ("failed_application", False, 1)
    assert (report.refresh().blocked, item.wait(0)) == (True, None)
    assert tray._link.call(GetFailures(queue="invoices")).counts["abandoned"] == 1

    item.fail("It was not paid, and never will be.", force=True)
    assert (batch.done, report.refresh().blocked, item.wait(0).id) == (True, False, item.id)


@on_sqlite
def test_the_results_say_that_the_outcome_is_unknown(queue, tmp_path):
    (source := tmp_path / "march.csv").write_text("Reference,Amount\nINV-1,5\n")
    queue.import_file(source)
    queue.process(lambda item: item.once("pay", time_out, check=never))
    assert queue.export_results(source, tmp_path / "results.csv")["abandoned"] == 1
    assert "Outcome unknown" in (tmp_path / "results.csv").read_text()


@on_sqlite
def test_an_outage_stops_the_robot_and_gives_each_item_a_new_session(queue):
    queue.add_many([{}] * 5)
    logins = []

    @contextmanager
    def bank():
        logins.append(1)
        yield

    with pytest.raises(worktray.TooManyFailures):
        queue.process(lambda item, _: item.once("pay", time_out), session=bank, max_failures=3)
    assert (len(logins), queue.count(status="abandoned")) == (3, 3)


def test_an_outage_opens_the_breaker(queue):
    queue.configure(breaker_failures=2).add_many([{}] * 5)
    assert queue.process(lambda item: item.once("pay", time_out)).abandoned == 2
