"""Encrypts what is stored as a secret. The first key in WORKTRAY_KEY encrypts, and any of them decrypts."""

import os
from functools import lru_cache
from typing import TYPE_CHECKING

from worktray.model.errors import InvalidInput

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

_WHERE = "WORKTRAY_KEY of the process that opens the database"


def new_key() -> str:
    from cryptography.fernet import Fernet

    return Fernet.generate_key().decode()


def seal(text: str) -> str:
    return _cipher(os.environ.get("WORKTRAY_KEY", "")).encrypt(text.encode()).decode()


def is_current(sealed: str, text: str) -> bool:
    """Whether `seal` could have made it now: it holds this text, under the first key."""
    from cryptography.fernet import InvalidToken

    first_key = "".join(os.environ.get("WORKTRAY_KEY", "").replace(",", " ").split()[:1])
    try:
        return _cipher(first_key).decrypt(sealed) == text.encode()
    except InvalidToken:
        return False


def unseal(sealed: str) -> bytes:
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(os.environ.get("WORKTRAY_KEY", "")).decrypt(sealed)
    except InvalidToken:
        raise InvalidInput(
            f"The item's secret was encrypted with a key that is not in {_WHERE}. Add that key, after a comma."
        ) from None


@lru_cache(maxsize=1)
def _cipher(keys: str) -> "MultiFernet":
    from cryptography.fernet import Fernet, MultiFernet

    if not keys.strip():
        raise InvalidInput(f"A secret needs a key, and {_WHERE} is not set. 'worktray key' makes one.")
    try:
        return MultiFernet(Fernet(key) for key in keys.replace(",", " ").split())
    except ValueError:
        raise InvalidInput(f"{_WHERE} is not a list of keys. 'worktray key' makes one.") from None
