"""Connections, transactions, waking waiters, migrations, and the few differences between the databases."""

import re

from worktray.model.errors import InvalidInput, missing_extra
from worktray.storage.base import Storage
from worktray.storage.schema import bring_up_to_date


def open_storage(url: str, *, create: bool = True, timeout: float = 60) -> Storage:
    """Opens a database, and sets its tables up if `create` allows."""
    storage = _storage_for(url, create, timeout)
    try:
        bring_up_to_date(storage, create)
    except BaseException:
        storage.close()
        raise
    return storage


def _storage_for(url: str, create: bool, timeout: float) -> Storage:
    if url.startswith(("postgresql://", "postgres://")):
        try:
            from worktray.storage.postgres import Postgres
        except ImportError:
            raise missing_extra("PostgreSQL", "postgres") from None
        return Postgres(url, timeout)
    if looks_like_address(url):
        raise InvalidInput("That is no database. Give a file's path, or a URL that starts with postgresql://.")

    from worktray.storage.sqlite import Sqlite

    return Sqlite(url, create, timeout)


def looks_like_address(path: str) -> bool:
    """Whether the text looks like a server's address. Never quote it in a message: it may hold a password."""
    return bool(re.search(r"(?i)://|^(postgres(ql)?|https?):|password\s*=|:[^/\\]*@", path))
