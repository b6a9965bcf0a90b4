from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server.uipath.orchestrator import SDK, refusal

pytestmark = pytest.mark.on("sqlite", "postgres")


def test_a_robot_takes_reports_and_completes_an_item(robot, queue):
    item = queue.add([1, 2], priority="critical")
    taken = robot.start(RobotIdentifier="desk-7", SpecificContent=None).json()
    assert (taken["Status"], taken["Priority"], taken["Robot"]) == ("InProgress", "High", {"Name": "desk-7"})
    assert taken["SpecificContent"] == {"value": [1, 2]}
    assert robot.progress(taken["Key"], "half").json() == {}
    assert robot.result(taken["Id"], IsSuccessful=True, Output={"receipt": 7}).json() == {}
    item.refresh()
    assert (item.status, item.stage, item.result, item.worker) == ("success", "half", {"receipt": 7}, "desk-7")


def test_a_completed_item_refuses_a_second_result_or_progress(robot, queue):
    item = queue.add()
    robot.start()
    robot.result(item.id, IsSuccessful=True, Output={"receipt": 7}, Progress="half")
    for late in (robot.result(item.id, IsSuccessful=True, Output={"receipt": 8}), robot.progress(item.id, "again")):
        assert refusal(late) == (409, 1000)
    assert (item.refresh().result, item.stage) == ({"receipt": 7}, "half")


def test_an_empty_queue_is_null_for_the_sdk_and_no_content_for_others(robot):
    to_sdk, to_others = robot.start(headers=SDK), robot.start(headers={"User-Agent": "python-httpx/0.28"})
    assert (to_sdk.status, to_sdk.data, to_others.status, to_others.data) == (200, b"null", 204, b"")
    assert refusal(robot.start("none")) == (404, 1002)


def test_a_reference_narrows_the_choice_and_holds_no_wildcards(robot, queue):
    queue.add_many({"name": name} for name in ("ab", "a*c", "a*"))
    assert robot.start(Reference="a").status == 204
    assert robot.start(reference="a*").json()["Reference"] == "a*"
    assert robot.start(Reference="a*", ReferenceFilterOption="StartsWith").json()["Reference"] == "a*c"
    assert refusal(robot.start(Reference="a", ReferenceFilterOption="Like")) == (400, 1000)


def test_an_item_that_comes_with_its_start_goes_to_no_other_robot(robot, caller, queue):
    rival = caller("robot")
    with ThreadPoolExecutor(4) as threads:
        rounds = [(threads.submit(robot.start, SpecificContent={}), threads.submit(rival.start)) for _ in range(25)]
    assert {(own.result().json()["Status"], other.result().status) for own, other in rounds} == {("InProgress", 204)}
    queue.add(name="INV-1")
    assert refusal(robot.start(SpecificContent={}, Reference="INV-1")) == (409, 1016)
    queue.pause()
    assert refusal(robot.start(SpecificContent={})) == (409, 1000)
    assert queue.count() == 26


def test_each_kind_of_result_gives_its_status(robot, tray):
    business = {"type": "BusinessException", "REASON": "No IBAN", "Details": "row 3"}
    later = "2099-01-01T00:00:00"
    for result, status, error in [
        ({"IsSuccessful": True, "ProcessingException": business}, "success", None),
        ({"ProcessingException": business, "DeferDate": later}, "failed_business", "No IBAN\n\nrow 3"),
        ({"ProcessingException": "down\0"}, "failed_application", "down\\x00"),
        ({"ProcessingException": {"code": 5}}, "failed_application", '{"code":5}'),
        ({"IsSuccessful": False, "DeferDate": later}, "postponed", None),
        ({"isSuccessful": False, "Progress": "p" * 600}, "failed_application", "The robot gave no reason."),
    ]:
        key = robot.start(SpecificContent={}).json()["Id"]
        for bad in ({}, {"IsSuccessful": "false"}, {"IsSuccessful": True, "Output": 5}):
            assert refusal(robot.result(key, **bad)) == (400, 1000)
        assert robot.result(key, **result, Analytics={"ms": 5}).status == 200
        item = tray.item(key)
        assert (item.status, item.error) == (status, error)
        assert item.history()[-1].note.startswith('Analytics: {"ms":5}')
    (shown,), _ = robot.listed("ProcessingException", filter="ProcessingExceptionType eq 'BusinessException'")
    assert shown == {"Type": "BusinessException", "Reason": "No IBAN", "Details": "row 3"}


def test_a_retry_is_a_new_item_and_the_old_one_shows_as_retried(robot, queue):
    queue.configure(max_retries=1)
    first = robot.start(SpecificContent={"n": 1}).json()
    robot.result(first["Id"], ProcessingException={"Type": "ApplicationException", "Reason": "down"})
    second = robot.start().json()
    assert (second["RetryNumber"], second["SpecificContent"]) == (1, {"n": 1})
    assert robot.listed("Status") == (["Retried", "InProgress"], 2)
    assert refusal(robot.result(first["Id"], IsSuccessful=True)) == (409, 1000)


def test_a_failure_can_defer_its_retry(robot, queue):
    queue.configure(max_retries=1)
    first = robot.start(SpecificContent={}).json()
    robot.result(first["Id"], ProcessingException="closed", DeferDate="2099-01-01T00:00:00")
    assert (robot.start().status, queue.count(status="postponed")) == (204, 1)


def test_only_the_token_that_took_an_item_or_an_operators_may_end_it(robot, caller, queue):
    item, waiting = queue.add(), queue.add()
    robot.start()
    other, operator = caller("robot"), caller("operator")
    for response in (
        other.result(item.id, IsSuccessful=True),
        other.result(item.id, IsSuccessful=False),
        other.progress(item.id, "mine"),
        operator.progress(item.id, "mine"),
        operator.progress(waiting.id, "early"),
        operator.result(waiting.id, IsSuccessful=True),
    ):
        assert refusal(response) == (409, 1000)
    assert refusal(caller("viewer").result(item.id, IsSuccessful=True)) == (403, 1000)
    assert [(each.status, each.stage) for each in queue.scan()] == [("in_progress", None), ("new", None)]
    assert operator.result(item.id, IsSuccessful=True).status == 200
    assert (item.refresh().status, item.history()[-1].forced) == ("success", True)
    assert refusal(robot.result(item.id, IsSuccessful=False)) == (409, 1000)


@pytest.mark.on("sqlite")
def test_a_result_or_progress_for_an_unknown_item_is_not_found(robot):
    assert refusal(robot.result(999, IsSuccessful=True)) == refusal(robot.progress(999, "x")) == (404, 1002)


def test_a_late_result_counts_until_the_retry_is_taken(robot, caller, queue, clock):
    queue.configure(max_retries=1, retry_on="abandoned")
    first, second = (robot.start(SpecificContent={}).json()["Id"] for _ in range(2))
    clock.advance(86_401)
    assert robot.result(first, IsSuccessful=True).status == 200
    assert caller("robot").start().json()["RetryNumber"] == 1
    assert refusal(robot.result(second, IsSuccessful=True)) == (409, 1000)
    assert robot.listed("Status") == (["Successful", "Retried", "InProgress"], 3)
