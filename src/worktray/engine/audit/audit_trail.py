"""Reading the audit trail, and removing from it. `audit.py` writes it."""

from collections import defaultdict
from collections.abc import Container
from typing import Any

from worktray.engine.audit import audit, differences
from worktray.engine.core import paging, phrases, queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import ORIGIN
from worktray.engine.items import catch_up, names
from worktray.model.errors import ItemNotFound
from worktray.model.ids import as_guid
from worktray.model.parsing.patterns import Wild, in_any_case
from worktray.model.parsing.times import to_datetime
from worktray.model.records import AuditEntry
from worktray.protocol import wire
from worktray.protocol.operations.records import BlankAudit, ListAudit, PruneAudit

_FAR = float(phrases.NEVER)
_MOST_NAMES = 100
_ENTRIES_OF_ITEM = f"""
    SELECT entry FROM audit_items WHERE origin = :origin
    UNION ALL SELECT entry FROM audit_items
    WHERE span > 1 AND origin + span > :origin AND {phrases.no_index("origin")} < :origin
"""
_VALUES = "old_values, new_values"
_VALUE_BYTES = "coalesce(octet_length(old_values), 0) + coalesce(octet_length(new_values), 0)"
_BLANK = (
    "SET old_values = NULL, new_values = NULL WHERE origin = :origin AND coalesce(old_values, new_values) IS NOT NULL"
)


@handles(ListAudit)
def list_entries(ctx: Context, op: ListAudit) -> list[AuditEntry]:
    for queue in queue_rows.visible(ctx):  # a schedule may have skipped a time
        catch_up.apply(ctx, queue)
    origins = _origins_asked_for(ctx, op)
    condition, parameters = _matching(ctx, op, origins)
    direction = "DESC" if op.newest_first else "ASC"
    order = f"ORDER BY {phrases.no_index('at') if op.item or op.name else 'at'} {direction}, number {direction}"
    sizes = ctx.db.rows(
        f"""
        SELECT number, {_VALUE_BYTES} + coalesce(octet_length(note), 0) + (
            SELECT coalesce(sum(10 * span + coalesce(octet_length(name), 0) + {_VALUE_BYTES}), 0)
            FROM audit_items WHERE entry = number
        )
        FROM audit WHERE {condition} {order} LIMIT {op.limit}
        """,
        **parameters,
    )
    return _read(ctx, paging.within_budget(sizes), origins)


def _matching(ctx: Context, op: ListAudit, origins: set[int] | None) -> tuple[str, dict[str, Any]]:
    terms, parameters = [queue_rows.item_is_allowed(ctx.is_limited)], {}

    def require(term: str, **values: object) -> None:
        terms.append(term)
        parameters.update(values)

    now = ctx.db.now()
    since, until = op.since.at(now) if op.since else -_FAR, op.until.at(now) if op.until else _FAR
    # If the cursor's entry was pruned meanwhile, it was older than all remaining ones.
    if op.after is not None:
        cursor = ctx.db.value("SELECT at FROM audit WHERE number = :after", after=op.after) or -_FAR
        since, until = (since, min(until, cursor)) if op.newest_first else (max(since, cursor), until)
        is_further = f"number {'<' if op.newest_first else '>'} :after"
        require(phrases.unindexed(f"at <> :cursor OR {is_further}"), cursor=cursor, after=op.after)
    in_span = "at >= :since AND at <= :until"
    require(phrases.unindexed(in_span) if op.item or op.name else in_span, since=since, until=until)
    if op.who is not None:  # the whole of "worker (token)", either part, or the user of "user@host:pid"
        require(
            "(who ~ :whole OR who ~ :as_worker OR who ~ :as_user OR who ~ :as_token)",
            whole=ctx.db.pattern(in_any_case(op.who)),
            as_worker=ctx.db.pattern([*in_any_case(f"{op.who} ("), Wild.ANY]),
            as_user=ctx.db.pattern([*in_any_case(f"{op.who}@"), Wild.ANY]),
            as_token=ctx.db.pattern([Wild.ANY, *in_any_case(f" ({op.who})")]),
        )
    if op.queue and as_guid(op.queue):
        require("queue_number = :queue", queue=queue_rows.get(ctx, op.queue).number)
    elif op.queue:
        _require_known_queue(ctx, op.queue)
        require("queue = :queue", queue=op.queue)
    if op.action is not None:
        require("action = ANY(:actions)", actions=op.action)
    if origins is not None:
        of_each = (ctx.db.column(_ENTRIES_OF_ITEM, origin=origin) for origin in origins)
        require("number = ANY(:entries)", entries=[entry for entries in of_each for entry in entries])
    return " AND ".join(terms), parameters


def _require_known_queue(ctx: Context, name: str) -> None:
    """A misspelt name must not look like a queue in which nothing happened. A limited token learns of no queue."""
    on_record = "SELECT 1 FROM audit WHERE queue = :queue LIMIT 1"
    if not (ctx.is_limited or queue_rows.find(ctx, name) or ctx.db.value(on_record, queue=name)):
        queue_rows.get(ctx, name)


def _origins_asked_for(ctx: Context, op: ListAudit) -> set[int] | None:
    """None if the filters name no item."""
    found = [{_origin_of(ctx, op.item) or 0}] if op.item else []
    if op.name:  # the exact name comes first, because an index finds it
        found.append(_origins_named(ctx, op.name) or _origins_named_in_any_case(ctx, op.name))
    return set.intersection(*found) if found else None


def _origins_named_in_any_case(ctx: Context, name: str) -> set[int]:
    spellings = ctx.db.column(
        "SELECT name FROM items WHERE name ~ :pattern UNION SELECT name FROM audit_items WHERE name ~ :pattern",
        pattern=ctx.db.pattern(in_any_case(name)),
    )
    return {origin for spelling in spellings for origin in _origins_named(ctx, spelling)}


def _origins_named(ctx: Context, name: str) -> set[int]:
    """The items that have this name, and those that had it until they were renamed or deleted."""
    origins = set(ctx.db.column("SELECT origin FROM audit_items WHERE name = :name", name=name))
    for queue in queue_rows.visible(ctx):
        having = f"SELECT {ORIGIN} FROM items WHERE queue_number = :queue AND name = :name"
        origins.update(ctx.db.column(having, queue=queue.number, name=name))
        origins.update(origin for _, origin, _ in names.kept_rows(ctx, queue, [name]))
    mentions = "SELECT origin, old_values FROM audit_items WHERE strpos(old_values, :member) > 0"
    rows = ctx.db.rows(mentions, member=f'"name":{wire.encode(name).decode()}')
    return origins | {origin for origin, old in rows if differences.loaded(ctx, old).get("name") == name}


def _origin_of(ctx: Context, item_id: str) -> int | None:
    """Also works for a deleted item."""
    is_the_item, item = phrases.naming(item_id)
    is_on_record = "item = :item AND item <> origin" if item_id.isdigit() else "item_id = :item"
    origin: int | None = ctx.db.value(f"SELECT {ORIGIN} FROM items WHERE {is_the_item}", item=item) or ctx.db.value(
        f"SELECT origin FROM audit_items WHERE {is_on_record} LIMIT 1", item=item
    )
    return origin or (int(item_id) if item_id.isdigit() else None)


def _read(ctx: Context, page: list[int], origins: set[int] | None) -> list[AuditEntry]:
    """With `origins`, an entry on several items has the names and the values of only these."""
    numbers: dict[int, list[int]] = defaultdict(list)
    values: dict[int, dict[int, tuple[str | None, str | None]]] = defaultdict(dict)
    to_name: dict[int, dict[int, str | None]] = defaultdict(dict)
    for entry, item, origin, span, name, old, new in ctx.db.rows(
        f"""
        SELECT entry, item, origin, span, name, {_VALUES} FROM audit_items
        WHERE entry = ANY(:page) ORDER BY entry, item
        """,
        page=page,
    ):
        numbers[entry] += (listed := range(item, item + span))
        if origins is None:
            to_name[entry] |= dict.fromkeys(listed[: _MOST_NAMES - len(to_name[entry])], name)
        else:
            to_name[entry] |= {item + each - origin: name for each in origins if origin <= each < origin + span}
        if old or new:
            values[entry][item] = old, new
    # An import stores no names, and neither did earlier formats. So those come from the items, while they exist.
    unnamed = {item for each in to_name.values() for item, name in each.items() if name is None}
    present = ctx.db.pairs("SELECT number, name FROM items WHERE number = ANY(:unnamed)", unnamed=list(unnamed))
    entries = {}
    for number, at, who, action, forced, queue, note, *own in ctx.db.rows(
        f"SELECT number, at, who, action, forced, queue, note, {_VALUES} FROM audit WHERE number = ANY(:page)",
        page=page,
    ):
        shown = values[number] if origins is None else to_name[number]
        before, after = (
            differences.loaded(ctx, own[side])
            | _merged(ctx, {item: both[side] for item, both in values[number].items()}, len(numbers[number]), shown)
            for side in (0, 1)
        )
        named = {item: known for item, name in to_name[number].items() if (known := name or present.get(item))}
        entries[number] = AuditEntry(
            number, to_datetime(at), who, action, bool(forced), queue, numbers[number], before, after, note, named
        )
    return [entries[number] for number in page]


def _merged(ctx: Context, by_item: dict[int, str | None], count: int, shown: Container[int]) -> dict[str, Any]:
    """The values themselves if all `count` items have the same ones, and otherwise the `shown` ones' by number."""
    if any(by_item.values()) and (len(by_item) < count or len(set(by_item.values())) > 1):
        own = {str(item): differences.loaded(ctx, text) for item, text in by_item.items() if text and item in shown}
        return {"items": own} if own else {}
    return differences.loaded(ctx, next(iter(by_item.values()), None))


@handles(PruneAudit)
def prune(ctx: Context, op: PruneAudit) -> int:
    before = op.before.at(ctx.db.now())
    old = "SELECT number FROM audit WHERE at < :before"
    ctx.db.run(f"DELETE FROM audit_items WHERE entry = ANY(ARRAY({old}))", before=before)
    removed = ctx.db.run("DELETE FROM audit WHERE at < :before", before=before).count
    audit.values(ctx, None, {"before": to_datetime(before), "removed": removed})
    return removed


@handles(BlankAudit)
def blank(ctx: Context, op: BlankAudit) -> int:
    origin = _origin_of(ctx, op.item) or 0
    queue = ctx.db.rows(
        f"""
        SELECT queue_number, queue FROM audit WHERE {phrases.numbered(_ENTRIES_OF_ITEM)}
        UNION ALL SELECT queue_number, NULL FROM items WHERE number = :origin
        """,
        origin=origin,
    )
    if not queue:
        raise ItemNotFound(f"There is no item {op.item}, and the audit trail has nothing on it.")
    ctx.entry.queue_number, ctx.entry.queue = queue[0]
    audit.add_numbers(ctx, [origin])
    ctx.db.run("UPDATE audit_items SET name = NULL WHERE origin = :origin", origin=origin)
    ctx.db.run(f"UPDATE events {_BLANK}", origin=origin)
    return ctx.db.run(f"UPDATE audit_items {_BLANK}", origin=origin).count
