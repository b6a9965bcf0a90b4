"""Unique names. A name is taken while any attempt has it, or while it is kept after a deletion."""

from collections.abc import Collection, Sequence

from worktray.engine.access import own_items
from worktray.engine.core import history, item_rows
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.phrases import NUMBER
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.questions.progress_rows import MAY_BE_DONE
from worktray.engine.steps import step_rows
from worktray.model.enums import Status
from worktray.model.errors import DuplicateName

MAY_BE_DONE_STATUSES = (Status.SUCCESS, Status.ABANDONED)
_TABLES = ("items", "kept_names")


def _any_name(condition: str) -> str:
    looks = (f"(SELECT 1 FROM {table} WHERE queue_number = :queue AND {condition} LIMIT 1)" for table in _TABLES)
    return f"coalesce({', '.join(looks)}) = 1"


# One index look-up for each name. Given a list, PostgreSQL may read all the queue's names instead.
TAKEN_NAMES = f"json_elements(:names) WHERE {_any_name('name = value')}"
"""SQL for the rows whose `value` is a name in `:names` that is taken in `:queue`."""


def taken(ctx: Context, queue: QueueRow, names: Collection[str]) -> set[str]:
    if not names:
        return set()
    # Fast path: new invoice numbers mostly lie outside the range of the old ones, which one range query shows.
    in_range = _any_name("name >= :low AND name <= :high")
    if not ctx.db.value(f"SELECT {in_range}", queue=queue.number, low=min(names), high=max(names)):
        return set()
    each = f"SELECT value FROM {TAKEN_NAMES}"
    return set(ctx.db.column(each, queue=queue.number, names=item_rows.list_column(list(names))))


def first_attempts(
    ctx: Context, queue: QueueRow, names: Collection[str], with_repeats: bool = False
) -> dict[str, list[int]]:
    """The numbers of the items added under each name. `with_repeats` also matches suffixes such as `-2`."""
    found = look_up(ctx, queue, names, "CAST(number AS TEXT)", "items WHERE origin IS NULL AND", with_repeats)
    return {name: list(map(int, numbers)) for name, numbers in found.items()}


def kept_rows(
    ctx: Context, queue: QueueRow, names: Collection[str], with_repeats: bool = False, which: str = "keeps_name"
) -> list[tuple[str, int, str]]:
    """The name, origin and fingerprint of each imported row whose name is kept, or else that meets `which`."""
    if not ctx.db.value("SELECT 1 FROM kept_rows WHERE queue_number = :queue LIMIT 1", queue=queue.number):
        return []
    found = look_up(ctx, queue, names, "origin || ':' || fingerprint", f"kept_rows WHERE {which} AND", with_repeats)
    rows = ((name, *row.split(":", 1)) for name, each in found.items() for row in each)
    return [(name, int(origin), fingerprint) for name, origin, fingerprint in rows]


def look_up(
    ctx: Context, queue: QueueRow, names: Collection[str], what: str, where: str, with_repeats: bool = False
) -> dict[str, list[str]]:
    """`what` of each row that has one of the names. `where` is a table, and a WHERE clause that is left open."""
    # One index look-up for each name. Given a list or a join, PostgreSQL may read all the queue's names instead.
    has_name = "name >= value AND name < value || '.'" if with_repeats else "name = value"
    look = f"SELECT string_agg({what}, '\n') FROM {where} queue_number = :queue AND {has_name}"
    listed = item_rows.list_column(list(names))
    found = listed and ctx.db.pairs(
        f"SELECT value, ({look}) FROM json_elements(:names)", queue=queue.number, names=listed
    )
    return {name: text.split("\n") for name, text in (found or {}).items() if text}


def duplicate(ctx: Context, queue: QueueRow, name: str) -> DuplicateName:
    has_name = f"queue_number = :queue AND name = :name AND {own_items.visible(ctx.db)}"
    owners = item_rows.read_where(ctx, f"{has_name} ORDER BY {NUMBER} DESC LIMIT 1", queue=queue.number, name=name)
    if owners:
        return DuplicateName(
            f"The queue {queue.name!r} already has an item named {name!r}: item {owners[0].number}, "
            f"which is {owners[0].status}.",
            owners[0],
        )
    if ctx.caller.is_dispatcher:
        return DuplicateName(f"The name {name!r} is taken in {queue.name!r}.")
    return DuplicateName(
        f"The name {name!r} stays taken in {queue.name!r}, because an earlier item of that name may have been done, "
        "or was settled. To use it again, forget it first."
    )


def rename(ctx: Context, queue: QueueRow, item: ItemState, name: str | None) -> None:
    if name == item.name:
        return
    owns_name = None
    if name is not None and queue.settings.unique_names and not _had_name(ctx, item, name):
        if taken(ctx, queue, [name]):
            raise duplicate(ctx, queue, name)
        owns_name = True
    # A robot that renames its item is about to do it, and whoever added it must not add it again.
    if item.name and (item.status == Status.IN_PROGRESS or may_be_done(ctx, [item])):
        keep(ctx, [item])
    else:
        record_rows(ctx, [item], keeps_name=False)
    ctx.db.run(
        "UPDATE items SET name = :name, owns_name = :owns_name WHERE number = :number",
        name=name,
        owns_name=owns_name,
        number=item.number,
    )


def _had_name(ctx: Context, item: ItemState, name: str) -> bool:
    attempts = item_rows.attempts(ctx, [item.origin])
    return (item.origin, name) in ctx.withdrawn_names or any(attempt.name == name for attempt in attempts)


def may_be_done(ctx: Context, attempts: Sequence[ItemState]) -> set[int]:
    """The origins of the items whose work may have been done, in whole or in part."""
    done = {attempt.origin for attempt in attempts if attempt.status in MAY_BE_DONE_STATUSES}
    done |= step_rows.having(ctx, attempts, MAY_BE_DONE).keys()
    return done | history.with_unknown_outcome(ctx, list({attempt.origin for attempt in attempts} - done))


def keep(ctx: Context, items: Sequence[ItemState]) -> None:
    ctx.db.run(
        """
        INSERT INTO kept_names SELECT queue_number, name FROM items
        WHERE number = ANY(:numbers) AND coalesce(name, '') <> '' ON CONFLICT DO NOTHING
        """,
        numbers=item_rows.numbers(items),
    )
    record_rows(ctx, items, keeps_name=True)


def record_rows(ctx: Context, items: Sequence[ItemState], keeps_name: bool) -> None:
    """Records the rows that the items were imported from, for results that come back after a deletion or renaming."""
    ctx.db.run(
        f"""
        INSERT INTO kept_rows (queue_number, name, origin, fingerprint, keeps_name)
        SELECT queue_number, name, number, fingerprint, {keeps_name} FROM items
        WHERE number = ANY(:numbers) AND coalesce(name, '') <> '' AND fingerprint IS NOT NULL
        ON CONFLICT (queue_number, name, origin) DO UPDATE SET keeps_name = kept_rows.keeps_name OR {keeps_name}
        """,
        numbers=item_rows.numbers(items),
    )
