"""The limit: one synced commit for each payload, into a table with no index."""

import json

import apsw
import psycopg

from benchmarks.lanes import Lane


class BareSqlite(Lane):
    name = "bare SQLite"

    def __init__(self, path):
        self.connection = apsw.Connection(path)
        self.close = self.connection.close

    def install(self):
        for pragma, value in {"journal_mode": "wal", "synchronous": "full", "fullfsync": "on"}.items():
            self.connection.pragma(pragma, value)
        self.connection.execute("CREATE TABLE bare (payload TEXT)")

    def add_each(self, payloads):
        for payload in payloads:
            self.connection.execute("INSERT INTO bare VALUES (?)", [json.dumps(payload)])

    def left(self):
        return self.connection.execute("SELECT count(*) FROM bare").get


class BarePostgres(Lane):
    name = "bare PostgreSQL"

    def __init__(self, url):
        self.cursor = psycopg.connect(url, autocommit=True, prepare_threshold=0).cursor()
        self.close = self.cursor.connection.close

    def install(self):
        self.cursor.execute("CREATE TABLE bare (payload TEXT)")

    def add_each(self, payloads):
        for payload in payloads:
            self.cursor.execute("INSERT INTO bare VALUES (%s)", [json.dumps(payload)])

    def left(self):
        return self.cursor.execute("SELECT count(*) FROM bare").fetchone()[0]
