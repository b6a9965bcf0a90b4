"""Looks up the outcomes of the items that were imported from a file's rows."""

from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import ATTEMPTS, ORIGIN, any_row
from worktray.engine.items import catch_up, names
from worktray.engine.notifications import events
from worktray.engine.questions.progress_rows import COUNTS_AS, StepState, has_step
from worktray.model.enums import Status
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.times import to_datetime_or_none
from worktray.protocol.operations.results import GetRowOutcomes, RowOutcome

# A robot's checkpoint stores no new values in its event. A withdrawn retry may have taken a correction with it.
_IS_AN_EDIT = "(action = 'updated' AND note LIKE 'payload%' AND new_values IS NOT NULL) OR action = 'retry withdrawn'"
_WAS_EDITED = any_row(f"events WHERE events.origin = coalesce(items.origin, items.number) AND ({_IS_AN_EDIT})")
_ATTEMPTS = f"""
    SELECT {ORIGIN}, origin IS NULL, retried_as IS NULL, fingerprint,
        CASE WHEN origin IS NULL AND fingerprint IS NULL THEN payload END, batch, {COUNTS_AS}, error, finished_at,
        result, asking, settled, {has_step(StepState.DONE, StepState.OPEN)}, CASE WHEN {_WAS_EDITED} THEN payload END
    FROM items WHERE {ATTEMPTS}
"""


@handles(GetRowOutcomes)
def get_row_outcomes(ctx: Context, op: GetRowOutcomes) -> list[RowOutcome]:
    queue, given, made = catch_up.queue(ctx, op.queue), op.names or [], op.made_names or []
    origins = names.first_attempts(ctx, queue, given) | names.first_attempts(ctx, queue, made, with_repeats=True)
    outcomes = {origin: RowOutcome(name) for name, each in origins.items() for origin in each}
    # The item of a kept row is deleted, or has another name now.
    for name, origin, fingerprint in names.kept_rows(ctx, queue, given) + names.kept_rows(ctx, queue, made, True):
        outcomes.setdefault(origin, RowOutcome(name, fingerprint=fingerprint))
    for origin, is_first, is_last, fingerprint, payload, batch, *last in ctx.db.rows(_ATTEMPTS, origins=list(outcomes)):
        outcome = outcomes[origin]
        if is_first:
            outcome.fingerprint, outcome.payload, outcome.batch = fingerprint, payload and decode(payload), batch
        if is_last:
            status, error, finished_at, result, *flags, edited = last
            outcome.status, outcome.finished_at = Status(status), to_datetime_or_none(finished_at)
            outcome.error, outcome.result = events.first_line(error), result and decode(result)
            outcome.is_asking, outcome.is_settled, outcome.has_steps = map(bool, flags)
            outcome.edited = edited and decode(edited)
    found = {outcome.name for outcome in outcomes.values()}
    only_kept = names.taken(ctx, queue, [name for name in given + made if name not in found])
    return [*map(RowOutcome, only_kept), *(outcomes[origin] for origin in sorted(outcomes))]
