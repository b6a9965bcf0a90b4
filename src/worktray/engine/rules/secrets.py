"""Secrets are stored encrypted, under the keys in WORKTRAY_KEY. The first key seals, and any of them opens."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from worktray.model.errors import InvalidInput
from worktray.model.parsing.json_text import decode

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

_SHORT = 3
_WHERE = "WORKTRAY_KEY of the process that opens the database"


def new_key() -> str:
    from cryptography.fernet import Fernet

    return Fernet.generate_key().decode()


def seal(text: str) -> str:
    return _cipher(os.environ.get("WORKTRAY_KEY", "")).encrypt(text.encode()).decode()


def unseal(sealed: str) -> bytes:
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(os.environ.get("WORKTRAY_KEY", "")).decrypt(sealed)
    except InvalidToken:
        raise InvalidInput(
            f"The item's secret was sealed with a key that is not in {_WHERE}. Add that key, after a comma."
        ) from None


def hidden_in(text: str, sealed: str) -> str:
    """The text with each value of the secret blanked out, in the spellings that programs print."""
    import json
    from urllib.parse import quote, quote_plus

    try:
        values = [value for value in _values(decode(unseal(sealed))) if value.strip()]
    except InvalidInput:  # reporting a failure must not fail
        return "[hidden, because it may quote the item's secret and WORKTRAY_KEY cannot open that]"
    spellings = {
        spelling
        for value in values
        for spelling in (
            *(value, quote(value), quote(value, safe=""), quote_plus(value), repr(value)[1:-1]),
            *(json.dumps(value, ensure_ascii=in_ascii)[1:-1] for in_ascii in (True, False)),
        )
    }
    for spelling in sorted(filter(text.__contains__, spellings), key=len, reverse=True):
        # A short one, such as a card's check digits, is part of too many other words.
        alone = rf"(?<![^\W_]){re.escape(spelling)}(?![^\W_])"
        text = text.replace(spelling, "[secret]") if len(spelling) > _SHORT else re.sub(alone, "[secret]", text)
    return text


def _values(secret: object) -> Iterator[str]:
    if isinstance(secret, dict | list):
        for member in secret.values() if isinstance(secret, dict) else secret:
            yield from _values(member)
    elif not isinstance(secret, bool | None):
        yield str(secret)


@lru_cache(maxsize=1)
def _cipher(keys: str) -> "MultiFernet":
    from cryptography.fernet import Fernet, MultiFernet

    if not keys.strip():
        raise InvalidInput(f"A secret needs a key, and {_WHERE} is not set. 'worktray key' makes one.")
    try:
        return MultiFernet(Fernet(key) for key in keys.replace(",", " ").split())
    except ValueError:
        raise InvalidInput(f"{_WHERE} is not a list of keys. 'worktray key' makes one.") from None
