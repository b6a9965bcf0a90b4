"""Finds the values of secrets in text, and hides them. The tray does that for what it stores, a robot for its log."""

import re
from collections.abc import Callable, Iterator, Set
from functools import cache

from worktray.model.escaped_forms import escaped_forms

MARKER = "[secret]"
SHORT = 3
"""A value of up to this length only matches as a whole word: it occurs inside too many others."""
LONG = 8
"""A value of at least this length does not match by chance, so it is hidden in data too."""
_PIECE = 512


_known: frozenset[str] = frozenset()


def remember(secret: object) -> None:
    """From now on, `hide_known` hides this secret in this process."""
    global _known
    if not (found := spellings(secret)) <= _known:
        _known |= found


def knows_any() -> bool:
    return bool(_known)


def forget_all() -> None:
    global _known
    _known = frozenset()


def hide_known(text: str, own: Set[str] = frozenset()) -> str:
    """Hides what this process has read, and then `own`, the spellings of an item's secret."""
    if own:
        return hider(_known, own)(text)
    return without(_known, text) if _known else text


def hide_known_for_item(text: str, secret: object) -> str:
    """Leaves the item's secret to the tray, unless a known value is inside it: the tray could not find the rest."""
    if (hidden := hide_known(text)) == text or secret is None:
        return hidden
    return hide_known(text, {each for each in spellings(secret) if without(_known, each) != each})


def hider(of_assets: Set[str], own: Set[str]) -> Callable[[str], str]:
    """Hides assets, and then an item's own secret.

    In the other order, whoever adds an item could choose a secret that cuts into a password, and read the rest of it.
    """
    # The item's secret may hold an asset's value, such as a user name, which is hidden by then.
    own_as_left = cache(lambda: own | {without(of_assets, each) for each in own})

    def hide(text: str) -> str:
        text = without(of_assets, text)
        return without(own_as_left() if MARKER in text else own, text)

    return hide


def spellings(secret: object, shortest: int = 1) -> set[str]:
    """Each value of the secret, as it is and in the escaped forms that programs print."""
    whole = [value for value in values(secret) if value.strip() and len(value) >= shortest]
    # Many texts drop the white space that was pasted with a value, and a log takes a private key line by line.
    whole += [bare for value in whole if (bare := value.strip()) != value and len(bare) >= shortest]
    lines = [line.strip() for value in whole for line in value.splitlines() if line != value]
    lines = [line for line in lines if len(line) >= max(shortest, SHORT + 1)]
    # A long text is cut in the middle, perhaps inside a long value.
    pieces = [piece for value in whole if len(value) >= 2 * _PIECE for piece in _pieces(value)]
    return set().union(*map(escaped_forms, whole + lines + pieces))


def _pieces(value: str) -> list[str]:
    """The last one takes the rest, so that none is short enough to match by chance."""
    starts = range(0, len(value) - _PIECE + 1, _PIECE)
    return [value[start : start + _PIECE] for start in starts[:-1]] + [value[starts[-1] :]]


def without(spellings: Set[str], text: str, marker: str = MARKER) -> str:
    if not (found := list(filter(text.__contains__, spellings))):
        return text
    # Match the marker too, so that hiding twice changes nothing.
    found = sorted([marker, *found], key=len, reverse=True)
    patterns = (re.escape(each) if len(each) > SHORT else rf"(?<![^\W_]){re.escape(each)}(?![^\W_])" for each in found)
    return re.sub("|".join(patterns), marker, text)


def values(secret: object) -> Iterator[str]:
    """Each text and number in a JSON value."""
    if isinstance(secret, dict | list):
        for member in secret.values() if isinstance(secret, dict) else secret:
            yield from values(member)
    elif not isinstance(secret, bool | None):
        yield str(secret)
