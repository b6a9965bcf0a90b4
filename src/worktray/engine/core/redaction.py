"""Hides secrets in the notes, errors and results that people read."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any, Protocol, TypeVar

from worktray.engine.core import cipher
from worktray.engine.core.context import Context
from worktray.model.errors import InvalidInput
from worktray.model.parsing.digits import decode_stored
from worktray.model.parsing.json_text import decode
from worktray.protocol import wire

Text = TypeVar("Text", str, str | None)

MARKER = "[secret]"
_LEFT_OUT = "[...]"
_SHORT = 3
_LONG = 8


class StoredItem(Protocol):
    number: int
    has_secret: bool


def hidden(ctx: Context, items: Iterable[StoredItem], text: Text) -> Text:
    """Redacts these items' secrets from a note, an error or a remark, which every viewer can read."""
    if not text:
        return text
    hide = ctx.hide_secrets or _hider(_sealed(ctx, [item.number for item in items if item.has_secret]))
    return hide(text)


def hide_for_all(ctx: Context, numbers: Sequence[int]) -> None:
    """Redacts the secrets of all these items for the rest of the call, because a bulk change gives all one note."""
    hider = cache(lambda: cache(_hider(_sealed(ctx, numbers))))
    ctx.hide_secrets = lambda text: hider()(text)


def hidden_in_values(ctx: Context, item: StoredItem, *values: Any) -> list[Any]:
    """Redacts the item's secret from each text and number in these JSON values."""
    if not item.has_secret:
        return list(values)
    hide = _hider(_sealed(ctx, [item.number]))
    return [_each_value(value, hide) for value in values]


def shown_and_sealed(ctx: Context, items: Iterable[StoredItem], result: str) -> tuple[str, str | None]:
    """A result's JSON text as people read it, and if that differs, encrypted as it was given.

    A result is data, such as an amount, so only long values are hidden: a short one would match by chance.
    """
    sealed = _sealed(ctx, [item.number for item in items if item.has_secret])
    try:
        spellings = _spellings([decode(cipher.unseal(each)) for each in sealed], shortest=_LONG) if sealed else None
    except InvalidInput:  # a process that has no key was not given the secret either
        return result, None
    if not spellings:
        return result, None
    given = decode_stored(result.encode())
    shown = _each_value(given, partial(_without, spellings), also_keys=True)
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


def hidden_in(text: str, secret: object) -> str:
    """Redacts the secret of an item that is not stored yet."""
    return _without(_spellings(secret), text)


def without_payload(text: str, payload: str, name: str | None) -> str:
    """Takes the payload's values out of an error that leaves the tray in an event. The item's name may stay."""
    values = [each for each in _values(decode_stored(payload)) if each != name]
    return _without(_spellings(values, shortest=_SHORT + 1), text, _LEFT_OUT)


def _sealed(ctx: Context, numbers: Sequence[int]) -> list[str]:
    of_items = "SELECT secret FROM items WHERE number = ANY(:numbers) AND secret IS NOT NULL"
    return ctx.db.column(of_items, numbers=numbers) if numbers else []


def _hider(sealed: list[str]) -> Callable[[str], str]:
    try:
        return partial(_without, _spellings([decode(cipher.unseal(each)) for each in sealed])) if sealed else str
    except InvalidInput:  # reporting a failure must not fail
        return lambda _: "[hidden, because it may quote the item's secret and WORKTRAY_KEY cannot open that]"


def _spellings(secret: object, shortest: int = 1) -> set[str]:
    """Each value of the secret, as it is and in the escaped forms that programs print."""
    import json
    from urllib.parse import quote, quote_plus

    return {
        spelling
        for value in filter(str.strip, _values(secret))
        if len(value) >= shortest
        for spelling in (
            *(value, quote(value), quote(value, safe=""), quote_plus(value), repr(value)[1:-1]),
            *(json.dumps(value, ensure_ascii=in_ascii)[1:-1] for in_ascii in (True, False)),
        )
    }


def _without(spellings: set[str], text: str, marker: str = MARKER) -> str:
    # Match the marker too, so that redacting twice changes nothing.
    found = sorted([marker, *filter(text.__contains__, spellings)], key=len, reverse=True)
    # A short value, such as a card's check digits, only matches as a whole word: it occurs inside too many others.
    patterns = (re.escape(each) if len(each) > _SHORT else rf"(?<![^\W_]){re.escape(each)}(?![^\W_])" for each in found)
    return re.sub("|".join(patterns), marker, text)


def _values(secret: object) -> Iterator[str]:
    if isinstance(secret, dict | list):
        for member in secret.values() if isinstance(secret, dict) else secret:
            yield from _values(member)
    elif not isinstance(secret, bool | None):
        yield str(secret)
