"""Backing a tray up, and moving it to another database."""

import shutil
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from worktray.client.link import Link
from worktray.engine import copying
from worktray.engine.core.context import Context
from worktray.files.paths import sync_folder
from worktray.model.access import Caller
from worktray.model.errors import Error, InvalidInput, Unavailable
from worktray.model.ids import new_id
from worktray.protocol.operations.moving import BeginMove, FinishMove, UndoMove
from worktray.storage import freezing, looks_like_address, open_storage, transfer
from worktray.storage.base import Mode, Storage


def back_up(path: str, link: Link) -> None:
    """The file gets its name only when it is whole, so that nobody mistakes a part for a backup."""
    if looks_like_address(path):
        raise InvalidInput("A backup is a file. To fill another database, use copy.")
    target = Path(path)
    try:
        if target.exists() or not target.parent.is_dir():
            raise InvalidInput(f"Cannot back up to {target}. Name a file that does not exist, in a folder that does.")
        with ExitStack() as cleanup:
            # Not mkdtemp: on Windows, a file from its folder keeps its private permissions after it is moved out.
            (folder := target.with_name(f".worktray-{new_id()[-12:]}")).mkdir()
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            whole = folder / "backup.db"
            link.backend.copy_to(str(whole), link.worker)
            transfer.require_one_file(whole)
            whole.rename(target)
        sync_folder(target.parent)
    except OSError as error:
        raise Unavailable(
            f"Cannot back up to {target}: {error.strerror}. Check the free space and the file permissions."
        ) from None


def move(link: Link, url: str) -> None:
    """Wherever the move is cut off, at most one of the two trays works.

    1. The old tray begins to refuse changes.
    2. The new one gets everything in one commit, and refuses changes too.
    3. The old one records that it has moved. Until then, undoing the move is harmless.
    4. The new one begins to work.
    """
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
