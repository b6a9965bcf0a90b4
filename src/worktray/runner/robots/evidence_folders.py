"""The evidence that is on this machine's disk: what a program leaves in its folder, and what a dead robot left."""

import re
import shutil
import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path

from worktray import Error, InvalidInput, Item
from worktray.client.evidence import held_logs
from worktray.model import limits
from worktray.model.attachments import read_attachment
from worktray.protocol.operations.evidence import AddEvidence, AppendLog
from worktray.support.log import log

VARIABLE = "WORKTRAY_EVIDENCE"
OF_ALL_ITEMS = 0
"""Stands for the item's number in the folder of a program that takes its own items."""
_MOST_LOOKED_AT = 10_000
# These are replaced and not refused, because screenshots are often named for a time, with colons.
_NOT_IN_A_NAME = re.compile(r'[/\\:<>"|?*\x00-\x1f\ud800-\udfff]')


def make(robots_folder: str, number: int) -> str | None:
    """An empty folder for the item's program. None if the disk has no room even for that."""
    with suppress(OSError):
        Path(robots_folder).mkdir(mode=0o700, exist_ok=True)  # the system may have cleared its temporary files
        return tempfile.mkdtemp(prefix=f"evidence-{number}-", dir=robots_folder)
    return None


def keep(folder: str | None, item: Item, claim: str) -> None:
    """Stores the folder's files with the item, and removes it. What cannot be kept is logged, and never raised."""
    if folder is None:
        return
    try:
        files = _smallest_first(Path(folder))
        names: set[str] = set()
        for path in files[: limits.EVIDENCE_FILES]:
            name = _NOT_IN_A_NAME.sub("_", str(path.relative_to(folder)))
            while name in names:
                name = f"_{name}"
            names.add(name)
            _keep_file(item, claim, path, name)
        if len(files) > limits.EVIDENCE_FILES:
            raise InvalidInput(f"An attempt keeps {limits.EVIDENCE_FILES} files, and there were {len(files):,}.")
    except (Error, OSError) as error:
        log().warning("Not all evidence of item %s was kept. %s", item.number, error)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _smallest_first(folder: Path) -> list[Path]:
    """Plain files only: reading a pipe could take for ever, and a link may lead anywhere."""
    paths = islice(folder.rglob("*"), _MOST_LOOKED_AT)
    return sorted((path for path in paths if path.is_file() and not path.is_symlink()), key=lambda p: p.stat().st_size)


def _keep_file(item: Item, claim: str, path: Path, name: str) -> None:
    try:
        item._link.call(AddEvidence.parse(read_attachment(path) | {"id": item.id, "claim": claim, "name": name}))
    except InvalidInput as error:
        log().warning("The file %s of item %s was not kept. %s", name, item.number, str(error).replace(str(path), "It"))


def rescue(robots_folder: str, item: Item, claim: str) -> None:
    """Stores what a dead robot had not sent yet."""
    with suppress(Error):
        for part in held_logs.left_behind(robots_folder, item.number):
            item._link.call(AppendLog(id=item.id, claim=claim, log=part))
    for folder in left_behind(robots_folder, item.number):
        keep(folder, item, claim)


def left_behind(robots_folder: str, number: int) -> list[str]:
    return list(map(str, Path(robots_folder).glob(f"evidence-{number}-*")))
