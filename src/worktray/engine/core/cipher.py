"""Encrypts what is stored as a secret. The first key in WORKTRAY_KEY encrypts, and any of them decrypts."""

import os
from functools import lru_cache
from typing import TYPE_CHECKING, AnyStr

from worktray.model.errors import InvalidInput

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

_WHERE = "WORKTRAY_KEY of the process that opens the database"


def new_key() -> str:
    from cryptography.fernet import Fernet

    return Fernet.generate_key().decode()


def keys() -> tuple[str, ...]:
    return tuple(os.environ.get("WORKTRAY_KEY", "").replace(",", " ").split())


def require_key() -> None:
    _cipher(keys())


def seal(text: str) -> str:
    return seal_bytes(text.encode()).decode()


def seal_bytes(content: bytes) -> bytes:
    return _cipher(keys()).encrypt(content)


def unseal(sealed: str | bytes, what: str = "The item's secret") -> bytes:
    if (opened := _opened(sealed, keys())) is None:
        raise InvalidInput(f"{what} was encrypted with a key that is not in {_WHERE}. Add that key, after a comma.")
    return opened


def unseal_if_able(sealed: str) -> bytes | None:
    """None if the key is missing or wrong."""
    try:
        return unseal(sealed)
    except InvalidInput:
        return None


def is_current(sealed: str, text: str) -> bool:
    """Whether `seal` could have made it now: it holds this text, under the first key."""
    return _opened(sealed, keys()[:1]) == text.encode()


def under_first_key(sealed: AnyStr) -> AnyStr | None:
    """The same secret under the first key. It is unchanged if it has that key already, and None if no key opens it."""
    if _opened(sealed, keys()[:1]) is not None:
        return sealed
    if (opened := _opened(sealed, keys()[1:] or keys())) is None:
        return None
    again = _cipher(keys()).encrypt(opened)
    return again.decode() if isinstance(sealed, str) else again


def _opened(sealed: str | bytes, keys: tuple[str, ...]) -> bytes | None:
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(keys).decrypt(sealed)
    except InvalidToken:
        return None


@lru_cache(maxsize=4)
def _cipher(keys: tuple[str, ...]) -> "MultiFernet":
    from cryptography.fernet import Fernet, MultiFernet

    if not keys:
        raise InvalidInput(f"A secret needs a key, and {_WHERE} is not set. 'worktray key' makes one.")
    try:
        return MultiFernet(map(Fernet, keys))
    except ValueError:
        raise InvalidInput(f"{_WHERE} is not a list of keys. 'worktray key' makes one.") from None
