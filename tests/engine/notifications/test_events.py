from datetime import timedelta

import pytest

import worktray


def names(events):
    return [(kind, data["name"]) for kind, data in events]


def test_an_event_names_its_item_and_holds_nothing_of_its_content(tray, queue, listen, key):
    listen()
    item = queue.add("marker", name="INV-1", secret="marker-pin")
    queue.take().fail("wrong pin marker-pin\nmarker", business=True, result="marker")
    (told,) = tray.queue("events").find()
    assert (told.type, sorted(told.payload)) == ("failed", ["data", "timestamp", "type"])
    assert told.payload["data"] == {
        "queue": "invoices",
        "id": item.id,
        "number": item.number,
        "name": "INV-1",
        "status": "failed_business",
        "error": "wrong pin [secret]",
    }


def test_an_events_error_quotes_nothing_of_the_payload_but_the_name(queue, listen):
    news = listen("failed", "abandoned")
    queue.configure(result_schema={"type": "integer"})
    payload = {"Reference": "INV-1", "lines": [{"iban": "XX00 1234", "amount": 1250.5, "to": "O'Neill", "n": 1}]}
    item = queue.add(payload, name="INV-1")
    queue.take().fail("INV-1: 1 payment of 1250.5 to XX00 1234 for O'Neill was refused")
    assert news()[0][1]["error"] == "INV-1: 1 payment of [...] to [...] for [...] was refused"
    assert "XX00 1234" in item.refresh().error

    item.retry()
    queue.process(lambda item: item.payload["lines"][0]["iban"])  # worktray's own error quotes the result
    ((kind, data),) = news()
    assert (kind, "breaks the schema" in data["error"], "XX00" in data["error"]) == ("abandoned", True, False)


def test_a_failure_is_told_only_when_no_retry_is_to_come(queue, listen):
    news = listen()
    queue.configure(max_retries=1).add(name="A")
    queue.take().fail("down")
    assert news() == []
    queue.take().fail("down")
    assert names(news()) == [("failed", "A")]


def test_a_lapse_is_told_by_whoever_looks(queue, listen, clock):
    news = listen()
    queue.configure(time_limit=60).add(name="A")
    queue.take(lease=None)
    clock.advance(61)
    queue.count()
    assert names(news()) == [("abandoned", "A")]


def test_confirming_a_failure_tells_nothing_new(queue, listen):
    news = listen()
    queue.add(name="A")
    queue.take().fail("down")
    queue.settle_all("failed_application", "failed_application")
    assert names(news()) == [("failed", "A")]


@pytest.mark.parametrize("on", [(), ("success",)])
def test_a_success_is_told_only_when_asked_for_however_it_is_reported(queue, listen, on):
    news = listen(*on)
    queue.add_many({"name": name} for name in "ABCDE")
    queue.take().succeed()
    queue.succeed_many(queue.take_many(2))
    queue.process(lambda item: None)
    assert names(news()) == [("success", name) for name in "ABCDE" if on]


def test_a_change_that_is_undone_tells_nothing(queue, listen):
    news = listen("success")
    queue.add_many([{}, {}])
    first, second = queue.take_many(2)
    second.release(force=True)
    with pytest.raises(worktray.NotHolder):
        queue.succeed_many([first, second])
    assert news() == []


def test_no_schema_refuses_an_event(tray, queue, listen):
    news = listen()
    tray.queue("events").configure(payload_schema={"type": "number"})
    queue.add(name="A")
    queue.take().fail("down")
    assert names(news()) == [("failed", "A")]


def test_only_the_chosen_queues_are_heard(tray, queue, listen):
    other = tray.create_queue("other")
    news = listen(queues="other")
    for each in (queue, other):
        each.add()
        each.take().fail("down")
    assert [data["queue"] for _, data in news()] == ["other"]


def test_a_later_queue_is_heard_and_the_target_is_not(tray, listen):
    news, later = listen("success"), tray.create_queue("later")
    later.add()
    later.take().succeed()
    assert ([data["queue"] for _, data in news()], news()) == (["later"], [])


@pytest.mark.on("server")
def test_a_robot_that_is_limited_to_its_queue_still_raises_events(tray, queue, listen, url):
    news = listen()
    queue.add(name="A")
    with worktray.connect(url, token=tray.tokens.create("pay", "robot", queues="invoices")) as limited:
        limited.queue("invoices").take().fail("down")
        assert [each.name for each in limited.queues()] == ["invoices"]
    assert names(news()) == [("failed", "A")]


def test_a_question_is_told(queue, listen):
    news = listen()
    queue.add(name="A")
    queue.take().ask_approval("amount", "Pay marker?", of="finance")
    ((kind, data),) = news()
    assert (kind, data["name"], data["question"], data["of"], "marker" in str(data)) == (
        "asking",
        "A",
        "amount",
        "finance",
        False,
    )


def test_the_breaker_is_told_when_it_opens_and_when_it_closes(queue, listen, clock):
    news = listen("breaker_open")
    queue.configure(breaker_failures=1, breaker_cooldown=60).add_many([{}] * 4)
    for end in (lambda item: item.fail("down"), lambda item: item.fail("down"), lambda item: item.succeed()):
        end(queue.take())
        clock.advance(61)
    queue.take().fail("down")
    queue.resume()
    assert [data["over"] for _, data in news()] == [False, True, False, True]


def done(**counts):
    return [("batch_done", {"queue": "invoices", "batch": "march", "counts": counts})]


@pytest.mark.parametrize("subscribed", ["before", "after"])
@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_a_batch_is_told_once_when_its_last_item_finishes(queue, listen, subscribed, order):
    news = listen("batch_done") if subscribed == "before" else None
    queue.add_many([{"batch": "march"}] * 3)
    queue.add(batch="march")
    news = news or listen("batch_done")
    *others, _ = queue.find(order=order)
    for item in others:
        queue.take(id=item.id).succeed()
    assert news() == []
    queue.take().fail("no", business=True).refresh().fail("no", business=True, force=True)
    assert news() == done(success=3, failed_business=1)


def test_an_imported_file_is_told_when_its_last_row_finishes(queue, listen, tmp_path):
    news = listen("batch_done")
    (file := tmp_path / "march.csv").write_text("Reference,Amount\nA,1\nB,2\n")
    label = queue.import_file(file).batch
    queue.take().succeed()
    assert news() == []
    queue.take().succeed()
    assert news() == [("batch_done", {"queue": "invoices", "batch": label, "counts": {"success": 2}})]


def test_a_batch_is_not_done_while_an_item_is_abandoned_or_retried(queue, listen):
    news = listen("batch_done")
    queue.configure(max_retries=1).add(batch="march")
    queue.take().fail("down")
    abandoned = queue.take().abandon("killed")
    assert news() == []
    abandoned.succeed(force=True)
    assert news() == done(success=1)


@pytest.mark.parametrize("reopen", [lambda queue, item: item.retry(), lambda queue, item: item.release(force=True)])
def test_a_batch_that_is_reopened_is_told_again(queue, listen, reopen):
    news = listen("batch_done")
    queue.add(batch="march")
    reopen(queue, queue.take().fail("down"))
    queue.take().succeed()
    assert news() == done(failed_application=1) + done(success=1)


def test_deleting_its_last_unfinished_item_ends_a_batch(queue, listen):
    news = listen("batch_done")
    queue.add_many([{"batch": "march"}] * 2)
    queue.take().succeed()
    queue.delete_all(status="new")
    assert news() == done(success=1)


@pytest.mark.on("postgres")
def test_an_item_that_is_added_as_its_batch_ends_opens_it_again(queue, other_tray, listen, race):
    news = listen("batch_done")
    queue.add(batch="march")
    race(queue.take().succeed, lambda: other_tray.queue("invoices").add(batch="march"))
    queue.take().succeed()
    assert news() == done(success=1) + done(success=2)


def overs(queue, clock, news, *steps):
    """What is told after each span of seconds, when somebody looks."""
    told = []
    for seconds in steps:
        clock.advance(seconds)
        queue.count()
        told.append([data["over"] for _, data in news()])
    return told


def test_work_that_waits_for_a_robot_is_told_once_and_when_one_comes(queue, listen, clock):
    news = listen("unattended")
    queue.add_many([{}] * 2)
    assert overs(queue, clock, news, 800, 200, 1000) == [[], [False], []]
    queue.take().succeed()
    assert overs(queue, clock, news, 61, 61) == [[True], []]


@pytest.mark.parametrize("stop", [{"hours": "09:00-18:00", "time_zone": "UTC"}, None])
def test_work_is_not_unattended_while_the_queue_hands_none_out(queue, listen, clock, stop):
    clock.go_to("2027-03-01T07:00Z")
    news = listen("unattended")
    (queue.configure(**stop) if stop else queue.pause()).add()
    clock.advance(7200)
    queue.resume()
    assert overs(queue, clock, news, 70, 900) == [[], [False]]


def test_deadlines_at_risk_are_told_once_and_when_that_is_over(queue, listen, clock):
    news = listen("at_risk")
    queue.add(deadline=timedelta(seconds=100))
    assert overs(queue, clock, news, 0, 120, 120) == [[], [False], []]
    queue.take().succeed()
    assert overs(queue, clock, news, 61) == [[True]]


def test_a_refused_file_is_told_once(queue, listen):
    news = listen()
    for _ in range(2):
        queue.alert("file_refused", "march.csv", "Row 3 has no amount.\nRow 4 neither.")
    assert news() == [("file_refused", {"queue": "invoices", "file": "march.csv", "error": "Row 3 has no amount."})]


def test_another_alert_is_told_once(queue, listen):
    news = listen()
    for _ in range(2):
        queue.alert("inbox_stuck", "host", "The disk is full.")
    details = {"queue": "invoices", "kind": "inbox_stuck", "subject": "host", "error": "The disk is full."}
    assert news() == [("alert", details)]
