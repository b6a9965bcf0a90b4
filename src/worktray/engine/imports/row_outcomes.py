"""Looks up the outcomes of the items that were imported from a file's rows."""

from msgspec import structs

from worktray.engine.access import own_items
from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import ATTEMPTS, ORIGIN, any_row
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.imports import known_rows, returned_rows, row_aliases
from worktray.engine.items import catch_up, names
from worktray.engine.notifications import events
from worktray.engine.questions.progress_rows import COUNTS_AS, MAY_BE_DONE, has_step
from worktray.model.enums import Status
from worktray.model.imports import row_id
from worktray.model.parsing.json_text import decode
from worktray.model.parsing.times import to_datetime_or_none
from worktray.protocol.operations.results import GetRowOutcomes, RowOutcome

# A robot's checkpoint stores no new values in its event. A withdrawn retry may have taken a correction with it.
_IS_AN_EDIT = "(action = 'updated' AND note LIKE 'payload%' AND new_values IS NOT NULL) OR action = 'retry withdrawn'"
_WAS_EDITED = any_row(f"events WHERE events.origin = coalesce(items.origin, items.number) AND ({_IS_AN_EDIT})")
_ATTEMPTS = f"""
    SELECT {ORIGIN}, origin IS NULL, retried_as IS NULL, fingerprint,
        CASE WHEN origin IS NULL AND fingerprint IS NULL THEN payload END, batch, {COUNTS_AS}, error, finished_at,
        result, asking, settled, {has_step(MAY_BE_DONE)}, CASE WHEN {_WAS_EDITED} THEN payload END
    FROM items WHERE {ATTEMPTS}
"""
_WAS_RENAMED = "NOT keeps_name AND " + any_row("items WHERE items.number = kept_rows.origin")


@handles(GetRowOutcomes)
def get_row_outcomes(ctx: Context, op: GetRowOutcomes) -> list[RowOutcome]:
    queue, given, made = catch_up.queue(ctx, op.queue), op.names or [], op.made_names or []
    by_id = returned_rows.by_id(ctx, queue, op.row_ids or [])
    rows = [(each, row.origin, row.name, row.fingerprint) for each, row in by_id.items()]
    rows += _rows_named(ctx, queue, given, with_repeats=False) + _rows_named(ctx, queue, made, with_repeats=True)
    hidden = own_items.hidden(ctx, {origin for _, origin, _, _ in rows})
    rows = [row for row in rows if row[1] not in hidden]
    outcomes = {origin: RowOutcome("", fingerprint=fingerprint) for _, origin, _, fingerprint in rows}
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
    found = {
        (origin, asked): structs.replace(outcomes[origin], name=asked, id=row_id(queue.id, origin, name))
        for asked, origin, name, _ in rows
    }
    only_kept = names.taken(ctx, queue, set(given + made).difference(asked for _, asked in found))
    return [
        *(RowOutcome(name, is_hidden=ctx.caller.is_dispatcher) for name in only_kept),
        *(found[key] for key in sorted(found)),
    ]


def _rows_named(
    ctx: Context, queue: QueueRow, wanted: list[str], with_repeats: bool
) -> list[tuple[str, int, str, str | None]]:
    """For each row that a name finds: that name, the item's origin, its own name, and a kept row's fingerprint."""
    origins = names.first_attempts(ctx, queue, wanted, with_repeats)
    rows = [(name, origin, None) for name, each in origins.items() for origin in each]
    kept = names.kept_rows(ctx, queue, wanted, with_repeats)
    unmatched = set(wanted).difference(origins, (name for name, _, _ in kept))
    kept += names.kept_rows(ctx, queue, unmatched, with_repeats, which=_WAS_RENAMED)
    aliases = row_aliases.same_rows(ctx, queue, wanted if with_repeats else unmatched)
    found = [(name, origin, name, fingerprint) for name, origin, fingerprint in (*rows, *kept)]
    found += [(alias, match.origin, match.name, None) for alias, matches in aliases.items() for match in matches]
    if not with_repeats:
        return found
    # A repeat has a suffix, and its id is made from its whole name.
    own = {row.origin: row.name for row in known_rows.by_origin(ctx, {origin for _, origin, _, _ in found})}
    return [(asked, origin, own[origin], fingerprint) for asked, origin, _, fingerprint in found]
