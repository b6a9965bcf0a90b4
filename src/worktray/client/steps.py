"""Runs a step at most once for an item, even if the robot crashes."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from worktray.client.blocking import resolved
from worktray.model.enums import Status
from worktray.model.errors import Error, InvalidInput, Unavailable, WrongStatus
from worktray.protocol.operations.steps import BeginStep, FailStep, FinishStep

if TYPE_CHECKING:
    from worktray.client.held_item import HeldItem


def run_once(item: "HeldItem", name: str, function: Callable[[], Any]) -> Any:
    begin = BeginStep.parse({"id": item.id, "claim": item._claim(to_end=False), "name": name})
    if not callable(function):
        raise InvalidInput("function: give the function itself, such as lambda: pay(invoice), and not its result.")
    if begin.name in item.steps and item.secret is None:  # `steps` shows a secret redacted
        return deepcopy(item.steps[begin.name])
    try:
        step = item._call(begin)
    except WrongStatus as error:
        _abandon(item, str(error))
        raise
    if not step.done:
        result = _run(item, begin, function)
        if item._has_ended:  # the function ended the item itself
            return result
        step = _store(item, begin, result)
    item.steps[begin.name] = step.result
    return deepcopy(step.result)


def _run(item: "HeldItem", begin: BeginStep, function: Callable[[], Any]) -> Any:
    try:
        return resolved(function())
    except Exception as error:
        # An error from losing the hold or the connection does not show that the work was not done.
        if error is not item._lost_hold_error and item.is_held:
            with suppress(Error):  # the step then stays open, which is safe
                item._call(FailStep(id=begin.id, claim=begin.claim, name=begin.name))
        raise
    except BaseException as error:
        _abandon(item, f"The robot was stopped by {type(error).__name__}.")
        raise


def _store(item: "HeldItem", begin: BeginStep, result: Any) -> Any:
    try:
        return item._call(
            FinishStep.parse({"id": begin.id, "claim": begin.claim, "name": begin.name, "result": result})
        )
    except Exception as error:
        if not isinstance(error, Unavailable):
            _abandon(item, f"The function returned, but its result could not be stored. {error}")
        raise


def _abandon(item: "HeldItem", reason: str) -> None:
    """Abandons the item, or leaves that to the lease if the call fails.

    The engine adds the step's name to the reason.
    """
    if item.is_held:
        with suppress(Error):
            item.abandon(reason, retry=False)


def has_ended_elsewhere(item: "HeldItem") -> bool:
    """Whether another process with the claim has ended the hold, by asking or abandoning. If so, marks it ended."""
    taken_at = item.started_at
    with suppress(Error):  # the ending that follows meets the same error
        if item.refresh().started_at == taken_at and item.status != Status.ABANDONED:
            return False
        since = [each for each in item.history() if each.attempt == item.attempt and taken_at and each.at >= taken_at]
        if any(each.action in ("asked", Status.ABANDONED) and each.who and not each.forced for each in since):
            item._note_ending()
    return not item.is_held
