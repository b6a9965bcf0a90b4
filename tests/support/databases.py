"""Looking into a tray's database from outside, and setting its clock."""

import time
from contextlib import closing
from datetime import datetime

import apsw
import psycopg

from worktray.storage import sqlite_dialect


def is_postgres(database_url):
    return database_url.startswith("postgresql://")


def connect_directly(database_url):
    """A driver's own connection, which commits each statement unless it is told BEGIN."""
    if is_postgres(database_url):
        return psycopg.connect(database_url, autocommit=True, options="-c search_path=worktray")
    connection = apsw.Connection(database_url)
    connection.set_busy_timeout(20_000)
    return connection


def query(database_url, sql):
    with closing(connect_directly(database_url)) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if not is_postgres(database_url) or cursor.description else []


class Clock:
    """The database's clock. On SQLite, only this process sees it move."""

    def __init__(self, database_url, monkeypatch):
        self._database_url = database_url
        self.ahead = 0.0
        monkeypatch.setattr(sqlite_dialect, "clock", lambda: time.time() + self.ahead)

    def go_to(self, moment):
        """To a time in ISO 8601, with its offset."""
        self.advance(datetime.fromisoformat(moment).timestamp() - time.time() - self.ahead)

    def advance(self, seconds):
        self.ahead += seconds
        if is_postgres(self._database_url):
            query(
                self._database_url,
                "CREATE OR REPLACE FUNCTION clock() RETURNS float8 LANGUAGE sql STABLE "
                f"AS $$ SELECT date_part('epoch', statement_timestamp()) + {self.ahead!r} $$",
            )
