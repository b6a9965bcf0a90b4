"""A queue's failures by cause, and the item numbers, versions and counts that the console's pages need."""

import heapq
from collections import defaultdict
from datetime import datetime
from itertools import chain
from operator import itemgetter

from msgspec import structs

from worktray.engine.core import item_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.item_rows import IS_SETTLED
from worktray.engine.core.matching import Match
from worktray.engine.core.phrases import IN_QUEUE, NUMBER, last_attempts, unindexed
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.core.versions import LAST_CHANGE, VERSION
from worktray.engine.dependencies.needed_items import NeededItems
from worktray.engine.evidence import keeping
from worktray.engine.items import catch_up, reading
from worktray.engine.questions.progress_rows import IS_IN_DOUBT
from worktray.engine.reports import causes, forecast
from worktray.engine.steps import open_steps
from worktray.model.enums import FINISHED, RETRYABLE, Status
from worktray.model.filters import Filters
from worktray.model.parsing.times import to_datetime
from worktray.protocol.operations.insights import (
    MOST_NUMBERS,
    CountExpired,
    FailureCause,
    Failures,
    GetFailures,
    ListLastChanges,
    ListNumbers,
    ListVersions,
)

_SEARCHED_FOR_A_PICTURE = 20


@handles(GetFailures)
def get_failures(ctx: Context, op: GetFailures) -> Failures:
    queue = catch_up.queue(ctx, op.queue)
    failures = Failures(dict.fromkeys(sorted(RETRYABLE), 0), [], complete=True)
    for status in sorted(RETRYABLE):
        still_open, is_complete = _open_failures(ctx, queue, status, op.count_up_to)
        in_doubt = _count_in_doubt(ctx, [number for number, *_ in still_open])
        failures.counts[status] += len(still_open) - in_doubt
        failures.counts[Status.ABANDONED] += in_doubt
        failures.causes += [_public(ctx, group) for group in causes.group(status, still_open)[: op.limit]]
        failures.complete &= is_complete
    failures.causes.sort(key=lambda cause: -cause.count)
    return failures


def _public(ctx: Context, group: causes.Group) -> FailureCause:
    first, *_ = min(group.failures, key=itemgetter(1))
    version = ctx.db.value(f"SELECT {item_rows.CODE_VERSION} FROM items WHERE number = :number", number=first)
    latest = heapq.nlargest(_SEARCHED_FOR_A_PICTURE, (number for number, *_ in group.failures))
    return structs.replace(group.public(), picture=keeping.latest_picture(ctx, latest), code_version=version)


def _count_in_doubt(ctx: Context, numbers: list[int]) -> int:
    is_in_doubt = f"number = ANY(:numbers) AND {unindexed(IS_IN_DOUBT)}"
    return reading.count_where(ctx, is_in_doubt, None, numbers=numbers) if numbers else 0


def _open_failures(
    ctx: Context, queue: QueueRow, status: Status, up_to: int | None = None
) -> tuple[list[causes.Failure], bool]:
    """The failures that nobody has retried or settled, and whether the list is complete."""
    match = Match(ctx.db, Filters())
    latest = f"ORDER BY finished_at DESC LIMIT {up_to}" if up_to else ""
    rows = ctx.db.rows(
        f"""
        SELECT number, finished_at, worker, {causes.ERROR}, {IS_SETTLED}
        FROM items WHERE {match.in_queue(queue.number, status)} {latest}
        """,
        **match.parameters,
    )
    still_open = [(number, at, worker, error) for number, at, worker, error, is_settled in rows if not is_settled]
    return still_open, len(rows) != up_to


@handles(ListNumbers)
def list_numbers(ctx: Context, op: ListNumbers) -> dict[Status, list[int]]:
    queue = catch_up.queue(ctx, op.queue)
    groups: list[set[int]] = []
    if op.cause:
        statuses = RETRYABLE.intersection(Status if op.status is None else op.status)
        by_status = (causes.having(op.cause, each, _open_failures(ctx, queue, each)[0]) for each in statuses)
        groups.append(set(chain.from_iterable(by_status)))
    if op.at_risk:
        overdue = _numbers_by(ctx, queue, Filters(overdue=True), "status").values()
        groups.append(set(forecast.with_late_items(ctx, queue)[1]).union(*overdue))
    if groups:
        if op.id is not None:
            groups.append(set(chain.from_iterable(_numbers_by(ctx, queue, op, "status").values())))
        op = structs.replace(op, id=list(map(str, set.intersection(*groups))))
    return {Status(status): numbers for status, numbers in _numbers_by(ctx, queue, op, "status").items()}


@handles(ListVersions)
def list_versions(ctx: Context, op: ListVersions) -> dict[str, list[int]]:
    queue = catch_up.queue(ctx, op.queue)
    versions = _numbers_by(ctx, queue, op, VERSION)
    if not op.safe_to_retry:
        return versions
    match = Match(ctx.db, op)
    begun = item_rows.states(ctx, f"{match.in_queue(queue.number)} AND has_progress", **match.parameters)
    unsafe = set(item_rows.numbers(begun)).difference(item_rows.numbers(open_steps.safe_to_retry(ctx, begun)))
    safe = {version: [each for each in numbers if each not in unsafe] for version, numbers in versions.items()}
    return {version: numbers for version, numbers in safe.items() if numbers}


@handles(ListLastChanges)
def list_last_changes(ctx: Context, op: ListLastChanges) -> dict[int, datetime]:
    queue, match = catch_up.queue(ctx, op.queue), Match(ctx.db, Filters(id=op.id, all_attempts=True))
    query = f"SELECT number, {LAST_CHANGE} FROM items WHERE {match.in_queue(queue.number)}"
    return {number: to_datetime(at) for number, at in ctx.db.rows(query, **match.parameters)}


def _numbers_by(ctx: Context, queue: QueueRow, filters: Filters, key: str) -> dict[str, list[int]]:
    """The matches, grouped by the SQL expression `key`."""
    match = Match(ctx.db, filters)
    numbers = defaultdict(list)
    matches = f"items WHERE {match.in_queue(queue.number)}"
    for value, number in ctx.db.rows(
        f"SELECT {key}, number FROM {matches} ORDER BY {NUMBER} LIMIT {MOST_NUMBERS}", **match.parameters
    ):
        numbers[value].append(number)
    return dict(numbers)


@handles(CountExpired)
def count_expired(ctx: Context, op: CountExpired) -> int:
    queue = catch_up.queue(ctx, op.queue)
    keep_for = queue.settings.keep_for if op.keep_for is None else op.keep_for
    if keep_for is None:
        return 0
    expired = [f"{IN_QUEUE} AND {each} AND finished_at <= :cutoff" for each in last_attempts(FINISHED)]
    is_free, parameters = NeededItems(ctx, queue.number, until_finished=True).among(
        *expired, queue=queue.number, cutoff=ctx.db.now() - keep_for
    )
    return sum(reading.count_where(ctx, f"{each} AND {is_free}", None, **parameters) for each in expired)
