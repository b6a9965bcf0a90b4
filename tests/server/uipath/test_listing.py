import itertools

import pytest

from tests.server.uipath.orchestrator import SDK, refusal
from worktray.server.uipath import matches

pytestmark = pytest.mark.on("sqlite", "postgres")


@pytest.fixture
def mixed(tray, queue):
    """Items of every status, in two queues."""
    other = tray.create_queue("O'Br")
    queue.configure(max_retries=1)
    queue.add(name="paid", priority="low")
    queue.take().succeed()
    other.add(name="elsewhere", deadline="2090-01-01T00:00Z")
    queue.add(name="again", priority="critical")
    queue.take().fail("down")
    queue.take().fail("down")
    queue.add(name="a*", deadline="2080-01-01T00:00Z")
    queue.take()
    queue.add(name="later", not_before="2099-01-01T00:00Z")
    other.add()


@pytest.mark.usefixtures("mixed")
def test_a_filter_finds_the_same_however_the_list_is_paged_and_ordered(robot):
    everything = robot.get("QueueItems").json()["value"]
    ids, moment = [item["Id"] for item in everything], everything[2]["CreationTime"]
    home = everything[0]["QueueDefinitionId"]
    for text, places in [
        (f"(QueueDefinitionId eq {home})", [0, 2, 3, 4, 5]),
        ("QueueDefinition/Name eq 'O''Br'", [1, 6]),
        ("QueueDefinitionName eq 'O'Br' and Status eq 'New'", [1, 6]),
        ("QueueDefinitionName eq 'none'", []),
        ("status EQ 'new'", [1, 5, 6]),
        ("Status eq 'Failed'", [3]),
        ("Status eq 'Retried'", [2]),
        ("Status eq 'Deleted'", []),
        ("Status eq 'New' and Status eq 'Failed'", []),
        ("Status in ('Successful', 'InProgress')", [0, 4]),
        ("Status ne 'New' and not (RetryNumber gt 0)", [0, 2, 4]),
        ("Priority eq 'High' or Priority eq 'Low' and Reference eq 'x'", [2, 3]),
        ("Priority eq 'High'", [2, 3]),
        ("Reference eq 'a*'", [4]),
        ("Reference eq ' paid'", []),
        ("Reference eq 'PAID'", []),
        ("Reference eq null", [6]),
        ("startswith(Reference, 'a')", [2, 3, 4]),
        ("contains(Reference,'ai') and endswith(Reference,'d')", [0]),
        (f"Id eq {ids[2]} or Id eq {ids[6]}", [2, 6]),
        ("Id eq -1", []),
        (f"Key eq {everything[1]['Key']}", [1]),
        (f"CreationTime gt {moment}", [3, 4, 5, 6]),
        (f"CreationTime ge {moment} and CreationTime le {moment}", [2]),
        (f"CreationTime lt {moment}", [0, 1]),
        ("EndProcessing gt 2020-01-01", [0, 2, 3]),
        ("DueDate lt 2085-01-01T00:00:00+01:00", [4]),
        ("Robot/Name eq 'robot-1'", [0, 2, 3, 4]),
    ]:
        found = [ids[place] for place in places]
        assert robot.listed("Id", filter=text) == (found, len(found)), text
        for top, (order, step) in itertools.product((2, 5000), [("Id", 1), ("CreationTime desc", -1)]):
            page = robot.listed("Id", filter=text, top=top, skip=1, orderby=order, count="true")
            assert page == (found[::step][1 : 1 + top], len(found)), (text, top, order)


@pytest.mark.usefixtures("mixed")
def test_a_sorted_list_longer_than_its_window_is_whole(robot, monkeypatch):
    monkeypatch.setattr(matches, "_WINDOW", 2)
    names = ["elsewhere", "a*", None, "later", "again", "again", "paid"]
    assert robot.listed(orderby="DueDate desc, Id desc") == (names, 7)
    assert robot.listed(orderby="DueDate desc, Id desc", skip=3, top=3) == (names[3:6], 7)
    assert robot.listed(top=0) == robot.listed(top=0, orderby="DueDate") == ([], 7)


def test_a_list_with_no_top_is_streamed_and_hides_nothing(robot, queue):
    queue.add_many({"name": number} for number in range(4500))
    response = robot.get("QueueItems")
    assert response.headers["transfer-encoding"] == "chunked"
    assert [item["Reference"] for item in response.json()["value"]] == [str(number) for number in range(4500)]
    assert robot.listed(top=1200, skip=10) == ([str(number) for number in range(10, 1210)], 4500)


def test_the_sdks_queue_name_stays_a_name(robot, tray, queue):
    queue.add(name="unrelated")
    for name in ("Bob's 'new' work", "x' or Status eq 'New"):
        tray.create_queue(name).add(name=name)
        assert robot.listed(headers=SDK, filter=f"QueueDefinitionName eq '{name}'") == ([name], 1)


def test_members_can_be_selected_and_expanded(robot, queue):
    queue.add(name="a")
    (item,) = robot.get("QueueItems", select="reference, Status", expand="Robot,QueueDefinition").json()["value"]
    assert item.pop("QueueDefinition")["Name"] == "invoices"
    assert item == {"Reference": "a", "Status": "New", "Robot": None}


@pytest.mark.on("sqlite")
def test_what_is_not_supported_is_refused(robot):
    for option, text in [
        ("filter", ""),
        ("filter", "QueueDefinitionName eq 'invoices' and Colour eq 'red'"),
        ("filter", "SpecificContent/amount gt 5"),
        ("filter", "Status eq 'Done'"),
        ("filter", "Status gt 'New'"),
        ("filter", "Id eq '7'"),
        ("filter", "Id gt null"),
        ("filter", "tolower(Reference) eq 'a'"),
        ("orderby", "Reference"),
        ("orderby", "Id down"),
        ("top", "-1"),
        ("skip", "9" * 5000),
        ("select", "Colour"),
        ("expand", "Robot($select=Name)"),
        ("count", "maybe"),
        ("search", "a"),
    ]:
        response = robot.get("QueueItems", **{option: text})
        assert refusal(response) == (400, 1000)
        assert option in response.json()["message"]
    for query in ("$top=1&$top=2", "$filter=%ff", "status=New"):
        assert refusal(robot.send("GET", f"QueueItems?{query}")) == (400, 1000)


def test_a_queue_definition_is_created_once(robot, caller, tray):
    admin = caller("admin")
    given = {"Name": "pay", "Description": "d", "MaxNumberOfRetries": 2, "AcceptAutomaticallyRetry": True}
    response = admin.send("POST", "QueueDefinitions", json=given)
    made = response.json()
    assert (response.status, made) == (201, made | given | {"EnforceUniqueReference": True})
    assert [robot.add("pay", Reference="INV-1").status for _ in range(2)] == [201, 409]
    assert refusal(admin.send("POST", "QueueDefinitions", json={"Name": "pay"})) == (409, 1001)
    assert tray.queue("pay").settings.max_retries == 2


@pytest.mark.on("sqlite")
def test_a_queue_definition_needs_good_values_and_an_admin(robot, caller):
    admin = caller("admin")
    assert refusal(admin.send("POST", "QueueDefinitions", json={"Name": "x", "MaxNumberOfRetries": -1})) == (400, 1000)
    assert refusal(robot.send("POST", "QueueDefinitions", json={"Name": "x"})) == (403, 1000)


def test_queue_definitions_are_read_and_listed(robot, caller):
    made = caller("admin").send("POST", "QueueDefinitions", json={"Name": "pay", "Description": "d"}).json()
    assert robot.get(f"QueueDefinitions({made['Id']})").json() == made
    assert robot.get("QueueDefinitions", filter="Name eq 'pay'").json()["value"] == [made]
    last = robot.get("QueueDefinitions", orderby="Name desc", skip=1, select="Name").json()
    assert (last["value"], last["@odata.count"]) == ([{"Name": "invoices"}], 2)
    assert refusal(robot.get("QueueDefinitions(99)")) == (404, 1002)


@pytest.mark.on("sqlite")
def test_a_queue_definition_may_let_references_repeat(caller, tray):
    admin = caller("admin")
    admin.send("POST", "QueueDefinitions", json={"Name": "calls", "EnforceUniqueReference": False})
    assert not tray.queue("calls").settings.unique_names
