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

_MARKER = "[secret]"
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


def hidden_in_result(ctx: Context, items: Iterable[StoredItem], result: str) -> str:
    """Redacts a result's JSON text. It is data, such as a receipt's number, so a chance match must not damage it."""
    sealed = _sealed(ctx, [item.number for item in items if item.has_secret])
    try:
        spellings = _spellings([decode(cipher.unseal(each)) for each in sealed]) if sealed else set()
    except InvalidInput:  # a process that has no key was not given the secret either
        return result
    whole = {each for each in spellings if len(each) > _SHORT}
    inside = {each for each in spellings if len(each) >= _LONG}
    if not whole:
        return result
    given = decode_stored(result.encode())
    redacted = _each_value(given, lambda text: _MARKER if text in whole else _without(inside, text), also_keys=True)
    return result if redacted == given else wire.encode(redacted).decode()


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


def _sealed(ctx: Context, numbers: Sequence[int]) -> list[str]:
    of_items = "SELECT secret FROM items WHERE number = ANY(:numbers) AND secret IS NOT NULL"
    return ctx.db.column(of_items, numbers=numbers) if numbers else []


def _hider(sealed: list[str]) -> Callable[[str], str]:
    try:
        return partial(_without, _spellings([decode(cipher.unseal(each)) for each in sealed])) if sealed else str
    except InvalidInput:  # reporting a failure must not fail
        return lambda _: "[hidden, because it may quote the item's secret and WORKTRAY_KEY cannot open that]"


def _spellings(secret: object) -> set[str]:
    """Each value of the secret, as it is and in the escaped forms that programs print."""
    import json
    from urllib.parse import quote, quote_plus

    return {
        spelling
        for value in filter(str.strip, _values(secret))
        for spelling in (
            *(value, quote(value), quote(value, safe=""), quote_plus(value), repr(value)[1:-1]),
            *(json.dumps(value, ensure_ascii=in_ascii)[1:-1] for in_ascii in (True, False)),
        )
    }


def _without(spellings: set[str], text: str) -> str:
    # Match the marker too, so that redacting twice changes nothing.
    found = sorted([_MARKER, *filter(text.__contains__, spellings)], key=len, reverse=True)
    # A short value, such as a card's check digits, only matches as a whole word: it occurs inside too many others.
    patterns = (re.escape(each) if len(each) > _SHORT else rf"(?<![^\W_]){re.escape(each)}(?![^\W_])" for each in found)
    return re.sub("|".join(patterns), _MARKER, text)


def _values(secret: object) -> Iterator[str]:
    if isinstance(secret, dict | list):
        for member in secret.values() if isinstance(secret, dict) else secret:
            yield from _values(member)
    elif not isinstance(secret, bool | None):
        yield str(secret)
