"""A number in JSON text keeps its digits on its way through a tray, and no key loses its value."""

import json

import pytest

from tests.server.calling import Http
from tests.support.server import serve
from worktray import InvalidInput
from worktray.cli import main
from worktray.model.ids import new_id

AMOUNTS = '{"total":12345678901234567.89,"rates":[10.10,1E2,0.5],"note":null}'


@pytest.fixture
def http(queue, database_url):
    with serve(database_url) as server, Http(server.url, server.token) as http:
        yield lambda *request, **more: http(*request, **more).data.decode()


@pytest.mark.on("sqlite", "postgres")
def test_an_http_robot_gets_the_digits_that_were_sent(http):
    assert AMOUNTS in http("POST", "/v1/queues/invoices/items", body=f'{{ "payload": {AMOUNTS} }}')
    taken = http("POST", "/v1/queues/invoices/take", body='{"lease": 60.0}')
    assert AMOUNTS in taken
    item = json.loads(taken)
    ending = f'{{"claim": "{item["claim"]}", "result": 1.50, "then": {{"invoices": [{{"payload": 2.50}}]}}}}'
    for _ in range(2):  # the second answer comes from a receipt
        answer = http("POST", f"/v1/items/{item['id']}/succeed", body=ending, headers={"Idempotency-Key": "one"})
        assert f'"payload":{AMOUNTS},"result":1.50' in answer
    assert '"payload":2.50' in http("POST", "/v1/queues/invoices/take-many", body='{"n": 2}')


@pytest.mark.on("sqlite", "postgres")
def test_an_upload_keeps_its_digits(http):
    upload = new_id()
    http("PUT", f"/v1/queues/invoices/uploads/{upload}/0", body=f'{{"items": [{{"payload": {AMOUNTS}}}]}}')
    http("POST", "/v1/queues/invoices/add-many", {"upload": upload, "parts": 1})
    assert AMOUNTS in http("GET", "/v1/queues/invoices/items")


@pytest.mark.on("sqlite")
@pytest.mark.parametrize(("payload", "cause"), [('{"a": 1, "\\u0061": 2}', "twice"), ("1e-99999", "too many digits")])
def test_json_text_that_cannot_be_kept_is_refused(http, queue, payload, cause):
    assert cause in http("POST", "/v1/queues/invoices/items", body=f'{{"payload": {payload}}}')
    assert queue.count() == 0


def test_the_command_line_keeps_digits_and_python_gets_ordinary_floats(url, queue, capfd):
    def command(*words):
        assert main(["--url", url, *words]) == 0
        return capfd.readouterr().out.replace(" ", "")

    command("add", "invoices", AMOUNTS)
    assert command("count", "invoices", "--payload", '{"total": 12345678901234567.890}') == "1\n"
    assert command("count", "invoices", "--payload", '{"total": 12345678901234567.88}') == "0\n"
    assert AMOUNTS in command("take", "invoices")
    (item,) = queue.find()
    assert item.payload == json.loads(AMOUNTS)
    assert {type(number) for number in item.payload["rates"]} == {float}


def test_a_json_export_keeps_the_digits_of_a_json_import(queue, tmp_path):
    (tmp_path / "in.json").write_text(f"[{AMOUNTS}]")
    queue.import_file(tmp_path / "in.json")
    queue.export_file(tmp_path / "out.json")
    assert AMOUNTS in (tmp_path / "out.json").read_text()


def test_keys_that_become_the_same_text_are_refused(queue):
    for payload in ({1: "a", "1": "b"}, [{"lines": {1.5: "a", "1.5": "b"}}]):
        with pytest.raises(InvalidInput, match="is there twice"):
            queue.add(payload)
    assert queue.add({1: "a", "2": {3: "b"}}).payload == {"1": "a", "2": {"3": "b"}}
