"""A slot: it logs in, and then takes, works on and ends one item at a time.

It is a coroutine, so that the same code serves plain and async handlers. With a plain one it never suspends, and needs
no event loop. Its host (`Alone` or `crew.Seat`) decides where each step runs.
"""

from collections.abc import Awaitable, Callable, Coroutine, Generator
from contextlib import suppress
from functools import partial
from types import AsyncGeneratorType, GeneratorType, coroutine
from typing import TYPE_CHECKING, Any

from msgspec import UNSET, structs

from worktray.client.blocking import discard, is_awaitable
from worktray.client.held_item import HeldItem, fail_and_take, put_back, succeed_and_take
from worktray.client.robot.loop import Counts, RobotLoop
from worktray.model.enums import Status
from worktray.model.errors import Error, InvalidInput, Unavailable
from worktray.model.ids import new_claim
from worktray.protocol.operations.work import Take
from worktray.support.log import log

if TYPE_CHECKING:
    from worktray.client.robot.crew import Seat

_GENERATORS = (GeneratorType, AsyncGeneratorType)
_NEVER_RAN = "handler: it returned a generator, whose body never ran. Write it without 'yield'."


def run(robot: RobotLoop) -> Counts:
    slots = [Slot(robot) for _ in range(robot.limits.concurrency)]
    first = slots[0].run()
    if len(slots) > 1 or robot.is_async or robot.link.on_loop() or _needs_loop(first):
        from worktray.client.robot.crew import run_on_loop

        run_on_loop(robot, slots, first)
    if robot.error:
        raise robot.error
    return robot.counts


def _needs_loop(slot: Coroutine[Any, Any, None]) -> bool:
    """Runs a single slot in this thread. Returns True if it reached something async before it finished."""
    try:
        slot.send(None)
    except StopIteration:
        return False
    return True


@coroutine
def _move_to_loop() -> Generator[None, None, None]:
    yield  # `run` then starts an event loop, which resumes the slot here


class Alone:
    """The host of a lone slot that has no event loop. `crew.Seat` is the other one."""

    def __init__(self, robot: RobotLoop) -> None:
        self._robot = robot

    async def call(self, function: Callable[[], Any]) -> Any:
        """Runs worktray's own code."""
        return function()

    async def call_users(self, function: Callable[[], Any], on_loop: bool, is_logout: bool = False) -> Any:
        """Runs a handler or a session's code, without awaiting what it returns."""
        return function()

    async def find_item(self, take: Callable[[float], bool]) -> bool:
        return self._robot.wait_for_work(lambda left: take(min(left, self._robot.next_stop_check())))

    def is_own_failure(self, error: BaseException) -> bool:
        """Whether this exception from the handler fails only the item, so that the robot goes on."""
        return isinstance(error, Exception)


class Slot:
    _item: HeldItem
    """The latest item that was started, in its plain form."""

    def __init__(self, robot: RobotLoop) -> None:
        self._robot = robot
        self.host: Alone | Seat = Alone(robot)
        self._next: HeldItem | None = None
        """Taken, and not yet started."""
        self._unanswered: Take | None = None
        """The latest take, until its answer has come."""
        self._session_values: tuple[Any, ...] = ()
        self._leave_session: Callable[[], Awaitable[Any]] | None = None

    async def run(self) -> None:
        """Never raises: an error goes to `robot.stop_with`."""
        robot = self._robot
        try:
            try:
                while (self._next or await self.host.find_item(self._take)) and await self._is_ready_to_start():
                    await self._work()
                await self.host.call(self._put_back)
            except BaseException as error:
                robot.stop_with(error)
                if not isinstance(error, Unavailable):
                    with suppress(Error):
                        await self.host.call(self._put_back)
            finally:
                if self._next is not None:
                    robot.link.leases.let_go(self._next.claim)
                await self._log_out()
        except BaseException as error:
            robot.stop_with(error)

    def _take(self, wait: float, ending: Callable[[Take], HeldItem | None] | None = None) -> bool:
        """Takes the next item. With `ending`, the same commit also ends the previous one."""
        robot = self._robot
        # A take that got no answer may have got an item, which the same claim gets again.
        claim = self._unanswered.claim if self._unanswered else new_claim()
        take = self._unanswered = structs.replace(robot.take, claim=claim, wait=wait)
        robot.left -= 1
        try:
            if ending:
                self._next = ending(take)
            elif data := robot.link.try_once(take):
                self._next = HeldItem(robot.link, data)
        finally:
            if self._next is None:
                robot.left += 1
        self._unanswered = None
        return self._next is not None

    def _put_back(self) -> None:
        link = self._robot.link
        if self._next is None and self._unanswered is not None:
            # Ctrl-C may have come between a take's commit and its answer. Repeat the take, matching no new item.
            data = link.call(structs.replace(self._unanswered, id=[], wait=0))
            self._next = HeldItem(link, data) if data else None
        if self._next is not None and self._next.is_held:
            put_back(self._next, self._robot.take.parked)

    async def _is_ready_to_start(self) -> bool:
        robot = self._robot
        if robot.on_take and self._next:
            robot.on_take(self._next)
        if robot.session and not self._leave_session and not robot.must_stop():
            await self._log_in(robot.session)  # only now, so that an empty queue costs no login
        return not robot.must_stop()

    async def _log_in(self, session: Callable[[], Any]) -> None:
        on_loop = self._robot.is_async  # a plain session runs in the same thread as the handler
        manager = await self.host.call_users(session, on_loop)
        if is_awaitable(manager) and not hasattr(manager, "__aenter__"):
            manager = await self._await(manager)
        clean = (None, None, None)  # always exit without an error, so that a logout after a bare yield runs
        if hasattr(manager, "__aenter__") and (on_loop or not hasattr(manager, "__enter__")):
            seat = await self._seat()
            self._session_values = (await seat.await_users(manager.__aenter__()),)
            self._leave_session = partial(manager.__aexit__, *clean)
        elif hasattr(manager, "__enter__"):
            self._session_values = (await self.host.call_users(manager.__enter__, on_loop),)
            self._leave_session = partial(self.host.call_users, partial(manager.__exit__, *clean), on_loop, True)
        else:
            raise InvalidInput(f"session: it must return a context manager, not a {type(manager).__name__}.")

    async def _log_out(self) -> None:
        leave, self._leave_session = self._leave_session, None
        if leave:
            await leave()

    async def _work(self) -> None:
        assert self._next is not None
        robot, cause = self._robot, None
        given = self._item = self._next
        try:
            await self._handle_and_end(given)
        except BaseException as error:
            is_cut_off = isinstance(error, Unavailable) and self._item.status == Status.IN_PROGRESS
            if self._next is self._item or is_cut_off or not self.host.is_own_failure(error):
                raise
            cause = error
        has_failed = robot.note_ending(self._item, cause)
        if robot.on_item and is_awaitable(told := robot.on_item(given)):
            await self._await(told)
        if has_failed:
            try:
                await self._log_out()
            except Exception:  # likely, since the target system has just failed, and harmless
                log().exception("Could not leave the session after a failure.")

    async def _handle_and_end(self, given: HeldItem) -> None:
        """Ends the item as `with item:` does. One whose work never began becomes `_next` again, to be put back."""
        robot = self._robot
        try:
            self._next = None
            result = await self.host.call_users(partial(robot.handler, given, *self._session_values), robot.is_async)
            if is_awaitable(result):
                seat = await self._seat(unstarted=result)
                robot.is_async, self._item = True, seat.make_awaited(given)
                result = await seat.await_handler(result, given)
            if self._item.is_held:
                await self.host.call(partial(self._end, self._item, result))
        except BaseException as error:
            end = partial(self._item._exit, error, self._fail)
            if self._next is self._item or not await self.host.call(end):
                raise

    def _end(self, item: HeldItem, result: Any) -> None:
        if isinstance(result, _GENERATORS):
            self._refuse_generator(item, result)
        result = UNSET if result is None else result
        if self._robot.may_take() and not item.open_steps:  # an open step may make it abandoned instead
            self._take(0, partial(succeed_and_take, item, result))
        else:
            item.succeed(result)

    def _fail(self, error: object, business: bool = False) -> None:
        """Takes no next item if a logout or the robot's stop would follow, because the item would wait for that."""
        robot = self._robot
        is_harmless = business and not self._item.open_steps
        if (is_harmless or not (self._leave_session or robot.stops_at_next_failure())) and robot.may_take():
            self._take(0, partial(fail_and_take, self._item, error, business))
        else:
            self._item.fail(error, business=business)

    def _refuse_generator(self, item: HeldItem, result: Any) -> None:
        if result.__name__ == "<genexpr>":  # the handler's own body ran, so the item must not be handed out again
            item.abandon("The handler returned a generator expression, which never ran. Return a list.", retry=False)
        self._next = item
        raise InvalidInput(_NEVER_RAN)

    async def _await(self, awaitable: Awaitable[Any]) -> Any:
        return await (await self._seat()).await_users(awaitable)

    async def _seat(self, unstarted: Awaitable[Any] | None = None) -> "Seat":
        """Returns the slot's host on an event loop, and first moves a lone slot onto one."""
        if isinstance(self.host, Alone):
            try:
                await _move_to_loop()
            except BaseException:
                if unstarted:
                    self._next = self._item
                    discard(unstarted)
                raise
        assert not isinstance(self.host, Alone)
        return self.host
