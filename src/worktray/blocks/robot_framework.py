"""The blocks as a Robot Framework library."""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID

from worktray.blocks.holds import Hold
from worktray.blocks.questions import RanOnce
from worktray.blocks.start import Start
from worktray.client import assets
from worktray.client.held_item import HeldItem
from worktray.model import hiding
from worktray.model.errors import BusinessError, NotDone

# Robot Framework gives a listener only the text of a failure.
_CUT_SHORT = re.compile(
    r"Execution terminated by signal|(Task|Test|Keyword) timeout .* exceeded|\b(Unavailable|Locked): "
)
_CUT_ASSIGNMENT = re.compile(r"([$@&]\{.+?\}\S* = ).*\.\.\.", re.DOTALL)
_LEVELS = {"WARN": "WARNING", "FAIL": "ERROR"}
_SAYS_NOT_DONE = {"NotDone": NotDone, "BusinessError": BusinessError}


class _Stopped(BaseException):
    """A timeout or a signal stopped a keyword. Robot Framework raises these like ordinary failures."""


class Keywords(Start):
    """Work queues and message queues, in the words of Sherpa RPA, ServiceNow RPA Hub and Proficy Workflow.

    | Library    worktray.blocks.Keywords    work.db

    A keyword returns its outputs as one object: ``${got.task_guid}``. Empty text leaves an optional argument at its
    default, unless it is an id or content.

    = Levels =

    With ``error_handling_level=Handle`` an error fails the keyword. With ``Ignore`` the outputs are empty, and the
    error is in ``error_text``. ``message_level=Release`` logs nothing, ``Debug`` a line a keyword, and ``Detailed``
    its inputs and outputs too. ``Default`` is the level that the library was imported with.

    = Items that are still held =

    A task that fails also fails the items that it took, with its message. Each suite has its own connection and
    workflow instance. An item that it still holds at its end is abandoned, and waits for a person.
    """

    ROBOT_LIBRARY_SCOPE = "SUITE"
    ROBOT_LIBRARY_LISTENER = "SELF"  # so that `start_test`, `log_message` and the like are called
    ROBOT_LISTENER_API_VERSION = 3

    _connects_at_once = False  # libdoc, editors and dry runs also instantiate the library
    _held_before_task: Sequence[Hold] = ()
    _last_failure = ""

    def get_keyword_names(self) -> list[str]:
        blocks = [name for name in dir(Start) if hasattr(getattr(Start, name), "is_block")]
        return [*blocks, "get_asset", "get_workflow_instance_id"]

    def get_workflow_instance_id(self) -> str:
        """The id to which others send their messages. This starts the workflow instance."""
        return self.workflow_instance_id

    def get_asset(self, name: str) -> Any:
        """An asset's present value, such as ``${login}[password]``. From then on, the log hides a secret one."""
        return assets.read(self.tray._link, name)

    def log_message(self, message: Any) -> None:
        """Hides secrets in Robot Framework's messages, and copies them to the log of the item that was taken last."""
        item = self._holds.latest()
        # Robot Framework cuts a long value when it logs the assignment, and a piece of a secret cannot be found.
        has_secrets = hiding.knows_any() or (item and item.secret is not None)
        if has_secrets and (cut := _CUT_ASSIGNMENT.fullmatch(message.message)):
            message.message = f"{cut[1]}..."
        message.message = hiding.hide_known(message.message)
        if item and message.level not in ("TRACE", "DEBUG"):
            held_log = item._link.log_of(item.claim, item.number, item.secret)
            held_log.add(time.time(), _LEVELS.get(message.level, message.level), message.message)

    def end_keyword(self, data: object, result: Any) -> None:
        if hiding.knows_any():  # a keyword that `Run Once` runs has values as its arguments, and not variables
            result.args = list(map(_hidden_argument, result.args))
        result.message = hiding.hide_known(result.message)

    def start_test(self, data: object, result: object) -> None:
        self._held_before_task = self._holds.all()

    def end_test(self, data: object, result: Any) -> None:
        """Fails only the items that this task took. One from an earlier task may be done, and must not be retried."""
        result.message = hiding.hide_known(result.message)
        if result.failed:
            self._last_failure = f" The task {result.name!r} failed: {result.message}"
            earlier = set(map(id, self._held_before_task))
            taken = [hold for hold in self._holds.all() if id(hold) not in earlier]
            self._holds.end_each(taken, lambda hold: _end_after_failure(hold, result.message))

    def close(self) -> None:
        self._close(f"Its suite ended without saying how the item ended.{self._last_failure}")

    def _read_time(self, value: object, is_moment: bool = False) -> object:
        """Accepts Robot Framework durations such as `1 hour`.

        With `is_moment`, `10:00:00` and `20270228` stay times.
        """
        if isinstance(value, str) and (not is_moment or value.strip()[-1:].isalpha()):
            with suppress(ImportError, ValueError, OverflowError):
                from robot.utils import timestr_to_secs

                return timedelta(seconds=timestr_to_secs(value, round_to=None))
        return value

    def _run_step(self, item_id: str | UUID, step: Callable[[HeldItem], Any]) -> RanOnce:
        try:
            return super()._run_step(item_id, step)
        except (_Stopped, NotDone, BusinessError) as error:
            raise error.__cause__ or error from None  # the keyword's own failure

    def _with_arguments(self, item: HeldItem, work: Any, arguments: tuple[Any, ...]) -> Any:
        return partial(_run_keyword, item, work, arguments)


def _run_keyword(item: HeldItem, name: str, arguments: tuple[Any, ...]) -> Any:
    """Turns the keyword's failure into the exception that tells `once` what became of the step."""
    from robot.errors import ExecutionFailed, ExecutionStatus
    from robot.libraries.BuiltIn import BuiltIn
    from robot.utils import escape

    try:
        # `run_keyword` would replace variables a second time, in text that may come from a payload.
        return BuiltIn().run_keyword(name, *map(escape, arguments))
    except ExecutionStatus as error:
        message = str(error)
        if not isinstance(error, ExecutionFailed) or _CUT_SHORT.search(message):
            raise _Stopped from error
        # A step inside this one has said so already. Its words must not count for this step too.
        if kind := _SAYS_NOT_DONE.get(message.partition(":")[0]):
            raise kind(message) from error
        raise


def _hidden_argument(argument: object) -> object:
    from robot.utils import unescape

    value = unescape(argument) if isinstance(argument, str) else str(argument)
    return argument if (hidden := hiding.hide_known(value)) == value else hidden


def _end_after_failure(hold: Hold, message: str) -> None:
    """Ends the item the way `with item:` does after an exception."""
    if hold.is_done or _CUT_SHORT.search(message):
        hold.abandon(message)
    else:
        hold.item.fail(message.removeprefix("BusinessError: "), business=message.startswith("BusinessError"))
