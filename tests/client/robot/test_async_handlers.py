"""Async handlers and sessions in `process`."""

import asyncio
import functools
from contextlib import asynccontextmanager, contextmanager

import pytest

from tests.support.items import add_named, attempts
from worktray import BusinessError, Counts, InvalidInput, aio


def decorated(function):
    @functools.wraps(function)
    def call(*arguments):
        return function(*arguments)

    return call


def in_an_object(function):
    class Handler:
        async def __call__(self, *arguments):
            return function(*arguments)  # which is a coroutine, and must run too

    return Handler()


FORMS = pytest.mark.parametrize("form", [functools.partial, decorated, in_an_object])


@FORMS
@pytest.mark.parametrize("concurrency", [1, 3])
@pytest.mark.on("sqlite")
def test_it_gets_an_awaited_item_and_one_loop(queue, form, concurrency):
    add_named(queue, "ABCDE")
    loops = set()

    async def check(item):
        loops.add(asyncio.get_running_loop())
        await item.update(stage="checked")
        return [type(item) is aio.HeldItem, (await item.tray.queue(item.queue)).name]

    assert queue.process(form(check), concurrency=concurrency) == Counts(success=5)
    assert [(item.stage, item.result) for item in queue.scan()] == [("checked", [True, "invoices"])] * 5
    assert len(loops) == 1


def test_each_item_ends_as_it_would_with_a_plain_handler(queue):
    add_named(queue, ["paid", "crashed", "refused", "parked", "asked"])

    async def handle(item):
        await asyncio.sleep(0)
        if item.name == "parked":
            await item.postpone()
        if item.name == "asked":
            return await item.ask("reply")
        if error := {"crashed": TimeoutError, "refused": BusinessError}.get(item.name):
            raise error
        return None

    assert queue.process(handle) == Counts(success=1, failed_application=1, failed_business=1, postponed=2)


@pytest.mark.on("sqlite")
@pytest.mark.parametrize("then", ["returns", "returns the call", "raises"])
def test_a_call_that_was_never_awaited_abandons_the_item_for_good(queue, then):
    queue.configure(max_retries=1, retry_on=["failed_application", "abandoned"]).add()

    async def forget(item):
        call = item.update(stage="paid")
        if then == "raises":
            raise TimeoutError
        return call if then == "returns the call" else None

    assert queue.process(forget) == Counts(abandoned=1)
    (item,) = queue.scan(all_attempts=True)
    assert "item.update() was never awaited" in item.error


@pytest.mark.on("sqlite")
def test_a_handler_that_is_cancelled_abandons_its_item_and_the_robot_goes_on(queue):
    add_named(queue, "AB")

    async def handle(item):
        if item.name == "A":
            asyncio.current_task().cancel()
        await asyncio.sleep(0)

    assert queue.process(handle) == Counts(abandoned=1, success=1)


@pytest.mark.on("sqlite")
@pytest.mark.parametrize("is_async", [True, False])
def test_an_async_session_is_entered_and_left_in_one_task_and_renewed_after_a_failure(queue, is_async):
    add_named(queue, ["A", "crash", "B"])
    log = []

    @asynccontextmanager
    async def login():
        task = asyncio.current_task()
        log.append("in")
        yield log
        log.append("out" if asyncio.current_task() is task else "elsewhere")

    def enter(item, log):
        log.append(item.name)
        assert item.name != "crash"

    async def enter_awaited(item, log):
        enter(item, log)

    queue.process(enter_awaited if is_async else enter, session=login)
    assert log == ["in", "A", "crash", "out", "in", "B", "out"]


@FORMS
@pytest.mark.on("sqlite")
def test_a_plain_session_serves_an_async_handler(queue, form):
    add_named(queue, "AB")
    log = []

    @contextmanager
    def login():
        yield log
        log.append("out")

    async def enter(item, log):
        log.append(item.name)

    queue.process(form(enter), session=login)
    assert log == ["A", "B", "out"]


@pytest.mark.on("sqlite")
def test_a_plain_function_that_returns_a_coroutine_stops_the_robot_and_its_item_is_not_retried(queue):
    queue.configure(max_retries=3, retry_on="abandoned").add_many([{}] * 2)

    async def check(item):
        pass

    with pytest.raises(InvalidInput, match="async def"):
        queue.process(lambda item: check(item))
    assert attempts(queue) == [(1, "abandoned"), (1, "new")]


@FORMS
@pytest.mark.on("sqlite")
@pytest.mark.plain_only
def test_inside_a_running_loop_it_points_to_aio_and_keeps_no_item(queue, form):
    queue.add()

    async def check(item):
        pass

    async def main():
        queue.process(form(check))

    with pytest.raises(InvalidInput, match=r"worktray\.aio"):
        asyncio.run(main())
    assert attempts(queue) == [(1, "new")]
