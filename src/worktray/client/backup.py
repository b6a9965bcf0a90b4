"""Writes a backup under a temporary name and renames it when complete, so that a partial one never has the name."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from worktray.client.link import Link
from worktray.files.paths import sync_folder
from worktray.model.errors import InvalidInput, Unavailable
from worktray.model.ids import new_id
from worktray.storage import looks_like_address
from worktray.storage.transfer import require_one_file


def back_up(path: str, link: Link) -> None:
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
            require_one_file(whole)
            whole.rename(target)
        sync_folder(target.parent)
    except OSError as error:
        raise Unavailable(
            f"Cannot back up to {target}: {error.strerror}. Check the free space and the file permissions."
        ) from None
