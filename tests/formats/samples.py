"""Trays of earlier formats on either database, which no connection has migrated yet."""

import shutil
from contextlib import closing, contextmanager
from unittest.mock import patch

from tests.support.databases import connect_directly, is_postgres, query
from worktray.storage import open_storage, schema
from worktray.storage.base import Mode

_FILLED_BY_THE_DATABASE = {schema.VERSION_TABLE, "ready_tags"}


@contextmanager
def empty_tray(url, version):
    with patch.object(schema, "FORMAT_VERSION", version):
        storage = open_storage(url)
    with closing(storage):
        yield storage


def restore(sample, url):
    """Puts the rows of a sample, which is a SQLite file, into an empty database."""
    if not is_postgres(url):
        shutil.copy(sample, url)
        return

    def load(db):
        for table in set(db.tables()) - _FILLED_BY_THE_DATABASE:
            columns = db.columns(table)
            if rows := source.execute(f"SELECT {', '.join(columns)} FROM {table}").fetchall():
                db.load(table, {}, dict(zip(columns, zip(*rows, strict=True), strict=True)))
        for table, last in source.execute("SELECT name, seq FROM sqlite_sequence"):
            db.continue_numbers(table, after=last)

    ((version,),) = query(str(sample), f"SELECT version FROM {schema.VERSION_TABLE}")
    with closing(connect_directly(str(sample))) as source, empty_tray(url, version) as storage:
        storage.run(Mode.WRITE, load)
