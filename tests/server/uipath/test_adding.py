import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.server.uipath.orchestrator import refusal

pytestmark = pytest.mark.on("sqlite", "postgres")


def failures(response):
    assert response.status == 200
    answer = response.json()
    assert answer["Success"] is not bool(answer["FailedItems"])
    return [(failure["Ordinal"], failure["ErrorCode"]) for failure in answer["FailedItems"]]


def test_a_dispatcher_adds_and_sees_only_its_own_items(caller, queue):
    theirs, shop = queue.add(name="theirs"), caller("dispatcher")
    mine = shop.add(Reference="mine").json()["Id"]
    rows = [{"Reference": "theirs"}, {"Reference": "more"}]
    assert failures(shop.bulk("ProcessAllIndependently", rows)) == [(1, "DuplicateReference")]
    assert shop.listed() == shop.listed(orderby="CreationTime") == (["mine", "more"], 2)
    assert refusal(shop.get(f"QueueItems({theirs.number})"))[0] == 404
    refused = [
        shop.start(),
        shop.start(SpecificContent={"a": 1}),
        shop.progress(mine, "x"),
        shop.result(mine, IsSuccessful=True),
    ]
    assert ([each.status for each in refused], queue.count(status="new")) == ([403] * 4, 3)


def test_an_item_is_stored_and_shown_in_orchestrators_words(robot, queue):
    content = {"Amount": 10**20, "amount": None, "lines": [{"é": 1}]}
    response = robot.add(
        reference="INV-1",
        Reference=None,
        PRIORITY="High",
        SpecificContent=content,
        DueDate="2099-01-02T03:04:05.1234567",
        DeferDate="2098-01-01T02:00:00+02:00",
        Progress="scanned",
        Source="ignored",
    )
    shown, (item,) = response.json(), queue.find()
    assert response.status == 201
    assert (item.name, item.payload, item.priority, item.stage) == ("INV-1", content, "high", "scanned")
    assert (item.status, item.not_before) == ("postponed", datetime(2098, 1, 1, tzinfo=UTC))
    assert (shown["Id"], shown["Key"], shown["Status"], shown["RetryNumber"]) == (item.number, item.id, "New", 0)
    assert (shown["DueDate"], shown["DeferDate"]) == ("2099-01-02T03:04:05.123456Z", "2098-01-01T00:00:00Z")
    assert json.loads(shown["SpecificData"]) == {"DynamicProperties": content}
    assert shown == robot.item(item.number) == robot.item(item.id)


def test_a_duplicate_reference_gets_orchestrators_own_message(robot, queue):
    queue.add(name="INV-1")
    duplicate = robot.add(Reference="INV-1")
    assert refusal(duplicate) == (409, 1016)
    assert duplicate.json()["message"] == "Error creating Transaction. Duplicate Reference."
    assert queue.count() == 1


def test_a_bad_item_is_refused_and_nothing_is_stored(robot, queue):
    assert refusal(robot.add("invoice")) == (404, 1002)
    for name, value in [
        ("Name", None),
        ("Reference", "r" * 129),
        ("Reference", "a\0"),
        ("Priority", "Urgent"),
        ("SpecificContent", [1]),
        ("DueDate", "P1D"),
        ("DeferDate", 5),
    ]:
        response = robot.add(**{name: value})
        assert refusal(response) == (400, 1000)
        assert name in response.json()["message"]
    assert queue.count() == 0


def test_a_queue_that_was_made_anew_is_shown_with_its_new_id(robot, tray, queue):
    old = robot.add().json()["QueueDefinitionId"]
    tray.create_queue("other")
    queue.delete(force=True)
    assert refusal(robot.add()) == (404, 1002)
    tray.create_queue("invoices").add(name="anew")
    assert robot.listed(filter="QueueDefinitionName eq 'invoices'") == (["anew"], 1)
    new = robot.add().json()["QueueDefinitionId"]
    assert new != old
    assert robot.get(f"QueueDefinitions({new})").json()["Name"] == "invoices"


@pytest.mark.parametrize(
    ("commit_type", "stored", "failed"),
    [
        ("AllOrNothing", [], [2, 3, 4, 6, 7]),
        ("StopOnFirstFailure", ["a"], [2]),
        ("ProcessAllIndependently", ["a", "d"], [2, 3, 4, 6, 7]),
    ],
)
def test_a_bulk_add_keeps_what_its_commit_type_says(robot, queue, commit_type, stored, failed):
    queue.add(name="old")
    queue.configure(payload_schema={"properties": {"n": {"type": "integer"}}})
    unfit = {"SpecificContent": {"n": "x"}}
    rows = [{"Reference": "a"}, {"Reference": "old"}, {"Priority": "?"}, {"Reference": "a"}]
    rows += [{"Reference": "d", "Name": "elsewhere"}, unfit, 7]
    codes = {2: "DuplicateReference", 4: "DuplicateReference"}
    assert failures(robot.bulk(commit_type, rows)) == [(at, codes.get(at, "InvalidRequest")) for at in failed]
    assert [item.name for item in queue.scan()] == ["old", *stored]
    assert failures(robot.bulk(commit_type, [{"Reference": "y"}, {}, {}])) == []
    assert queue.count() == 4 + len(stored)
    assert refusal(robot.bulk(commit_type, [], queue="none")) == (404, 1002)


def test_of_racing_bulk_adds_that_share_a_reference_one_stores_all_and_the_others_nothing(robot, queue):
    def add(caller):
        return robot.bulk("AllOrNothing", [{"Reference": f"own-{caller}"}, {"Reference": "shared"}])

    with ThreadPoolExecutor(6) as threads:
        outcomes = sorted(map(failures, threads.map(add, range(6))))
    assert outcomes == [[]] + [[(2, "DuplicateReference")]] * 5
    assert queue.count() == 2


def test_type_annotations_are_no_part_of_a_payload_or_a_result(robot, queue):
    content = {"Vendor@odata.type": "#String", "Vendor": "Acme", "a@b.example": 1}
    robot.add(SpecificContent=content)
    robot.result(robot.start().json()["Id"], IsSuccessful=True, Output=content)
    (item,) = queue.find()
    assert item.payload == item.result == {"Vendor": "Acme", "a@b.example": 1}


def test_a_queues_name_may_be_in_any_letter_case(caller, queue):
    robot = caller("robot", "invoices")
    robot.add("INVOICES", Reference="a")
    robot.bulk("AllOrNothing", [{"Reference": "b"}], "Invoices")
    assert robot.start("Invoices").json()["Reference"] == "a"
    assert robot.listed(filter="QueueDefinitionName eq 'Invoices'") == (["a", "b"], 2)
    assert robot.get("QueueDefinitions", filter="Name eq 'INVOICES'").json()["@odata.count"] == 1
    assert refusal(caller("admin").send("POST", "QueueDefinitions", json={"Name": "Invoices"})) == (409, 1001)


def test_queues_that_differ_only_in_letter_case_need_their_exact_names(robot, tray):
    tray.create_queue("Invoices").add(name="capital")
    robot.add("invoices", Reference="small")
    assert robot.listed(filter="QueueDefinitionName eq 'Invoices'") == (["capital"], 1)
    assert refusal(robot.add("INVOICES")) == (404, 1002)


def test_a_bulk_add_calls_a_taken_reference_a_duplicate_whatever_its_content(robot, queue):
    queue.add({"Amount": 1}, name="old")
    rows = [{"Reference": "old", "SpecificContent": {"Amount": 2}}, {"Reference": "new"}]
    assert failures(robot.bulk("ProcessAllIndependently", rows)) == [(1, "DuplicateReference")]
    assert [item.name for item in queue.scan()] == ["old", "new"]


def test_a_bulk_add_adds_an_equal_item_again_where_references_may_repeat(robot, queue):
    queue.configure(unique_names=False)
    for _ in range(2):
        assert failures(robot.bulk("AllOrNothing", [{"Reference": "rent", "SpecificContent": {"Amount": 1}}])) == []
    assert queue.count() == 2
