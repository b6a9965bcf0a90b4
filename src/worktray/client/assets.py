"""A tray's assets, and how a robot's code finds them without being handed the tray."""

import builtins
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from worktray.client import supervised
from worktray.client.link import Link
from worktray.model import hiding
from worktray.model.assets import MACHINE_VARIABLE, QUEUE_VARIABLE, Asset, AssetValue
from worktray.model.errors import InvalidInput
from worktray.protocol.operations.assets import DeleteAsset, GetAsset, ListAssets, RotateKey, SetAsset

robots_link: ContextVar[Link | None] = ContextVar("robots_link", default=None)
"""The link of the robot whose session or handler is running."""
last_read: dict[str, AssetValue] = {}
"""The value that this process's robots last read of each asset. `up` asks after a refused login."""
on_new_secret: list[Callable[[Any], None]] = []
"""Each gets a secret value before the robot's code does."""


class Assets:
    def __init__(self, link: Link) -> None:
        self._link = link

    def set(
        self,
        name: str,
        value: Any,
        *,
        secret: bool = True,
        queues: str | Iterable[str] | None = None,
        machine: str | None = None,
        description: str = "",
        merge: bool = False,
    ) -> Asset:
        """Creates an asset, or changes its value: any JSON of up to 64 KiB. Robots get it at their next read.

        `queues` are those whose robots may read it, which a secret asset must name. For another, `[]` means all.
        Left out, `queues` and `description` stay as they are. With `machine`, the value replaces the general one there.
        With `merge`, `value` has only the fields to change.
        """
        about = {"secret": secret, "queues": queues, "machine": machine, "description": description}
        return self._link.call(SetAsset.parse({"name": name, "value": value, "merge": merge, **about}))

    def get(self, name: str) -> Any:
        """The present value, for the machine in `WORKTRAY_MACHINE`. Raises `AssetNotFound` if there is none."""
        return read(self._link, name, by_robot=bool(robots_link.get() or os.environ.get(QUEUE_VARIABLE)))

    def list(self) -> builtins.list[Asset]:
        """Every value of every asset, by name. A secret's `value` is None."""
        return self._link.call(ListAssets())

    def delete(self, name: str, *, machine: str | None = None) -> None:
        """Deletes the asset with all its values, or with `machine` only that machine's own."""
        self._link.call(DeleteAsset.parse({"name": name, "machine": machine}))


@contextmanager
def read_from(link: Link) -> Iterator[None]:
    """Within the block, and in the tasks and slots that it starts, `worktray.asset` reads from this link."""
    before = robots_link.set(link)
    try:
        yield
    finally:
        robots_link.reset(before)


def read(link: Link, name: str, by_robot: bool = True) -> Any:
    where = {"machine": os.environ.get(MACHINE_VARIABLE), "queue": os.environ.get(QUEUE_VARIABLE) or None}
    found = link.call(GetAsset.parse({"name": name, **where}))
    if by_robot:
        if found.secret and getattr(last_read.get(found.name), "version", None) != found.version:
            hiding.remember(found.value)
            supervised.note_secret_read()
            for tell in on_new_secret:
                tell(found.value)
        last_read[found.name] = found
    return found.value


def rotate_key(link: Link) -> int:
    encrypted, unreadable, after = 0, Counter[str](), None
    while True:
        step = link.call(RotateKey(after=after))
        encrypted += step.encrypted
        unreadable.update(step.unreadable)
        if (after := step.next) is None:
            break
    if unreadable:
        places = ", ".join(f"{count:,} in {table}" for table, count in unreadable.items())
        raise InvalidInput(
            f"No key in WORKTRAY_KEY opens some secrets: {places}. They are unchanged, and all others now have the "
            "first key. Add the missing key, after a comma, and rotate again."
        )
    return encrypted
