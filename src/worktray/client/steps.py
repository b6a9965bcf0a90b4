"""Runs a step at most once for an item, even if the robot crashes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from inspect import iscoroutinefunction
from typing import TYPE_CHECKING, Any

from worktray.client.blocking import NEEDS_ASYNC_ITEM, current, new_event, resolved
from worktray.model.enums import Status
from worktray.model.errors import BusinessError, Error, InvalidInput, NotDone, Unavailable, WrongStatus, shown
from worktray.model.progress import Step
from worktray.protocol.operations.items import Update
from worktray.protocol.operations.steps import BeginStep, FailStep, FinishStep

if TYPE_CHECKING:
    from worktray.client.held_item import HeldItem

_LONGEST_PAUSE = 5


@contextmanager
def counted_if_not_done(item: "HeldItem") -> Iterator[None]:
    """Wraps each step, so that an outer step can tell an inner step's error from its own."""
    try:
        yield
    except (NotDone, BusinessError):
        item._steps_not_done += 1
        raise


def run_once(item: "HeldItem", name: str, function: Callable[[], Any], check: Callable[[], Any] | None) -> Any:
    begin = _beginning(item, name, function, check=check is not None)
    if check is not None and not callable(check):
        raise InvalidInput("check: give the function itself, such as lambda: find(invoice), and not its result.")
    step = _begin(item, begin)
    while check and step.check_in is not None:
        if step.check_in:  # a retry is postponed until then, so a person must have brought the item forward
            new_event().wait(min(step.check_in, _LONGEST_PAUSE))
        elif found := _check(item, begin, check):
            return _store(item, begin, found)
        step = _begin(item, begin)
    if step.done:
        return _keep(item, begin.name, step.result)
    item.open_steps.append(begin.name)
    result = _run(item, begin, function)
    return result if item._has_ended else _store(item, begin, result)  # the function may have ended the item itself


def remember(item: "HeldItem", name: str, function: Callable[[], Any]) -> Any:
    begin = _beginning(item, name, function, remember=True)
    if begin.name in (*item.steps, *item.open_steps) and (step := item._call(begin)).done:
        return _keep(item, begin.name, step.result)
    result = resolved(function())
    return result if item._has_ended else _finish(item, begin, result)


def _beginning(item: "HeldItem", name: str, function: object, **options: bool) -> BeginStep:
    begin = BeginStep.parse({"id": item.id, "claim": item._claim(to_end=False), "name": name, **options})
    if not callable(function):
        raise InvalidInput("function: give the function itself, such as lambda: pay(invoice), and not its result.")
    if current.bridge is None and iscoroutinefunction(function):
        raise InvalidInput(NEEDS_ASYNC_ITEM)
    return begin


def _begin(item: "HeldItem", begin: BeginStep) -> Step:
    """Confirms the hold after a slow answer: the lease may have lapsed, and another robot may have done the step."""
    asked_at = time.monotonic()
    step = item._call(begin)
    while item.lease and time.monotonic() - asked_at > item.lease / 2:
        asked_at = time.monotonic()
        item._call(Update(id=begin.id, claim=begin.claim))  # changes nothing, and raises if the item is lost
    return step


def _check(item: "HeldItem", begin: BeginStep, check: Callable[[], Any]) -> Any:
    """What the check found, or None once the step is recorded as not done."""
    before = item._steps_not_done
    try:
        found = resolved(check())
    except NotDone:
        if item._steps_not_done != before:  # it comes from a step inside the check
            raise
        _mark_not_done(item, begin)
        return None
    if not found:  # as from a search that forgot to raise: taking it for either answer could lose or repeat the work
        raise WrongStatus(
            f"The check of the step {begin.name!r} returned {shown(found)}, so the step stays open. "
            "A check must return the step's result, or raise NotDone."
        )
    return found


def _run(item: "HeldItem", begin: BeginStep, function: Callable[[], Any]) -> Any:
    """Any other exception leaves the step open. The engine sees that when the item ends."""
    before = item._steps_not_done
    try:
        return resolved(function())
    except (NotDone, BusinessError):
        # An error from an inner step does not show that this function did nothing before it.
        if item.is_held and item._steps_not_done == before:
            with suppress(Error):  # the step then stays open, which is safe
                _mark_not_done(item, begin)
        raise
    except BaseException as error:
        if not isinstance(error, Exception):
            _abandon(item, f"The robot was stopped by {type(error).__name__}.", retry=True)
        raise


def _mark_not_done(item: "HeldItem", begin: BeginStep) -> None:
    item._call(FailStep(id=begin.id, claim=begin.claim, name=begin.name))
    _close(item, begin.name)


def _store(item: "HeldItem", begin: BeginStep, result: Any) -> Any:
    try:
        return _finish(item, begin, result)
    except Exception as error:
        if not isinstance(error, Unavailable):
            _abandon(item, f"The work was done, but its result could not be stored. {error}", retry=False)
        raise


def _finish(item: "HeldItem", begin: BeginStep, result: Any) -> Any:
    finish = FinishStep.parse(begin.given(("id", "claim", "name", "remember")) | {"result": result})
    stored = item._call(finish).result
    if begin.remember:
        item.remembered_steps.append(begin.name)
    return _keep(item, begin.name, stored)


def _keep(item: "HeldItem", name: str, result: Any) -> Any:
    _close(item, name)
    item.steps[name] = result
    return deepcopy(result)


def _close(item: "HeldItem", name: str) -> None:
    for names in (item.open_steps, item.steps_to_check):
        if name in names:
            names.remove(name)


def _abandon(item: "HeldItem", reason: str, retry: bool) -> None:
    """Abandons the item, or leaves that to the lease if the call fails.

    The engine adds the step's name to the reason, and retries only if the step has a check.
    """
    if item.is_held:
        with suppress(Error):
            item.abandon(reason, retry=retry)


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
