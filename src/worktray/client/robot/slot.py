"""A slot: it logs in, and then takes, works on and ends one item at a time.

It is a coroutine, so that the same code serves plain and async handlers. With a plain one it never suspends, and needs
no event loop. Its `Host` decides where each step runs.
"""

from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from types import AsyncGeneratorType, GeneratorType, coroutine
from typing import Any

from msgspec import UNSET

from worktray.client.blocking import discard, is_awaitable, resolved
from worktray.client.held_item import HeldItem, put_back
from worktray.client.robot.loop import RobotLoop
from worktray.client.robot.turns import Turn
from worktray.model.enums import Status
from worktray.model.errors import Error, InvalidInput, Unavailable
from worktray.model.parsing.checked import parse_argument
from worktray.model.parsing.error_texts import error_text
from worktray.model.parsing.json_text import parse_json
from worktray.protocol.operations.work import Report
from worktray.support.log import log

_GENERATORS = (GeneratorType, AsyncGeneratorType)
_NEVER_RAN = "handler: it returned a generator, whose body never ran. Write it without 'yield'."
_NEVER_AWAITED = (
    "handler: it is a plain function, and returned something to await. Write it with 'async def', "
    "use functools.partial in place of a lambda, or give its decorator functools.wraps."
)


def runs_without_loop(slot: Coroutine[Any, Any, None]) -> bool:
    """Runs a single slot in this thread. Returns False if it reached something async before it finished."""
    try:
        slot.send(None)
    except StopIteration:
        return True
    return False


@coroutine
def _move_to_loop() -> Generator[None, None, None]:
    yield  # `run` then starts an event loop, which resumes the slot here


class Host:
    """Decides where each step of a slot runs. This one is for a lone slot with no event loop. See also `crew.Seat`."""

    has_loop = False

    def __init__(self, robot: RobotLoop) -> None:
        self._robot = robot

    async def call(self, function: Callable[[], Any]) -> Any:
        """Runs worktray's own code."""
        return function()

    async def call_user_code(self, function: Callable[[], Any], on_loop: bool, is_logout: bool = False) -> Any:
        """Runs a handler or a session's code, without awaiting what it returns."""
        return function()

    async def await_user_code(self, awaitable: Awaitable[Any]) -> Any:
        return await awaitable

    def as_given(self, item: HeldItem) -> Any:
        """The item in the form that the handler gets."""
        return item

    async def handle(self, item: Any, session_values: tuple[Any, ...]) -> Any:
        """Runs the handler, and returns its result."""
        return self._robot.handler(item, *session_values)

    def take_turn(self, turn: Turn, wait: float = 0) -> Awaitable[None] | None:
        """On an event loop, the turn is only done once its result has been awaited."""
        if error := self._robot.turns.run([turn], wait)[0]:
            raise error
        return None

    async def find_item(self, new_turn: Callable[[], AbstractContextManager[Turn]]) -> bool:
        def try_for(left: float) -> bool:
            with new_turn() as turn:
                self.take_turn(turn, min(left, self._robot.next_stop_check()))
            return turn.next is not None

        return self._robot.wait_for_work(try_for)

    def is_own_failure(self, error: BaseException) -> bool:
        """Whether this exception from the handler fails only the item, so that the robot goes on."""
        return isinstance(error, Exception)


class Slot:
    def __init__(self, robot: RobotLoop) -> None:
        self._robot = robot
        self.host = Host(robot)
        self._next: HeldItem | None = None
        """Taken, and not yet started."""
        self._session_values: tuple[Any, ...] = ()
        self._leave_session: Callable[[], Awaitable[Any]] | None = None

    async def run(self) -> None:
        """Never raises: an error goes to `robot.stop_with`."""
        robot = self._robot
        try:
            try:
                while (self._next or await self.host.find_item(self._turn)) and await self._is_ready_to_start():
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

    @contextmanager
    def _turn(self, wants_next: bool = True, ending: tuple[HeldItem, Report] | None = None) -> Iterator[Turn]:
        """Counts the next item against the robot's limit while it is being taken, and keeps it."""
        turn = Turn(wants_next, ending)
        self._robot.left -= wants_next
        try:
            yield turn
        finally:
            self._next = turn.next
            self._robot.left += wants_next and turn.next is None

    def _put_back(self) -> None:
        self._robot.turns.put_back_unanswered()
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
        manager = await self.host.call_user_code(session, on_loop)
        if is_awaitable(manager) and not hasattr(manager, "__aenter__"):
            manager = await self._await(manager)
        clean = (None, None, None)  # always exit without an error, so that a logout after a bare yield runs
        if hasattr(manager, "__aenter__") and (on_loop or not hasattr(manager, "__enter__")):
            await self._require_loop()
            self._session_values = (await self.host.await_user_code(manager.__aenter__()),)
            self._leave_session = partial(manager.__aexit__, *clean)
        elif hasattr(manager, "__enter__"):
            self._session_values = (await self.host.call_user_code(manager.__enter__, on_loop),)
            self._leave_session = partial(self.host.call_user_code, partial(manager.__exit__, *clean), on_loop, True)
        else:
            raise InvalidInput(f"session: it must return a context manager, not a {type(manager).__name__}.")

    async def _log_out(self) -> None:
        leave, self._leave_session = self._leave_session, None
        if leave:
            await leave()

    async def _work(self) -> None:
        assert self._next is not None
        robot, item, cause = self._robot, self._next, None
        given = self.host.as_given(item)
        try:
            await self._handle_and_end(item, given)
        except BaseException as error:
            is_cut_off = isinstance(error, Unavailable) and item.status == Status.IN_PROGRESS
            if self._next is item or is_cut_off or not self.host.is_own_failure(error):
                raise
            cause = error
        has_failed = robot.note_ending(item, cause)
        if robot.on_item and is_awaitable(told := robot.on_item(given)):
            await self._await(told)
        if has_failed:
            try:
                await self._log_out()
            except Exception:  # likely, since the target system has just failed, and harmless
                log().exception("Could not leave the session after a failure.")

    async def _handle_and_end(self, item: HeldItem, given: Any) -> None:
        """Ends the item as `with item:` does. One whose work never began becomes `_next` again, to be put back."""
        try:
            self._next = None
            result = await self.host.handle(given, self._session_values)
            if isinstance(result, _GENERATORS) or is_awaitable(result):
                await self.host.call(partial(self._refuse_unfinished, item, result))
            if item.is_held:
                # With an open step the item may be abandoned instead, and then the slot logs out.
                wants_next = self._robot.may_take() and not item.open_steps
                with self._turn(wants_next, (item, _success(item, result))) as turn:
                    if pending := self.host.take_turn(turn):
                        await pending
        except BaseException as error:
            end = partial(item._exit, error, partial(self._fail, item))
            if self._next is item or not await self.host.call(end):
                raise

    def _fail(self, item: HeldItem, error: object, business: bool = False) -> None:
        """Takes no next item if a logout or the robot's stop would follow, because the item would wait for that."""
        robot = self._robot
        is_harmless = business and not item.open_steps
        wants_next = (is_harmless or not (self._leave_session or robot.stops_at_next_failure())) and robot.may_take()
        report = Report(id=str(item.number), claim=item.claim, error=error_text(error), business=business)
        with self._turn(wants_next, (item, report)) as turn:
            resolved(self.host.take_turn(turn))

    def _refuse_unfinished(self, item: HeldItem, result: Any) -> None:
        """Stops the robot, because the handler returned its work undone. If its body ran, it must not run again."""
        if is_awaitable(result):
            discard(result)
            if item.is_held:
                item.abandon("The handler returned something to await, which never ran.", retry=False)
        elif not item.is_held:
            return
        elif result.__name__ == "<genexpr>":
            item.abandon("The handler returned a generator expression, which never ran. Return a list.", retry=False)
        self._next = item
        raise InvalidInput(_NEVER_AWAITED if is_awaitable(result) else _NEVER_RAN)

    async def _await(self, awaitable: Awaitable[Any]) -> Any:
        await self._require_loop()
        return await self.host.await_user_code(awaitable)

    async def _require_loop(self) -> None:
        """Moves a lone slot onto an event loop, for a session or an `on_item` that is async."""
        if not self.host.has_loop:
            await _move_to_loop()


def _success(item: HeldItem, result: Any) -> Report:
    try:
        text = UNSET if result is None else parse_argument("result", parse_json, result)
    except Exception as error:
        item._store_error = error  # the work is done, so this must never be recorded as a failure
        raise
    return Report(id=str(item.number), claim=item.claim, result=text)
