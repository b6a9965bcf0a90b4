"""Reading items without claiming them."""

from worktray.engine.access import own_items
from worktray.engine.batches import batches
from worktray.engine.core import history, item_rows, paging, queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.matching import Match
from worktray.engine.core.phrases import ATTEMPTS, NUMBER, QUEUE_ORDER
from worktray.engine.core.queue_rows import QueueRow
from worktray.engine.core.versions import LAST_CHANGE
from worktray.engine.items import catch_up
from worktray.model import limits
from worktray.model.enums import Status
from worktray.model.errors import InvalidInput
from worktray.model.filters import BY_PAYLOAD, Filters
from worktray.model.items import Event, ItemData, ItemPage
from worktray.protocol.operations.items import CountItems, Find, GetHistory, GetInputs, GetItem, GetOutcome, Scan

_ORDERS = {"queue": QUEUE_ORDER, "newest": f"{NUMBER} DESC", "oldest": NUMBER}


@handles(GetItem)
def get_item(ctx: Context, op: GetItem) -> ItemData:
    return item_rows.read(ctx, catch_up.item(ctx, op.id)[1].number)


@handles(GetOutcome)
def get_outcome(ctx: Context, op: GetOutcome) -> ItemData | None:
    last = item_rows.attempts(ctx, [catch_up.item(ctx, op.id)[1].origin])[-1]
    is_final = f"number = :number AND retried_as IS NULL AND NOT ({batches.IS_UNFINISHED})"
    return next(iter(item_rows.read_where(ctx, is_final, number=last.number)), None)


@handles(GetHistory)
def get_history(ctx: Context, op: GetHistory) -> list[Event]:
    return history.read(ctx, catch_up.item(ctx, op.id)[1].origin)


@handles(Find)
def find(ctx: Context, op: Find) -> ItemPage:
    queue = catch_up.queue(ctx, op.queue)
    page = _page(ctx, queue, op)
    is_last_page = len(page) < op.limit and (page or not op.offset)
    total = op.offset + len(page) if is_last_page else count(ctx, queue, op, op.count_up_to)
    return ItemPage(read_page(ctx, page), total)


def _visible_matches(ctx: Context, filters: Filters) -> Match:
    match = Match(ctx.db, filters)
    if ctx.caller.is_dispatcher:
        match.terms.append(own_items.visible(ctx.db))
    return match


def read_page(ctx: Context, page: list[int]) -> list[ItemData]:
    """An oversized page is refused, not truncated, because a caller that pages by `offset` would miss the rest."""
    size = ctx.db.value(f"SELECT sum({item_rows.SIZE}) FROM items WHERE number = ANY(:page)", page=page) or 0
    if size > limits.PAGE_BYTES:
        raise InvalidInput(
            f"limit: these {len(page):,} items hold {size // limits.MIB:,} MiB, and a page at most "
            f"{limits.PAGE_BYTES // limits.MIB}. Ask for fewer, or use scan."
        )
    return item_rows.read_in_order(ctx, page)


def _page(ctx: Context, queue: QueueRow, op: Find) -> list[int]:
    match = _visible_matches(ctx, op)
    if op.order not in _ORDERS:
        matches = f"items WHERE {match.in_queue(queue.number)} ORDER BY {_sorted_by_value(op.order, match)}"
        return ctx.db.column(f"SELECT number FROM {matches} LIMIT {op.limit} OFFSET {op.offset}", **match.parameters)
    # All attempts of an item have the same queue position, so break the tie by number.
    order = _ORDERS[op.order] + (", number" if op.all_attempts and op.order == "queue" else "")
    columns = "number, priority, deadline, origin" if op.order == "queue" else "number"
    end = op.offset + op.limit
    is_one_walk = op.order != "queue" and op.status is None
    firsts = " UNION ALL ".join(
        f"SELECT * FROM (SELECT {columns} FROM items WHERE {part} ORDER BY {order} LIMIT {end}) AS part"
        for part in ([match.in_queue(queue.number)] if is_one_walk else match.parts(queue.number))
    )
    page = f"SELECT number FROM ({firsts}) AS firsts ORDER BY {order} LIMIT {op.limit} OFFSET {op.offset}"
    return ctx.db.column(page, **match.parameters)


@handles(CountItems)
def count_items(ctx: Context, op: CountItems) -> int:
    return count(ctx, catch_up.queue(ctx, op.queue), op)


def count(ctx: Context, queue: QueueRow, filters: Filters, up_to: int | None = None) -> int:
    match = _visible_matches(ctx, filters)
    total = sum(count_where(ctx, part, up_to, **match.parameters) for part in match.parts(queue.number))
    return min(total, up_to or total)


def count_by_status(ctx: Context, queue: QueueRow, up_to: int | None) -> dict[Status, int]:
    """Each status has an index that can be counted without reading a row."""
    match = Match(ctx.db, Filters())
    return {each: count_where(ctx, match.in_queue(queue.number, each), up_to, **match.parameters) for each in Status}


def count_where(ctx: Context, condition: str, up_to: int | None, /, **parameters: object) -> int:
    rows = f"items WHERE {condition}"
    if up_to:
        rows = f"(SELECT 1 FROM {rows} LIMIT {up_to}) AS some_items"
    found: int = ctx.db.value(f"SELECT count(*) FROM {rows}", **parameters)
    return found


@handles(Scan)
def scan(ctx: Context, op: Scan) -> list[ItemData]:
    queue = catch_up.queue(ctx, op.queue)
    match = _visible_matches(ctx, op)
    condition = match.in_order_of_number(queue.number)
    return _next_page(ctx, condition, op.after, **match.parameters)


@handles(GetInputs)
def get_inputs(ctx: Context, op: GetInputs) -> list[ItemData]:
    _, item = catch_up.item(ctx, op.id)
    needs = ctx.db.rows(
        f"""
        SELECT prerequisite, queue_number, batch FROM needs JOIN queues ON queues.number = queue_number
        WHERE dependant = :origin AND {queue_rows.among_allowed(ctx.is_limited)}
        """,
        origin=item.origin,
    )
    origins = [prerequisite for prerequisite, _, batch in needs if batch is None]
    is_wanted = f"retried_as IS NULL AND {own_items.visible(ctx.db)}"
    pages = [_next_page(ctx, f"{ATTEMPTS} AND {is_wanted}", op.after, origins=origins)]
    pages += [
        _next_page(ctx, f"{batches.IN_BATCH} AND {is_wanted}", op.after, queue_number=number, label=batch)
        for _, number, batch in needs
        if batch is not None
    ]
    # Stop where the earliest page ends, because its source may have more items beyond that.
    end = min((page[-1].number for page in pages if page), default=0)
    merged = {each.number: each for page in pages for each in page if each.number <= end}
    return [merged[number] for number in sorted(merged)]


def _next_page(ctx: Context, condition: str, after: int, /, **parameters: object) -> list[ItemData]:
    return item_rows.read_in_order(
        ctx, paging.next_numbers(ctx, "items", item_rows.SIZE, condition, parameters | {"after": after})
    )


_VALUES = {
    "name": "lower(name)",
    "status": "status || ''",  # as an expression, so that a planner does not walk a status index
    "deadline": "deadline",
    "error": "lower(substr(error, 1, 300))",
    "changed": LAST_CHANGE,
}


def _sorted_by_value(order: str, match: Match) -> str:
    """The terms of ORDER BY. Items that lack the value come last, and in a payload numbers come before text.

    No index helps, so it reads every match.
    """
    field, direction = order.removeprefix("-"), "DESC" if order.startswith("-") else "ASC"
    if field in _VALUES:
        values = [_VALUES[field]]
    else:
        key = match.bind(field.removeprefix(BY_PAYLOAD))
        values = [f"member_number(payload, {key})", f"lower(member_text(payload, {key}))"]
    return ", ".join(f"{value} {direction} NULLS LAST" for value in [*values, NUMBER])
