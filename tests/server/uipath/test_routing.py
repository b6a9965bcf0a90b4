import pytest

from tests.server.uipath.orchestrator import Orchestrator, refusal
from worktray import Unavailable

pytestmark = pytest.mark.on("sqlite")

ADD = "Queues/UiPathODataSvc.AddQueueItem"


def test_any_prefix_and_any_folder_will_do(served, queue):
    for prefix in ("", "/org/tenant", "/org/tenant/orchestrator_"):
        response = Orchestrator(served.url, served.token, prefix).send(
            "POST", ADD, {"X-UIPATH-OrganizationUnitId": "7"}, json={"ITEMDATA": {"name": "invoices"}}
        )
        assert response.status == 201
    assert queue.count() == 3


def test_a_bad_request_gets_orchestrators_error_shape(served, robot, queue):
    for token in ("", "wt_wrong"):
        assert refusal(Orchestrator(served.url, token).add()) == (401, 1000)
    for body in (b"", b"{", b"[]", b"\xff", b'{"itemData": 1}', b"[" * 100_000):
        assert refusal(robot.send("POST", ADD, body=body)) == (400, 1000)
    assert refusal(robot.send("POST", ADD, {"Content-Length": str(2**40), "Connection": "close"})) == (413, 1000)
    assert refusal(robot.get("Jobs")) == (404, 1000)
    assert refusal(robot.send("DELETE", "QueueItems(1)")) == (405, 1000)
    assert refusal(robot.get("QueueItems(one)")) == refusal(robot.result("", IsSuccessful=True)) == (400, 1000)
    assert queue.count() == 0


def test_a_limited_token_learns_nothing_of_other_queues(robot, caller, tray):
    tray.create_queue("own")
    item = robot.start(SpecificContent={}).json()  # the server now remembers this queue
    limited = caller("operator", ["own"])
    for response in (limited.add(), limited.start(), limited.bulk("AllOrNothing", [{}])):
        assert refusal(response) == (403, 1000)
        assert response.json()["message"] == limited.add("none").json()["message"]
    for response in (
        limited.result(item["Id"], IsSuccessful=True),
        limited.progress(item["Id"], "x"),
        limited.get(f"QueueItems({item['Id']})"),
        limited.get(f"QueueDefinitions({item['QueueDefinitionId']})"),
    ):
        assert refusal(response) == (404, 1002)
    assert limited.listed() == limited.listed(filter="QueueDefinitionName eq 'invoices'") == ([], 0)
    assert [each["Name"] for each in limited.get("QueueDefinitions").json()["value"]] == ["own"]


@pytest.mark.parametrize(
    ("error", "status"),
    [(Unavailable("down"), 503), (Unavailable("cut", outcome_unknown=True), 500), (KeyError(), 500)],
)
def test_a_status_that_the_sdk_repeats_is_sent_only_if_nothing_was_written(served, robot, monkeypatch, error, status):
    async def fail(*_):
        raise error

    monkeypatch.setattr(served.app.dispatch, "call", fail)
    assert refusal(robot.add()) == (status, 1000)
