"""The old tray's steps in a move. `tray.move` makes them, and copies the tray in between."""

from typing import ClassVar

from worktray.model.enums import Role
from worktray.model.operations.base import Operation, route
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import Guid, Text


class OnMove(Checked, kw_only=True):
    needs_all_queues: ClassVar[bool] = True


@route("PUT /v1/moves/{move}", Role.ADMIN, audit="move begun")
class BeginMove(OnMove, Operation[None], kw_only=True):
    """Refuse all changes from now on. `destination` is shown to whoever is refused, so it must hold no password."""

    move: Guid
    destination: Text


@route("POST /v1/moves/{move}/finish", Role.ADMIN, audit="moved")
class FinishMove(OnMove, Operation[None], kw_only=True):
    """Confirm that the new tray has everything. Only after this may it begin to work."""

    move: Guid


@route("POST /v1/undo-move", Role.ADMIN, audit="move undone")
class UndoMove(OnMove, Operation[bool], kw_only=True):
    """Accept changes again. It answers whether the queues were paused, because the move had finished.

    With `move`, it undoes that move alone, and only if it has not finished.
    """

    move: Guid | None = None
