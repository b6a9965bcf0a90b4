"""Calling a server as a robot in another language does, and seeing what that left in the database."""

import socket
from contextlib import closing, contextmanager

import urllib3

from tests.support.databases import connect_directly, is_postgres
from worktray.protocol.http_format import request_for


class Http(urllib3.HTTPConnectionPool):
    def __init__(self, url, token):
        super().__init__("127.0.0.1", urllib3.util.parse_url(url).port, retries=False, timeout=30, maxsize=8)
        self.token = token

    def __call__(self, method, target, json=None, *, body=None, headers=(), token=...):
        token = self.token if token is ... else token
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **dict(headers)}
        return self.request(method, target, json=json, body=body, headers=headers)

    def send(self, operation, token=..., headers=()):
        request = request_for(operation, dict(headers))
        return self(request.method, request.target, body=request.body, headers=request.headers, token=token)


@contextmanager
def begun(served, target, token=None, length=0):
    """A POST whose head has been sent, as its socket."""
    with socket.create_connection(("127.0.0.1", served.port), timeout=20) as connection:
        authorization = f"Authorization: Bearer {token or served.token}"
        connection.sendall(f"POST {target} HTTP/1.1\r\n{authorization}\r\nContent-Length: {length}\r\n\r\n".encode())
        yield connection


def status_on(connection):
    return int(connection.recv(65_536).split()[1])


def contents(database_url):
    """The rows of every table, but for when the tokens were last used."""
    listing = (
        "SELECT tablename FROM pg_tables WHERE schemaname = 'worktray'"
        if is_postgres(database_url)
        else "SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'sqlite_sequence'"
    )
    with closing(connect_directly(database_url)) as db:
        tables = [table for (table,) in db.execute(listing).fetchall()]
        return {table: sorted(map(repr, _rows(db, table))) for table in tables}


def _rows(db, table):
    columns = "id, name, role, queues, approves, hash, revoked_at, expires_at, person" if table == "tokens" else "*"
    return db.execute(f"SELECT {columns} FROM {table}").fetchall()
