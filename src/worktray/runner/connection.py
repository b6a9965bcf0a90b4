"""How to reach the tray, as it is passed to a robot. A robot may change its folder, so paths are absolute."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from worktray import Tray, connect
from worktray.protocol.operations.base import Answer, Operation
from worktray.storage import looks_like_address

_POSTGRES_FILES = ("passfile", "sslcert", "sslcrl", "sslcrldir", "sslkey", "sslrootcert")
_POSTGRES_FILE_OPTION = re.compile(rf"([?&](?:{'|'.join(_POSTGRES_FILES)})=)([^&]+)")
_FILE_VARIABLES = (
    *("WORKTRAY_CA_FILE", "SSL_CERT_FILE", "PGSERVICEFILE"),
    *(f"PG{name.upper()}" for name in _POSTGRES_FILES),
)


class Connection(NamedTuple):
    url: str
    worker: str | None
    timeout: float

    def open(self, create: bool = False) -> Tray:
        return connect(self.url, worker=self.worker, create=create, timeout=self.timeout)


def call(tray: Tray, operation: Operation[Answer]) -> Answer:
    """For the operations that only `run` and `up` use, which therefore have no public method."""
    return tray._link.call(operation)


def absolute_url(url: str) -> str:
    if looks_like_address(url):
        return _POSTGRES_FILE_OPTION.sub(lambda found: found[1] + quote(_absolute(unquote(found[2]))), url)
    return url if url == ":memory:" else _absolute(url)


def absolute_variables() -> dict[str, str]:
    """The environment variables that name files needed to connect, with their paths made absolute."""
    return {name: _absolute(path) for name in _FILE_VARIABLES if (path := os.environ.get(name))}


def _absolute(path: str) -> str:
    # "system" is libpq's word for the system's certificates.
    return path if path == "system" else str(Path(path).expanduser().absolute())


@contextmanager
def changed_environment(changes: Mapping[str, str | None]) -> Iterator[None]:
    """None removes a variable."""
    before = {name: os.environ.get(name) for name in changes}
    _set(changes)
    try:
        yield
    finally:
        _set(before)


def _set(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
