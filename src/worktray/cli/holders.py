"""What `take` and `run` both do with a held item."""

from typing import Any

from worktray import HeldItem


def held_fields(item: HeldItem) -> dict[str, Any]:
    """The item as a robot in another language gets it."""
    return item.to_dict() | {"claim": item.claim, "secret": item.secret}


def put_back(item: HeldItem, was_parked: bool) -> None:
    """Returns an item whose work has not begun to the state that it was taken from."""
    if was_parked:
        item.postpone()
    else:
        item.release()
