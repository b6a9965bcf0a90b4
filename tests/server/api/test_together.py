"""POST /v1/together."""

import pytest

ADD = {"method": "POST", "path": "/v1/queues/invoices/items", "body": {"payload": 1}}


def statuses(answer):
    return [part["status"] for part in answer.json()]


def test_each_call_is_answered_as_if_it_had_come_alone(api):
    take = {"method": "POST", "path": "/v1/queues/invoices/take", "body": {"stage": "none"}}
    wrong = [ADD | {"path": "/v1/queues/none/items"}, ADD | {"body": {"paylod": 1}}, ADD | {"path": "/nowhere"}]
    answer = api("POST", "/v1/together", [ADD, take, *wrong])
    assert statuses(answer) == [201, 204, 404, 400, 404]
    assert (answer.json()[0]["body"]["payload"], answer.json()[2]["body"]["title"]) == (1, "QueueNotFound")


def test_a_call_with_a_key_takes_effect_once(api):
    first, second = (api("POST", "/v1/together", [ADD | {"key": "order-7"}, ADD]).json() for _ in range(2))
    assert first[0] == second[0]
    assert api("GET", "/v1/queues/invoices/count").json() == 3


def test_a_long_or_waiting_call_is_refused(api):
    pause = {"method": "POST", "path": "/v1/queues/invoices/pause"}
    waiting = {"method": "POST", "path": "/v1/queues/invoices/take", "body": {"wait": 30}}
    assert statuses(api("POST", "/v1/together", [pause, waiting])) == [400, 400]


def test_each_call_needs_its_own_rights(served, api, remote):
    item = remote.queue("invoices").add()
    forced = {"method": "POST", "path": f"/v1/items/{item.id}/succeed", "body": {"force": True}}
    for token, expected in [
        (served.new_token("viewer"), [403, 403, 403]),
        (served.new_token("admin", "other"), [404, 403, 403]),
        (served.new_token("robot"), [403, 201, 201]),
    ]:
        with type(api)(served.url, token) as other:
            assert statuses(other("POST", "/v1/together", [forced, ADD, ADD])) == expected


@pytest.mark.parametrize(("body", "status"), [({}, 400), ([{"path": 1}], 400), ([ADD] * 257, 413)])
def test_a_bad_list_is_refused_whole(api, body, status):
    assert api("POST", "/v1/together", body).status == status
    assert api("GET", "/v1/queues/invoices/count").json() == 0
