"""The one place that ends items, for a robot, a person or a timeout, with everything that follows from that."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import msgspec

from worktray.engine import gate
from worktray.engine.audit import audit
from worktray.engine.audit.differences import Difference
from worktray.engine.batches import batch_events
from worktray.engine.core import history, queue_rows, redaction, status
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.dependencies import blocking, cycles, freeing
from worktray.engine.gate import breaker
from worktray.engine.items import retries
from worktray.engine.notifications import events
from worktray.engine.questions import question_rows
from worktray.engine.questions.progress_rows import QuestionState
from worktray.engine.sequences import turns
from worktray.engine.steps import open_steps, step_rows
from worktray.engine.steps.open_steps import OpenSteps
from worktray.model.enums import FINISHED, WAITING, Status
from worktray.storage.base import Reply

_NO_STEPS = OpenSteps()


class Outcome(msgspec.Struct, kw_only=True):
    status: Status
    error: str | None = None
    not_before: float | None = None
    note: str | None = None
    claim: str | None = None
    forced: bool = False
    lapsed: bool = False
    may_retry: bool = True
    asks: bool = False
    changes: Difference | None = None
    results: Mapping[int, str] = {}
    """What robots have reported with their successes, by item number."""

    def key(self) -> object:
        """Equal for the outcomes of reports that one call of `end` can serve."""
        return self.status, self.error, self.not_before, self.note, self.claim, self.may_retry, id(self.changes)

    @property
    def action(self) -> str:
        """Its name in the history."""
        if self.asks:
            return history.ASKED
        return "released" if self.status == Status.NEW else self.status.value


def end(ctx: Context, queue: QueueRow, items: Sequence[ItemState], outcome: Outcome) -> Reply | None:
    """Ends locked items with this outcome, and applies every consequence. The reply has the time of a final ending.

    Each consequence is one statement for all the items, and is left out if none has it. Reading a reply costs a round
    trip to PostgreSQL, so decide from `queue` and `items` wherever they tell enough.
    """
    question_rows.close(ctx, items, QuestionState.WITHDRAWN)
    open_steps.end_runs(ctx, items, queue.settings.time_limit, forced=outcome.forced, lapsed=outcome.lapsed)
    if outcome.forced and outcome.status in FINISHED:
        step_rows.reopen(ctx, items)
    may_be_in_doubt = outcome.status == Status.ABANDONED or (outcome.error is not None and not outcome.forced)
    in_doubt = open_steps.of_items(ctx, items) if may_be_in_doubt else {}
    alike = defaultdict(list)
    for item in items:
        alike[in_doubt.get(item.origin, _NO_STEPS)].append(item)
    replies = [_end_group(ctx, queue, group, outcome, steps) for steps, group in alike.items()]
    return replies[0] if replies else None


def _end_group(
    ctx: Context, queue: QueueRow, items: Sequence[ItemState], outcome: Outcome, steps: OpenSteps
) -> Reply | None:
    """`steps` are the open steps that leave the outcome of each of these items in doubt."""
    if steps.names:
        may_retry = outcome.may_retry and not steps.without_check
        outcome = msgspec.structs.replace(outcome, error=steps.explain(outcome.error or ""), may_retry=may_retry)
    note = "\n".join(filter(None, (outcome.note, outcome.error))) or None
    if unusual := _needing_event(ctx, items, outcome):
        history.record(
            ctx,
            unusual,
            outcome.action,
            note,
            by_time=outcome.lapsed,
            forced=outcome.forced,
            claim=outcome.claim,
            changes=outcome.changes,
        )
    if not outcome.lapsed and audit.is_on(ctx):
        audit.add_items(
            ctx, items, {item.number: ({"status": item.status}, {"status": outcome.status}) for item in items}
        )
    freeing.stop_waiting(ctx, items, waive=outcome.forced and outcome.status == Status.NEW)
    reply = None
    if outcome.status in WAITING:
        history.save_take_as_event(ctx, items)
        status.put_back(ctx, items, outcome.status, outcome.not_before)
    else:
        # A lapsed claim stays valid, because its robot may only have lost its connection.
        keep_claim = outcome.lapsed or (outcome.status == Status.SUCCESS and not outcome.forced)
        error = outcome.error if outcome.lapsed else redaction.hidden_in_error(ctx, items, outcome.error)
        reply = status.finish(
            ctx, items, outcome.status, error, settled=outcome.forced, keep_claim=keep_claim, results=outcome.results
        )
        if outcome.may_retry and not outcome.forced:
            retries.add_automatic(ctx, queue, items, outcome.status, outcome.lapsed)
        freeing.note_ending(ctx, items, succeeded=outcome.status == Status.SUCCESS)
        events.tell_endings(ctx, queue, items, Status.ABANDONED if steps.names else outcome.status)
        batch_events.note_ending(ctx, queue, items)
    (turns.note_leaving if outcome.status == Status.SUCCESS else turns.note_change)(ctx, queue, items)
    if outcome.status in WAITING or steps.names:
        open_steps.wait_for_checks(ctx, items)
    if outcome.status not in FINISHED:
        reopen_batches(ctx, queue, items)
    # A step that was left open counts as a failure, or an outage of the target system would abandon the whole queue.
    reported = Status.FAILED_APPLICATION if steps.names else outcome.status
    may_open_gate = queue.is_watched and gate.counts_takes(queue)
    breaker.count_ending(ctx, queue, items, None if outcome.forced or outcome.lapsed else reported)
    if outcome.status != Status.SUCCESS or may_open_gate:
        queue_rows.wake_robots(ctx, queue)
    return reply


def _needing_event(ctx: Context, items: Sequence[ItemState], outcome: Outcome) -> Sequence[ItemState]:
    """A plain success, reported in time by the item's holder, needs no event: the history reads it from the row."""
    if outcome.status != Status.SUCCESS or outcome.forced or outcome.note or outcome.changes:
        return items
    holder = (Status.IN_PROGRESS, ctx.caller.worker, ctx.caller.token_id)
    return [item for item in items if (item.status, item.worker, item.token_id) != holder]


def reopen_batches(ctx: Context, queue: QueueRow, items: Sequence[ItemState]) -> None:
    """A finished item that is retried or put back makes its batch unfinished again. `items` have their old status."""
    if finished := [item.number for item in items if item.status in FINISHED]:
        labels = ctx.db.column("SELECT DISTINCT batch FROM items WHERE number = ANY(:finished)", finished=finished)
        blocking.block_again(ctx, queue, list(filter(None, labels)))
        if any(item.sequence for item in items):
            cycles.refuse(ctx, queue, list(filter(None, labels)))
        batch_events.watch(ctx, queue, labels)
