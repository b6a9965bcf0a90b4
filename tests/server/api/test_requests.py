"""How requests are read, and how bad ones are refused."""

import json
import socket
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import worktray
from tests.server.calling import begun, contents, status_on
from worktray.client.backends import remote as remote_backend
from worktray.engine.core.context import HANDLERS
from worktray.model import limits
from worktray.protocol.operations.queues import Pause

ITEMS = "/v1/queues/invoices/items"
NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from("/%?.#+& "), max_size=12)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(NAMES.map(str.strip).filter(bool))
@example(".")
@example("..")
@example("a/items")
@example("%2F")
@example("null")
def test_any_name_survives_the_path_and_the_query(remote, name):
    remote.tokens.create(name, "viewer")
    assert remote.tokens.revoke(name).name == name
    queue = remote.create_queue(f"q{name}")
    queue.add(stage=name)
    assert (remote.queue(f"q{name}").name, queue.count(stage=name)) == (f"q{name}", 1)
    queue.delete(force=True)


def test_filters_in_a_query_and_filters_that_fit_none(remote, api):
    queue = remote.queue("invoices")
    first = queue.add({"a": 1}, tags=["eu"], priority="high")
    queue.add({"a": "1"}, tags=["eu", "vip"], priority="low")
    counts = {
        "tags=+eu;-vip": 1,
        "tags=%2Beu": 2,
        "priority=high&priority=low": 2,
        f"payload={quote(json.dumps({'a': 1}))}": 1,
        "all_attempts=true&created_from=-PT1H": 2,
    }
    assert {query: api("GET", f"/v1/queues/invoices/count?{query}").json() for query in counts} == counts
    assert (queue.count(id=[]), queue.count(status=[]), queue.count(id=[first.id] * 5000)) == (0, 0, 1)


def test_a_bad_request_gets_a_problem_document_and_changes_nothing(api, path):
    before = contents(path)
    for method, target, body, headers, status, cause in [
        ("POST", ITEMS, b'{"payload": ', {}, 400, "cannot be read"),
        ("POST", ITEMS, b'{"payload": NaN}', {}, 400, "cannot be read"),
        ("POST", ITEMS, b'{"payload": 1e999}', {}, 400, "cannot be read"),
        ("POST", ITEMS, b'{"payload": "\\ud800"}', {}, 400, "cannot be read"),
        ("POST", ITEMS, b'{"payload": "\xe9"}', {}, 400, "UTF-8"),
        ("POST", ITEMS, b'{"payload": ' + b"[" * 100_000, {}, 400, "nested"),
        ("POST", ITEMS, b"[1]", {}, 400, "JSON object"),
        ("POST", ITEMS, b'{"paylod": 1}', {}, 400, "Did you mean 'payload'"),
        ("POST", ITEMS, b'{"queue": "other"}', {}, 400, "twice"),
        ("POST", ITEMS, b'{"files": ["report.txt"]}', {}, 400, "files"),
        ("POST", f"{ITEMS}?prority=high", None, {}, 400, "Did you mean 'priority'"),
        ("POST", ITEMS, None, {"Idempotency-Key": "k" * 256}, 400, "Idempotency-Key"),
        ("POST", ITEMS, None, {"Worktray-Worker": "a%00"}, 400, "worker"),
        ("GET", f"{ITEMS}?name=%FF", None, {}, 400, "not UTF-8"),
        ("GET", f"{ITEMS}?limit=1&limit=2", None, {}, 400, "limit"),
        ("GET", "/v1/queues/%FF", None, {}, 400, "not UTF-8"),
        ("GET", "/v1/queues/invoice", None, {}, 404, "Did you mean 'invoices'"),
        ("GET", "/v1/queues/a/b/c/d/e", None, {}, 404, "no such route"),
        ("PUT", ITEMS, None, {}, 405, "POST, GET"),
    ]:
        answer = api(method, target, body=body, headers=headers)
        assert answer.status == status, target
        assert answer.headers["Content-Type"] == "application/problem+json; charset=utf-8"
        assert answer.json()["status"] == status
        assert cause in answer.json()["detail"]
    assert contents(path) == before


def test_an_oversized_body_is_refused_unread(served, api):
    for target, length in ((ITEMS, 1024 * limits.MIB), ("/v1/queues/invoices/take", 40 * limits.MIB)):
        with begun(served, target, length=length) as connection:
            assert status_on(connection) == 413
    in_chunks = (b" " * limits.MIB for _ in range(9))
    assert api("POST", "/v1/queues/invoices/pause", body=in_chunks).status == 413


def test_endless_headers_are_cut_off(served):
    with socket.create_connection(("127.0.0.1", served.port), timeout=20) as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET /healthz HTTP/1.1\r\nX: " + b"x" * 32 * limits.MIB)


def test_a_payload_of_full_size_fits_however_it_is_written(api):
    body = b'\xef\xbb\xbf{"payload": "%b"}' % (b"\\u003c" * (limits.JSON_BYTES - 2))
    assert len(api("POST", ITEMS, body=body).json()["payload"]) == limits.JSON_BYTES - 2


def test_a_file_downloads_as_its_bytes_and_never_as_a_page(api):
    item = api("POST", ITEMS, {"files": [{"name": "a %.html", "content": "PGI+"}]}).json()
    answer = api("GET", f"/v1/items/{item['id']}/files/a%20%25.html")
    assert (answer.data, answer.headers["Content-Type"]) == (b"<b>", "application/octet-stream")


def test_an_add_in_parts_is_all_or_nothing(remote, path, tmp_path, monkeypatch):
    monkeypatch.setattr(remote_backend, "PART_BYTES", 500)
    queue = remote.create_queue("q", payload_schema={"type": "object"})
    items = [{"payload": {"n": n}, "name": n} for n in range(100)]
    with pytest.raises(worktray.InvalidInput, match="index 100"):
        queue.add_many([*items, {"payload": "no object"}])
    assert queue.count() == 0
    assert contents(path)["uploads"] == []
    assert queue.add_many([*items, items[0]]) == worktray.Added(100, ["0"])
    (tmp_path / "rows.csv").write_text("Reference,Amount\n" + "".join(f"R{n},{n}\n" for n in range(100)))
    assert queue.import_file(tmp_path / "rows.csv").added == 100
    assert [item.name for item in queue.scan()] == [f"{prefix}{n}" for prefix in ("", "R") for n in range(100)]


def test_a_fault_is_logged_and_not_shown(remote, api, monkeypatch, caplog):
    monkeypatch.setitem(HANDLERS, Pause, lambda *_: 1 / 0)
    with pytest.raises(worktray.Unavailable, match="its log says why") as error:
        remote.queue("invoices").pause()
    assert error.value.outcome_unknown
    assert "ZeroDivisionError" in caplog.text
