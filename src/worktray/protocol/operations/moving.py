"""The steps of a move that run on the old tray. `tray.move` calls them, and copies the tray in between."""

from typing import ClassVar

from worktray.model.enums import Role
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import Guid, Text
from worktray.protocol.operations.base import Operation, route


class OnMove(Checked, kw_only=True):
    needs_all_queues: ClassVar[bool] = True


@route("PUT /v1/moves/{move}", Role.ADMIN, audit="move begun")
class BeginMove(OnMove, Operation[None], kw_only=True):
    """Refuse all changes from now on. `destination` is shown to whoever is refused, so it must hold no password."""

    move: Guid
    destination: Text


@route("POST /v1/moves/{move}/finish", Role.ADMIN, audit="moved")
class FinishMove(OnMove, Operation[None], kw_only=True):
    """Confirm that the copy is complete. The new tray accepts work only after this."""

    move: Guid


@route("POST /v1/undo-move", Role.ADMIN, audit="move undone")
class UndoMove(OnMove, Operation[bool], kw_only=True):
    """Accept changes again. Returns whether the queues were paused, which happens if the move had finished.

    With `move`, it undoes that move alone, and only if it has not finished.
    """

    move: Guid | None = None
