"""Only an item's holder ever sees its secret."""

import base64
import io
import logging

import pytest

import worktray
from tests.server.calling import Http, contents
from tests.support.server import serve
from worktray.client.backends import remote as remote_backend
from worktray.engine.core.cipher import new_key

MARKER = "correct-horse-battery"
SECRET = {"password": MARKER}


@pytest.mark.on("sqlite", "postgres")
def test_a_secret_is_in_no_file_log_error_or_reading(database_url, key, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(remote_backend, "PART_BYTES", 50)
    caplog.set_level(logging.DEBUG, "worktray")
    log, seen = io.StringIO(), []
    with (
        serve(database_url, log=log) as served,
        Http(served.url, served.token) as api,
        worktray.connect(served.url, token=served.token) as tray,
    ):
        queue = tray.create_queue("q", max_retries=1)
        item = queue.add(name="a", secret=SECRET)
        queue.add_many([{"secret": SECRET}] * 2)
        for _ in range(2):  # the repeat is served from a stored answer
            held = api("POST", "/v1/queues/q/take", headers={"Idempotency-Key": "k"}).json()
            assert held["secret"] == SECRET
        for bad in ({"name": "a"}, {"priority": "soon"}, {"secret": [MARKER, "\0"]}):
            seen.append(api("POST", "/v1/queues/q/items", {"secret": SECRET, **bad}).data)
        for bad in ([[{"secret": SECRET}]], {"secret": SECRET}):
            seen.append(api("POST", "/v1/queues/q/add-many", {"items": bad}).data)
        seen.append(api("DELETE", f"/v1/items/{item.id}/files/x?claim={held['claim']}").data)
        seen.append(api("POST", f"/v1/items/{item.id}/fail", {"claim": held["claim"], "error": "down"}).data)
        retry = queue.take()
        assert (retry.attempt, retry.secret, queue.count(search=MARKER)) == (2, SECRET, 0)
        readings = [f"items/{retry.id}", f"items/{retry.id}/history", "queues/q/items", "queues/q/scan"]
        seen += [api("GET", f"/v1/{reading}").data for reading in readings]
        queue.export_file(tmp_path / "items.json")
        tray.backup(tmp_path / "backup.db")
        seen += [repr(retry).encode(), repr(contents(database_url)).encode()]
        seen += [file.read_bytes() for file in tmp_path.iterdir() if not file.name.endswith("-shm")]
    logged = log.getvalue() + caplog.text
    for text in [*seen, logged.encode()]:
        assert MARKER.encode() not in text
        assert base64.b64encode(MARKER.encode()) not in text
    assert "/files/x" in logged
    assert held["claim"] not in logged
    assert served.token not in logged


def test_a_missing_or_wrong_key_is_a_clear_error_that_strands_nothing(queue, monkeypatch):
    with pytest.raises(worktray.InvalidInput, match="WORKTRAY_KEY"):
        queue.add(secret=SECRET)
    old, new = new_key(), new_key()
    monkeypatch.setenv("WORKTRAY_KEY", old)
    queue.add(secret=SECRET)
    for wrong in ("", new, "nonsense"):
        monkeypatch.setenv("WORKTRAY_KEY", wrong)
        with pytest.raises(worktray.InvalidInput, match="WORKTRAY_KEY"):
            queue.take()
    assert [item.status for item in queue.find()] == ["new"]
    monkeypatch.setenv("WORKTRAY_KEY", f"{new},{old}")
    queue.add(secret="later")
    assert queue.take().secret == SECRET
    monkeypatch.setenv("WORKTRAY_KEY", new)
    assert queue.take().secret == "later"
