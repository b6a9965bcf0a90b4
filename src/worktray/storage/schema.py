"""The stored format: its version, and the numbered migrations that lead to it."""

from pathlib import Path

from worktray.model.errors import InvalidInput
from worktray.storage.base import Mode, Storage, Transaction

FORMAT_VERSION = 3
MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "worktray_format"


def bring_up_to_date(storage: Storage, create: bool) -> None:
    version = storage.run(Mode.READ, lambda db: _version(db, storage.name))
    if not version and not create:
        raise no_tray_at(storage.name)
    storage.adopt()
    if version < FORMAT_VERSION:
        storage.run(Mode.WRITE, lambda db: _migrate(db, storage.name))


class NoTray(InvalidInput):
    """The path or URL is usable, but holds no tray yet."""


def no_tray_at(name: str) -> InvalidInput:
    return NoTray(f"There is no tray at {name}. Check the path or URL, or create a queue there first.")


def not_a_tray(name: str) -> InvalidInput:
    return InvalidInput(f"{name} belongs to another program, and was left as it is. Choose another.")


def require_known_format(version: int, name: str = "This tray") -> None:
    if version > FORMAT_VERSION:
        raise InvalidInput(
            f"{name} was written by a newer worktray: it has format {version}, and this version reads up to "
            f"{FORMAT_VERSION}. It was left as it is. Upgrade worktray."
        )


def _version(db: Transaction, name: str) -> int:
    tables = db.tables()
    if not tables:
        return 0
    if VERSION_TABLE not in tables:
        raise not_a_tray(name)
    version: int = db.value(f"SELECT version FROM {VERSION_TABLE}")
    require_known_format(version, name)
    return version


def _migrate(db: Transaction, name: str) -> None:
    db.lock("worktray migration")
    # Another process may have done it while this one waited for the lock.
    for version in range(_version(db, name) + 1, FORMAT_VERSION + 1):
        (script,) = MIGRATIONS.glob(f"{version:03}_*.sql")
        db.migrate(script.read_text(encoding="utf-8"))
    db.run(f"UPDATE {VERSION_TABLE} SET version = :version", version=FORMAT_VERSION)
