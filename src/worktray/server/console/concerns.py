"""The problems that the console shows as needing a person. Each function in `_KINDS` checks a queue for one."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from worktray.model.alerts import AlertKind
from worktray.model.enums import Status
from worktray.model.notifications import Subscription
from worktray.protocol.operations.alerts import ListAlerts
from worktray.protocol.operations.queues import ListRobots
from worktray.protocol.operations.subscriptions import ListSubscriptions
from worktray.server.console import sequences
from worktray.server.console.formats import counted, cut, number
from worktray.server.console.page_request import PageRequest
from worktray.server.console.queue_summary import QueueSummary
from worktray.server.console.rendering import machine_link, queue_link

_BRIEF_OUTAGE = timedelta(minutes=2)


class Concern(NamedTuple):
    kind: str
    """A CSS class, which gives it its colour in theme.css."""
    icon: str
    title: str
    text: str
    action: str
    address: str
    place: str = ""
    """The name of the subscription, or of the queue, which `of_queues` fills in."""


def _abandoned(request: PageRequest, summary: QueueSummary) -> Concern | None:
    if not summary.abandoned:
        return None
    title = f"{counted(summary.abandoned, up_to=summary.failures_up_to)} abandoned"
    text = "The robot stopped midway, so nobody knows whether the work was done."
    return Concern("abandoned", "unknown", title, text, "Review", queue_link(summary.queue))


def _stuck_sequences(request: PageRequest, summary: QueueSummary) -> Concern | None:
    if not (stuck := summary.stuck):
        return None
    longest, total = stuck[0], sum(each.waiting for each in stuck)
    is_more = len(stuck) >= sequences.MOST_LISTED or longest.waiting >= sequences.MOST_COUNTED
    title = f"{counted(total, up_to=total if is_more else None)} held up"
    title += f" in {counted(len(stuck), 'sequence', sequences.MOST_LISTED)}"
    head = cut(longest.item_name or f"item {longest.item_number}", 60)
    text = f"“{cut(longest.sequence, 60)}” waits for {head}, which {longest.state_in_words}."
    heads = ",".join(str(each.item_number) for each in stuck[: sequences.MOST_LISTED])
    return Concern("late sequences", "clock", title, text, "View", queue_link(summary.queue, "items", id=heads))


def _alerts(
    kind: AlertKind, title: Callable[[int], str], request: PageRequest, summary: QueueSummary
) -> Concern | None:
    if not (alerts := [alert for alert in summary.alerts if alert.kind == kind]):
        return None
    text = cut(f"{alerts[0].subject}: {' '.join(alerts[0].text.split())}", 200)
    return Concern(
        f"failed {kind}", "warning", title(len(alerts)), text, "See why", queue_link(summary.queue, "alerts")
    )


def _breaker(request: PageRequest, summary: QueueSummary) -> Concern | None:
    if not (until := summary.queue.breaker_open_until):
        return None
    when = request.clock.words(until)
    text = f"Too many items failed in a row, so the queue has stopped. One item tests it from {when}."
    return Concern("breaker", "bolt", "The breaker is open", text, "Look", queue_link(summary.queue))


def _failed(request: PageRequest, summary: QueueSummary) -> Concern | None:
    if not summary.failed:
        return None
    title = f"{counted(summary.failed, up_to=summary.failures_up_to)} failed"
    cause = next(cause for cause in summary.failures.causes if cause.status != Status.ABANDONED)
    which = "The cause" if cause.count == summary.failed else "The commonest cause"
    text = f"{which}: {cut(cause.text, 140) or 'no reason was given'}"
    return Concern("failed", "failed", title, text, "See why", queue_link(summary.queue))


def _at_risk(request: PageRequest, summary: QueueSummary) -> Concern | None:
    if not summary.at_risk:
        return None
    title = f"{counted(summary.at_risk, 'deadline', request.count_up_to)} at risk"
    passed = f"{number(summary.stats.overdue, request.count_up_to)} passed already. " if summary.stats.overdue else ""
    address = queue_link(summary.queue, "items", at_risk="true", order="queue")
    return Concern("late", "clock", title, passed + summary.forecast.summary, "View", address)


def _asking(request: PageRequest, summary: QueueSummary) -> Concern | None:
    if not (approvals := [each for each in summary.awaited if each.of]):
        return None
    title = f"{counted(sum(each.count for each in approvals), up_to=request.count_up_to)} waiting for approval"
    waits = (f"{each.of} since {request.clock.words(each.since)}" for each in approvals)
    return Concern("asking", "mail", title, cut(f"Asked of {', '.join(waits)}.", 200), "View", "approvals")


def _nobody_to_ask(request: PageRequest, summary: QueueSummary) -> Concern | None:
    if not (groups := [each.of for each in summary.awaited if each.of and not each.has_approver]):
        return None
    title = cut(f"Nobody can approve for {', '.join(groups)}", 120)
    text = "No token or grant has this group here. An admin can add one, unless the robot has misspelt it."
    return Concern("failed no-approver", "warning", title, text, "View", "approvals")


def _parked(request: PageRequest, summary: QueueSummary) -> Concern | None:
    if not summary.parked:
        return None
    title = f"{counted(summary.parked, up_to=request.count_up_to)} parked"
    address = queue_link(summary.queue, "items", status="postponed", postponed="parked")
    return Concern("parked", "pause", title, "No robot takes a parked item until it is released.", "View", address)


def _paused(request: PageRequest, summary: QueueSummary) -> Concern | None:
    waiting = summary.stats.counts[Status.NEW]
    if not (summary.queue.paused and waiting):
        return None
    title = f"{counted(waiting, up_to=request.count_up_to)} held back"
    text = "The queue is paused, so robots get nothing."
    return Concern("paused", "pause", title, text, "Look", queue_link(summary.queue))


# The most serious first.
_KINDS: list[Callable[[PageRequest, QueueSummary], Concern | None]] = [
    _abandoned,
    _stuck_sequences,
    partial(_alerts, "login_refused", lambda _: "The login was refused"),
    partial(_alerts, "robot_failing", lambda _: "Robots are failing"),
    partial(_alerts, "restart_refused", lambda _: "A restart was refused"),
    partial(_alerts, "inbox_stuck", lambda _: "The inbox is stuck"),
    partial(_alerts, "queue_deleted", lambda _: "The queue was deleted, and made again"),
    partial(_alerts, "file_missing", lambda _: "A file has not come"),
    partial(_alerts, "file_refused", lambda files: f"{counted(files, 'file')} refused"),
    partial(_alerts, "rows_not_corrected", lambda files: f"{counted(files, 'file')} with rows not corrected"),
    _breaker,
    _failed,
    _at_risk,
    _nobody_to_ask,
    _asking,
    _parked,
    _paused,
]


def severity(request: PageRequest, summary: QueueSummary) -> list[bool]:
    """A sort key that ranks queues by their most serious concerns."""
    return [kind(request, summary) is not None for kind in _KINDS]


def of_queues(request: PageRequest, summaries: Iterable[QueueSummary]) -> list[Concern]:
    return [
        concern._replace(place=summary.queue.name)
        for summary in summaries
        for kind in _KINDS
        if (concern := kind(request, summary))
    ]


def of_machines(request: PageRequest) -> list[Concern]:
    """Silent machines, and silent robots that hold items."""
    found = []
    if machines := [alert.subject for alert in request.call(ListAlerts()) if alert.kind == "machine_silent"]:
        title = f"{counted(len(machines), 'machine')} went silent"
        text = cut(f"Not heard for over two minutes: {', '.join(machines)}.", 200)
        address = machine_link(machines[0]) if len(machines) == 1 else "machines"
        found.append(Concern("failed machine_silent", "robot", title, text, "Look", address))
    # `since` is tomorrow, so this lists only the robots that hold items, which is quick.
    holders = request.call(ListRobots.parse({"since": timedelta(days=1)}))
    if robots := [robot for robot in holders if robot.silent and robot.holding]:
        title = f"{counted(sum(len(robot.holding) for robot in robots))} held by a silent robot"
        text = cut(f"Check whether these still run: {', '.join(robot.worker for robot in robots)}.", 200)
        found.append(Concern("abandoned robot_silent", "robot", title, text, "Look", "machines"))
    return found


def of_subscriptions(request: PageRequest) -> list[Concern]:
    """Only an admin may see and fix subscriptions."""
    subscriptions = request.call(ListSubscriptions()) if request.may("subscribe") else ()
    return [
        Concern(
            "failed subscription",
            "mail",
            title,
            each.error or "Some of its events are refused.",
            "Look",
            "subscriptions",
            each.name,
        )
        for each in subscriptions
        if (title := _delivery_trouble(request, each))
    ]


def _delivery_trouble(request: PageRequest, subscription: Subscription) -> str | None:
    if subscription.undelivered:
        return f"{counted(subscription.undelivered, 'event')} could not be delivered"
    if subscription.failing_since and request.clock.now - subscription.failing_since >= _BRIEF_OUTAGE:
        return f"{counted(subscription.waiting, 'event')} cannot be delivered"
    return None
