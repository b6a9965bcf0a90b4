"""Moving a tray to another database. Wherever the move is cut off, at most one of the two trays works.

1. The old tray begins to refuse changes.
2. The new one gets everything in one commit, and refuses changes too.
3. The old one records that it has moved. Until then, undoing the move is harmless.
4. The new one begins to work.
"""

from contextlib import closing, suppress

from worktray.client.link import Link
from worktray.engine import copying
from worktray.engine.core.context import Context
from worktray.model.access import Caller
from worktray.model.errors import Error, Unavailable
from worktray.model.ids import new_id
from worktray.protocol.operations.moving import BeginMove, FinishMove, UndoMove
from worktray.storage import freezing, open_storage, transfer
from worktray.storage.base import Mode, Storage


def move(link: Link, url: str) -> None:
    with closing(open_storage(url)) as target:
        earlier = target.run(Mode.READ, freezing.current_move)
        move_id = earlier.id if earlier and earlier.state == "arriving" else _send(link, url, target)
        try:
            link.call(FinishMove(move=move_id))
            target.run(Mode.WRITE, lambda db: copying.open_new_tray(Context(db, Caller(link.worker)), move_id))
        except Unavailable as error:
            raise Unavailable(
                f"{error} Both trays may refuse changes now. Run the move again to finish it.", True
            ) from None


def _send(link: Link, url: str, target: Storage) -> str:
    target.run(Mode.READ, lambda db: transfer.require_empty(db, target.name))
    move_id = new_id()
    try:
        link.call(BeginMove(move=move_id, destination=target.name))
        link.backend.copy_to(url, link.worker, move_id)
    except BaseException:
        with suppress(Error):  # if this fails, the old tray's errors tell each caller what to do
            link.call(UndoMove(move=move_id))
        raise
    return move_id
