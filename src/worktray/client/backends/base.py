"""The backend interface. Everything that a tray does is an operation sent through a backend."""

import os
from collections.abc import Sequence
from typing import Any, Protocol

from worktray.protocol.operations.base import Answer, Operation
from worktray.support.hosts import is_web_address

DEFAULT_URL = "worktray.db"


class Backend(Protocol):
    def call(self, operation: Operation[Answer], worker: str) -> Answer:
        """Runs the operation once. If the answer is not final, it waits up to `wait` for a change before it returns."""

    def call_together(self, operations: Sequence[Operation[Any]], worker: str) -> list[Any]:
        """Runs writes that do not wait in one commit, and returns each one's answer or error."""

    def watch(self, operation: Operation[Any], worker: str) -> bool:
        """Under asyncio: waits in a read-only operation without using a thread. True means that a retry is due."""

    def copy_to(self, url: str, worker: str, move_id: str | None = None) -> None:
        """Copies the whole tray into an empty database: with its queues paused, or as a step of that move."""

    def close(self) -> None: ...


def resolve_url(url: str | os.PathLike[str] | None) -> str:
    return os.fspath(url) if url is not None else os.environ.get("WORKTRAY_URL") or DEFAULT_URL


def open_backend(url: str, token: str | None, ca_file: str | None, create: bool, timeout: float) -> Backend:
    if is_web_address(url):
        from worktray.client.backends.remote import RemoteBackend

        return RemoteBackend(url, token, ca_file, timeout)

    from worktray.client.backends.local import LocalBackend

    return LocalBackend(url, create, timeout)
