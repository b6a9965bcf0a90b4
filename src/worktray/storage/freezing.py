"""A tray that is being moved, or was moved, refuses changes.

Triggers do that, so it also holds for processes that are already connected, and no other tray pays for a check.
"""

from typing import Literal, NamedTuple

from worktray.model.errors import TrayMoved
from worktray.model.parsing.times import to_datetime
from worktray.storage.base import Conflict, Mode, Storage, Transaction
from worktray.storage.schema import VERSION_TABLE

# These stay writable, so that people can still sign in, read, back up and undo the move, with an audit trail.
_WRITABLE_TABLES = {VERSION_TABLE, "moves", "audit", "receipts", "sessions", "wakeups", "doorbells"}
_ADVICE = {
    "leaving": (
        "This tray refuses changes, because a move to {destination} began at {at}. If that move is no longer running, "
        "run it again to finish it, or run 'worktray move --undo' to go on working here."
    ),
    "left": (
        "This tray was moved to {destination} at {at}, and refuses changes. Connect to the new one. To undo the move, "
        "stop all work in the new tray, and run 'worktray move --undo' on this one."
    ),
    "arriving": (
        "This tray refuses changes, because the move into it that began at {at} has not finished. If that move is no "
        "longer running, run it again on the old tray. If it was undone, delete this copy."
    ),
}


class Move(NamedTuple):
    id: str
    state: Literal["leaving", "left", "arriving"]
    destination: str
    at: float

    def __str__(self) -> str:
        return _ADVICE[self.state].format(destination=self.destination, at=f"{to_datetime(self.at):%Y-%m-%d %H:%M %Z}")


def current_move(db: Transaction) -> Move | None:
    rows = db.rows("SELECT id, state, destination, at FROM moves")
    return Move(*rows[0]) if rows else None


def freeze(db: Transaction, move: Move) -> None:
    """Waits for running writes. Once this commits, no other write can."""
    unfreeze(db)
    db.run("INSERT INTO moves VALUES (:id, :state, :destination, :at)", **move._asdict())
    db.refuse_changes(sorted(set(db.tables()) - _WRITABLE_TABLES))


def unfreeze(db: Transaction) -> None:
    db.run("DELETE FROM moves")
    db.allow_changes()


def refusal(storage: Storage) -> Exception:
    """The error for a change that a trigger has just refused."""
    move = storage.run(Mode.READ, current_move)
    return TrayMoved(str(move)) if move else Conflict("a move was just undone")
