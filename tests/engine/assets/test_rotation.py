"""Encrypting everything again with a new key."""

import re

import pytest

import worktray
from tests.support.databases import query
from worktray import InvalidInput
from worktray.engine.assets.rotation import SEALED
from worktray.engine.core.cipher import new_key
from worktray.protocol.operations.assets import RotateKey
from worktray.storage.base import Mode

PASSWORD = "tiger-lily-7"
DIES_WITHIN_A_STEP = """
    import itertools, psutil
    from worktray.engine.core import cipher

    def encrypt_or_die(old, encrypt=cipher.under_first_key, calls=itertools.count(1)):
        return encrypt(old) if next(calls) < 507 else psutil.Process().kill()  # at the last item

    cipher.under_first_key = encrypt_or_die
    worktray.connect(sys.argv[1]).rotate_key()
"""


def fill(tray):
    """Puts a secret into each sealed column."""
    queue = tray.create_queue("invoices")
    for password in ("the-one-before", PASSWORD):
        tray.assets.set("erp", password, queues="invoices")
    tray.subscribe("hook", "https://hooks.example.com/x", on="file_refused")
    queue.schedule("yearly", "0 1 1 1 *", time_zone="UTC", secret=PASSWORD)
    queue.add_many({"secret": PASSWORD} for _ in range(502))
    item = queue.take()
    item.remember("login", lambda: PASSWORD)
    item.update(result=PASSWORD)
    item.ask_approval("which", "Which?", of="finance", form={"enum": [PASSWORD, "other"]})
    return item


def tokens_in(database_url):
    """Every encrypted value, in any table."""
    with worktray.connect(database_url) as tray:
        tables = tray._link.backend.engine.storage.run(Mode.READ, lambda db: db.tables())
    cells = (cell for table in tables for row in query(database_url, f"SELECT * FROM {table}") for cell in row)
    return {cell for cell in cells if isinstance(cell, str | bytes) and re.match("(b')?gAAAAA", str(cell))}


def test_after_a_rotation_the_old_key_can_go(tray, database_url, key, monkeypatch):
    fill(tray)
    before = tokens_in(database_url)
    monkeypatch.setenv("WORKTRAY_KEY", f"{(new := new_key())},{key}")

    assert tray.rotate_key() == len(before)
    assert not tokens_in(database_url) & before
    monkeypatch.setenv("WORKTRAY_KEY", new)
    assert tray.rotate_key() == 0
    assert tray.queue("invoices").take().secret == PASSWORD
    assert len(list(tray.audit(action="key rotated"))) == 2


@pytest.mark.on("sqlite")
def test_every_column_that_is_named_as_sealed_is_rotated(tray):
    storage = tray._link.backend.engine.storage
    columns = storage.run(Mode.READ, lambda db: {(table, each) for table in db.tables() for each in db.columns(table)})
    named = {(table, column) for table, column in columns if re.match("secret|sealed", column)}
    named.remove(("form_drafts", "sealed"))  # its key is in the person's browser
    assert named - {(each.table, each.column) for each in SEALED} == {
        (each.table, each.only_if) for each in SEALED if each.only_if != "TRUE"
    }


@pytest.mark.on("sqlite", "postgres")
def test_a_rotation_that_is_killed_half_way_loses_nothing(tray, key, monkeypatch, start_robot):
    fill(tray)
    monkeypatch.setenv("WORKTRAY_KEY", both := f"{(new := new_key())},{key}")
    assert start_robot(DIES_WITHIN_A_STEP).wait(40) not in (0, 1)

    monkeypatch.setenv("WORKTRAY_KEY", new)
    with pytest.raises(InvalidInput, match=r"opens some secrets: 3 in items, 1 in steps.*Add the missing key"):
        tray.rotate_key()
    monkeypatch.setenv("WORKTRAY_KEY", both)
    assert 0 < tray.rotate_key() < 10
    monkeypatch.setenv("WORKTRAY_KEY", new)
    assert {item.secret for item in tray.queue("invoices").take_many(501)} == {PASSWORD}


def test_a_rotation_needs_a_key_and_its_own_cursor(tray, monkeypatch):
    with pytest.raises(InvalidInput, match="is not set"):
        tray.rotate_key()
    monkeypatch.setenv("WORKTRAY_KEY", new_key())
    for after in ("ü", "[0, []]"):
        with pytest.raises(InvalidInput, match="after"):
            tray._link.call(RotateKey(after=after))
