"""The rows of attached files."""

from worktray.engine.core.context import Context
from worktray.model.attachments import FileInfo, NewFile
from worktray.model.errors import InvalidInput
from worktray.model.parsing.times import to_datetime


def store_all(ctx: Context, origin: int, files: list[NewFile]) -> None:
    if len({file.name.lower() for file in files}) < len(files):
        raise InvalidInput(
            "files: two of them have the same name, in any letter case, so one would be lost. Rename one."
        )
    for file in files:
        store(ctx, origin, file)


def store(ctx: Context, origin: int, file: NewFile) -> FileInfo:
    ctx.db.run("DELETE FROM files WHERE origin = :origin AND name = :name", origin=origin, name=file.name)
    attached_at = ctx.db.value(
        "INSERT INTO files VALUES (:origin, :name, :size, :now, :content) RETURNING attached_at",
        origin=origin,
        name=file.name,
        size=len(file.content),
        content=file.content,
    )
    return FileInfo(file.name, len(file.content), to_datetime(attached_at))


def summaries(ctx: Context, origin: int) -> dict[str, str]:
    """Each file's size and checksum, by its name. The files are read one at a time."""
    from hashlib import sha256  # slow to load

    found = {}
    for name in ctx.db.column("SELECT name FROM files WHERE origin = :origin ORDER BY name", origin=origin):
        content = ctx.db.value(
            "SELECT content FROM files WHERE origin = :origin AND name = :name", origin=origin, name=name
        )
        found[name] = f"{len(content):,} bytes, checksum {sha256(content).hexdigest()[:16]}"
    return found
