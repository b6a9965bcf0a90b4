"""Hides an item's secret, and its queue's secret assets, in the notes, errors and results that people read."""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NoReturn, Protocol, TypeVar

from worktray.engine.core import cipher
from worktray.engine.core.context import Context
from worktray.engine.core.queue_rows import QueueRow
from worktray.model import hiding, shortening
from worktray.model.enums import Role
from worktray.model.errors import InvalidInput
from worktray.model.items import NewItem
from worktray.model.parsing.digits import decode_stored
from worktray.model.parsing.json_text import decode
from worktray.protocol import wire

Text = TypeVar("Text", str, str | None)

MARKER = hiding.MARKER
_LEFT_OUT = "[...]"
_MOST_CACHED = 1024
_in_results: dict[object, set[str]] = {}
"""The spellings of a queue's secret assets, as JSON writes them."""


class StoredItem(Protocol):
    number: int
    has_secret: bool


def hidden(ctx: Context, items: Iterable[StoredItem], text: Text) -> Text:
    """Redacts these items' secrets from a note, an error or a remark, which every viewer can read."""
    if not text:
        return text
    hide = ctx.hide_secrets or _note_hider(ctx, _with_secrets(items))
    return hide(text)


def hidden_in_error(ctx: Context, items: Sequence[StoredItem], error: Text) -> Text:
    """Like `hidden`, but also widens the cut in a shortened error, which may have split a secret."""
    error = hidden(ctx, items, error)
    return shortening.with_wider_cut(error) if error and _with_secrets(items) else error


def hide_for_all(ctx: Context, numbers: Sequence[int]) -> None:
    """Redacts the secrets of all these items for the rest of the call, because a bulk change gives all one note."""
    hider = cache(lambda: cache(_note_hider(ctx, numbers)))
    ctx.hide_secrets = lambda text: hider()(text)


def hidden_in_values(ctx: Context, item: StoredItem, *values: Any) -> list[Any]:
    """Redacts the item's secret from each text and number in these JSON values, and the long values of assets."""
    if not item.has_secret:
        return list(values)
    hide = _hider(ctx, [item.number], shortest_of_assets=_shortest_asset_in_data(ctx))
    return [_each_value(value, hide) for value in values]


def check_without_leak(
    ctx: Context, item: StoredItem, check: Callable[[str], None], text: str, by_caller: bool
) -> None:
    """Runs a schema check on JSON text, and keeps the item's secrets out of its error.

    `by_caller` is true if the caller wrote the text, which is then redacted like a note.
    """
    try:
        check(text)
    except InvalidInput:
        if not item.has_secret:
            raise
        hide = (_note_hider if by_caller else _hider)(ctx, [item.number])
        raise_redacted_error(check, wire.encode(_each_value(decode_stored(text.encode()), hide)).decode())


def raise_redacted_error(check: Callable[[str], None], redacted: str) -> NoReturn:
    """Repeats a failed check on the redacted text, to get an error that quotes no secret.

    Redacting the first error would miss a secret that the error has cut short.
    """
    check(redacted)
    raise InvalidInput("A value breaks the schema in a way that cannot be told without a secret.") from None


def shown_and_sealed(ctx: Context, items: Iterable[StoredItem], result: str) -> tuple[str, str | None]:
    """A result's JSON text as people read it, and if that differs, encrypted as it was given.

    A result is data, such as an amount, so only long values are hidden: a short one would match by chance.
    """
    try:
        of_assets, own = _spellings(ctx, _with_secrets(items), hiding.LONG, _shortest_asset_in_data(ctx))
    except InvalidInput:  # a process that has no key was not given the secret either
        return result, None
    if not (of_assets or own):
        return result, None
    given = decode_stored(result.encode())
    shown = _each_value(given, hiding.hider(of_assets, own), also_keys=True)
    return (result, None) if shown == given else (wire.encode(shown).decode(), cipher.seal(result))


def result_as_given(ctx: Context, item: StoredItem) -> str | None:
    ((shown, sealed),) = ctx.db.rows(
        "SELECT result, sealed_result FROM items WHERE number = :number", number=item.number
    )
    result: str | None = cipher.unseal(sealed).decode() if sealed else shown
    return result


def _each_value(value: Any, hide: Callable[[str], str], also_keys: bool = False) -> Any:
    if isinstance(value, dict):
        # A redacted key is numbered, so that two of them stay apart.
        keys = (f"{hide(key)} {n}" if also_keys and hide(key) != key else key for n, key in enumerate(value, 1))
        return {key: _each_value(member, hide, also_keys) for key, member in zip(keys, value.values(), strict=True)}
    if isinstance(value, list):
        return [_each_value(member, hide, also_keys) for member in value]
    text = hide(str(value))
    return value if isinstance(value, bool | None) or text == str(value) else text


def without_payload(text: str, payload: str, name: str | None) -> str:
    """Takes the payload's values out of an error that leaves the tray in an event. The item's name may stay."""
    values = [each for each in hiding.values(decode_stored(payload)) if each != name]
    return hiding.without(hiding.spellings(values, shortest=hiding.SHORT + 1), text, _LEFT_OUT)


def for_queues(ctx: Context, numbers: Sequence[int]) -> Callable[[str], str]:
    """A function that redacts these queues' secret assets from a text."""
    return partial(hiding.without, _of_queues(ctx, numbers))


def hidden_remarks(ctx: Context, queue: QueueRow, items: Sequence[NewItem]) -> list[str | None]:
    """The remarks of items that are not stored yet, each without the queue's assets and its own secret."""
    of_assets = _of_queues(ctx, [queue.number]) if queue.assets_version else set()
    return [
        item.remarks and hiding.hider(of_assets, hiding.spellings(item.secret and item.secret.value()))(item.remarks)
        for item in items
    ]


def _of_queues(ctx: Context, numbers: Sequence[int]) -> set[str]:
    return _asset_spellings(ctx.db.column(_ASSETS_OF_QUEUES, numbers=numbers), _shortest_in_notes(ctx)[1])


def is_kept_from_caller(ctx: Context, number: int) -> bool:
    """Whether the caller gets nothing unhidden of this item, even with its claim.

    An operator takes no item from a queue with secret assets, but may find a robot's claim in a log.
    """
    has_assets = f"SELECT 1 FROM queues WHERE {_THEIR_QUEUES} AND assets_version IS NOT NULL"
    return ctx.caller.is_operator and bool(ctx.db.value(has_assets, numbers=[number]))


def may_quote_assets(ctx: Context, queue: QueueRow, result: str) -> bool:
    """Whether a result's JSON text contains one of the queue's secret assets. They are cached until they change."""
    key = queue.number, queue.assets_version, cipher.keys()
    if (spellings := _in_results.get(key)) is None:
        if len(_in_results) > _MOST_CACHED:
            _in_results.clear()
        spellings = _asset_spellings(ctx.db.column(_ASSETS_OF_QUEUES, numbers=[queue.number]), hiding.LONG)
        spellings = _in_results[key] = {wire.encode(each).decode()[1:-1] for each in spellings}
    return any(map(result.__contains__, spellings))


def _with_secrets(items: Iterable[StoredItem]) -> list[int]:
    return [item.number for item in items if item.has_secret]


def _assets_of(which_queues: str) -> str:
    names = f"SELECT name FROM queues WHERE {which_queues}"
    is_theirs = f"is_secret AND EXISTS (SELECT 1 FROM json_elements(assets.queues) WHERE value IN ({names}))"
    return f"SELECT sealed || ' ' || coalesce(sealed_before, '') FROM assets WHERE {is_theirs}"


_ASSETS_OF_QUEUES = _assets_of("number = ANY(:numbers)")
_THEIR_QUEUES = "number IN (SELECT queue_number FROM items WHERE number = ANY(:numbers))"
_SEALED_FOR_ITEMS = f"""
    SELECT secret, FALSE FROM items WHERE number = ANY(:numbers) AND secret IS NOT NULL UNION ALL
    SELECT *, TRUE FROM ({_assets_of(_THEIR_QUEUES)}) AS theirs
"""


def _spellings(
    ctx: Context, numbers: Sequence[int], shortest: int = 1, shortest_of_assets: int = 1
) -> tuple[set[str], set[str]]:
    """Those of these items' assets, and of their own secrets. Raises `InvalidInput` if it cannot decrypt the latter."""
    rows = ctx.db.rows(_SEALED_FOR_ITEMS, numbers=numbers) if numbers else []
    own = [decode(cipher.unseal(sealed)) for sealed, is_asset in rows if not is_asset]
    # An operator cannot take items from a queue with secret assets, so it must not be able to guess their secrets.
    if ctx.caller.is_operator and len(own) < len(rows):
        shortest = max(shortest, hiding.LONG)
    of_assets = _asset_spellings((sealed for sealed, is_asset in rows if is_asset), shortest_of_assets)
    return of_assets, hiding.spellings(own, shortest) if own else set()


def _asset_spellings(stored: Iterable[str], shortest: int) -> set[str]:
    keys = cipher.keys()
    return set().union(*(_of_one_asset(sealed, shortest, keys) for values in stored for sealed in values.split()))


@lru_cache(maxsize=_MOST_CACHED)
def _of_one_asset(sealed: str, shortest: int, keys: object) -> set[str]:
    """Cached for as long as the `keys` are the same. A process that cannot decrypt an asset was never given it."""
    return hiding.spellings(decode(cipher.unseal_if_able(sealed) or b"null"), shortest)


def _shortest_in_notes(ctx: Context) -> tuple[int, int]:
    """The shortest values to redact from this caller's notes: of an item's secret, and of assets.

    A caller could find a short secret by listing every PIN in a note, and seeing which one is redacted. So short
    values are redacted only for callers who may read them anyway.
    """
    if ctx.caller.is_dispatcher:  # it knows no asset, and could try any number of passwords in its drafts
        return 1, sys.maxsize
    if not ctx.caller.has_role(Role.ROBOT):  # an approver, or a viewer who decides
        return hiding.LONG, hiding.LONG
    return 1, hiding.LONG if ctx.caller.is_operator else 1


def _shortest_asset_in_data(ctx: Context) -> int:
    return max(hiding.LONG, _shortest_in_notes(ctx)[1])


def _note_hider(ctx: Context, numbers: Sequence[int]) -> Callable[[str], str]:
    return _hider(ctx, numbers, *_shortest_in_notes(ctx))


def _hider(
    ctx: Context, numbers: Sequence[int], shortest: int = 1, shortest_of_assets: int = 1
) -> Callable[[str], str]:
    try:
        return hiding.hider(*_spellings(ctx, numbers, shortest, shortest_of_assets))
    except InvalidInput:  # reporting a failure must not fail
        return lambda _: "[hidden, because it may quote the item's secret and WORKTRAY_KEY cannot open that]"
