"""An item's history. The events added, taken and success come from the attempt's row, and the rest from `events`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from worktray.engine.audit import audit, differences
from worktray.engine.audit.differences import Difference
from worktray.engine.core import redaction
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState, numbers
from worktray.engine.core.phrases import ATTEMPTS, NUMBER, ORIGIN
from worktray.model.enums import FINISHED, Status
from worktray.model.items import Event
from worktray.model.parsing.error_texts import error_text
from worktray.model.parsing.times import to_datetime

TAKEN = "taken"
ASKED = "asked"
RESUMED = "resumed"
REJECTED = "rejected"
REDO = "steps to redo"
LATE_REPORT = "late report refused"
OWN_CLAIM = "\0"
"""In place of a claim, this stands for each item's own."""

_WAS_SEIZED = "forced AND claim IS NOT NULL"
_INSERT = "INSERT INTO events (origin, attempt, at, action, who, note, forced, claim, old_values, new_values)"


def record(
    ctx: Context,
    items: Sequence[ItemState],
    action: str,
    note: str | None = None,
    *,
    by_time: bool = False,
    forced: bool = False,
    claim: str | None = None,
    changes: Difference | None = None,
) -> None:
    """Adds an event to each item. A forced event stores the holder's claim, to recognize that robot's later calls."""
    if not by_time:
        audit.add_items(ctx, items)
        note = stored_note(ctx, items, note)
    ctx.db.run(
        f"""
        {_INSERT} SELECT {ORIGIN}, attempt, :now, :action, :who, :note, :forced,
            {"claim" if forced or claim == OWN_CLAIM else ":claim"}, :before, :after
        FROM items WHERE number = ANY(:numbers)
        """,
        action=action,
        who=None if by_time else ctx.caller.who,
        note=note,
        forced=forced,
        claim=claim,
        before=changes and differences.stored(changes[0]),
        after=changes and differences.stored(changes[1]),
        numbers=numbers(items),
    )


def stored_note(ctx: Context, items: Sequence[ItemState], note: str | None) -> str | None:
    return note and error_text(redaction.hidden_in_error(ctx, items, note))


def record_update(
    ctx: Context, items: Sequence[ItemState], fields: Iterable[str], note: str | None, changes: Mapping[int, Difference]
) -> None:
    """Adds an event that names the changed fields. `changes` has their values, by item number, unless it is routine."""
    text = ": ".join(filter(None, (", ".join(fields), stored_note(ctx, items, note))))
    before, after = zip(*(changes.get(item.number, ({}, {})) for item in items), strict=True)
    ctx.db.load(
        "events",
        {"at": ctx.db.now(), "action": "updated", "who": ctx.caller.who, "note": text},
        {
            "origin": [item.origin for item in items],
            "attempt": [item.attempt for item in items],
            "old_values": list(map(differences.stored, before)),
            "new_values": list(map(differences.stored, after)),
        },
    )


def save_take_as_event(ctx: Context, items: Sequence[ItemState]) -> None:
    """Saves each item's "taken" as an event, before putting it back clears `worker` and `started_at`."""
    ctx.db.run(
        f"""
        {_INSERT}
        SELECT {ORIGIN}, attempt, started_at, '{TAKEN}', worker, NULL, FALSE, NULL, NULL, NULL
        FROM items WHERE number = ANY(:numbers) AND started_at IS NOT NULL
        """,
        numbers=numbers(items),
    )


def was_ever_taken(ctx: Context, item: ItemState) -> bool:
    return item.started_at is not None or bool(
        ctx.db.value(
            f"SELECT 1 FROM events WHERE origin = :origin AND attempt = :attempt AND action = '{TAKEN}' LIMIT 1",
            origin=item.origin,
            attempt=item.attempt,
        )
    )


def with_unknown_outcome(ctx: Context, origins: list[int]) -> set[int]:
    """The origins that were abandoned or taken from their robot by force, and neither resumed nor settled since."""
    runs_in_doubt = Counter[int]()
    just_rejected = set()
    for origin, action, forced, was_seized in ctx.db.rows(
        f"""
        SELECT origin, action, forced, {_WAS_SEIZED} FROM events
        WHERE origin = ANY(:origins) ORDER BY {NUMBER}
        """,
        origins=origins,
    ):
        if action == Status.ABANDONED or was_seized:
            runs_in_doubt[origin] += 1
        elif action == RESUMED:
            runs_in_doubt[origin] -= 1
        elif action == REJECTED:
            just_rejected.add(origin)
        elif action in FINISHED and origin in just_rejected:  # a rejection settles no doubt about earlier runs
            just_rejected.remove(origin)
        elif action in FINISHED and forced:  # a person has settled it; a robot's own ending is not enough
            runs_in_doubt[origin] = 0
    return set(+runs_in_doubt)


def was_ever_in_doubt(ctx: Context, item: ItemState) -> bool:
    """Whether any attempt was abandoned or taken from its robot by force, whatever has happened since."""
    in_doubt = f"origin = :origin AND (action = '{Status.ABANDONED}' OR ({_WAS_SEIZED}))"
    return bool(ctx.db.value(f"SELECT 1 FROM events WHERE {in_doubt} LIMIT 1", origin=item.origin))


def has_events(ctx: Context, item: ItemState) -> bool:
    any_event = "SELECT 1 FROM events WHERE origin = :origin AND attempt = :attempt LIMIT 1"
    return bool(ctx.db.value(any_event, origin=item.origin, attempt=item.attempt))


def under_claim(ctx: Context, item: ItemState, claim: str) -> list[tuple[str, bool, str | None]]:
    """The action, `forced` and note of each event that concerns this claim."""
    return ctx.db.rows(
        "SELECT action, forced, note FROM events WHERE origin = :origin AND attempt = :attempt AND claim = :claim",
        origin=item.origin,
        attempt=item.attempt,
        claim=claim,
    )


def read(ctx: Context, origin: int) -> list[Event]:
    stored = ctx.db.rows(
        f"""
        SELECT at, attempt, action, who, note, forced, old_values, new_values FROM events
        WHERE origin = :origin ORDER BY {NUMBER}
        """,
        origin=origin,
    )
    later = [
        Event(
            to_datetime(at),
            attempt,
            action,
            who,
            note,
            bool(forced),
            *(differences.loaded(ctx, each) for each in values),
        )
        for at, attempt, action, who, note, forced, *values in stored
    ]
    has_success = any(event.action == Status.SUCCESS for event in later)
    added, taken = [], []
    for attempt, created_at, created_by, started_at, worker, status, finished_at in ctx.db.rows(
        f"SELECT attempt, created_at, created_by, started_at, worker, status, finished_at FROM items WHERE {ATTEMPTS}",
        origins=[origin],
    ):
        added.append(Event(to_datetime(created_at), attempt, "added", created_by))
        if started_at is not None:
            taken.append(Event(to_datetime(started_at), attempt, TAKEN, worker))
        if status == Status.SUCCESS and not has_success:
            later.append(Event(to_datetime(finished_at), attempt, status, worker))
    return sorted(added + _with_takes_in_order(later, taken), key=lambda event: (event.at, event.attempt))


def _with_takes_in_order(stored: list[Event], still_in_rows: list[Event]) -> list[Event]:
    """Moves each "taken" event to where its hold began.

    It is stored only after the hold ends, and Windows' clock is too coarse to sort by time.
    """
    put_back: dict[int, list[int]] = defaultdict(lambda: [-1, -1])
    placed = []
    for place, event in enumerate(stored):
        if event.action in ("released", ASKED, Status.POSTPONED):
            put_back[event.attempt].append(place)
        placed.append((put_back[event.attempt][-2] + 0.5 if event.action == TAKEN else place, event))
    placed += [(put_back[event.attempt][-1] + 0.5, event) for event in still_in_rows]
    return [event for _, event in sorted(placed, key=lambda pair: pair[0])]
