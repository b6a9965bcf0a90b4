"""Finding items, and pages that say what is so."""

from datetime import timedelta

import pytest

pytestmark = pytest.mark.on("sqlite")


def listed(page):
    return [words for words, url in page.links if "/items/" in url]


def test_a_pasted_name_a_part_of_a_name_and_an_amount_are_found(admin, queue):
    for name, amount in (("INV-1", 1763.6), ("INV-12", 5)):
        queue.add({"Amount": amount}, name=name)
    table = admin.open("queues/invoices/items")
    assert listed(table.press("Search", search=" INV-12\t")) == ["INV-12"]
    assert listed(table.press("Search", search="1763.60")) == ["INV-1"]
    assert listed(table.press("Apply", name="INV-1 ")) == ["INV-1"]
    by_part = table.press("Apply", name="V-12").follow("Search for")
    assert (listed(by_part), "Delete 1 item" in by_part.press("Delete…").actions) == (["INV-12"], True)
    assert "No item matches" in table.press("Apply", name="nothing").text


def test_headers_sort_both_ways_and_numbers_are_aligned(admin, queue):
    for name, amount in (("b", 100), ("a", 9), ("c", 20.5)):
        queue.add({"Amount": amount, "Town": "x"}, name=name)
    ascending = admin.open("queues/invoices/items").follow("Amount")
    assert (listed(ascending), listed(ascending.follow("Amount"))) == (list("acb"), list("bca"))
    assert [word for word in ascending.text.split() if word[0].isdigit() and "." in word] == ["9.0", "20.5", "100.0"]
    assert listed(ascending.press("Apply")) == list("acb")
    assert [given.get("class", "").split() for tag, given in ascending.tags if tag == "td"][2:4] == [
        ["clip", "n"],
        ["clip"],
    ]


def test_several_statuses_and_any_key_can_be_chosen(admin, queue, fail, park):
    fail("It broke", "failed")
    park("parked")
    queue.add({f"key {n}": f"value {n}." for n in range(70)}, name="new")
    table = admin.open("queues/invoices/items")
    assert "key 69" in table.text
    table = table.press("Apply", status=["new", "postponed"], column=["key 69"])
    assert (listed(table), "value 69." in table.text) == (["new", "parked"], True)
    assert table.form_with("Apply").values["status"] == ["new", "postponed"]


def test_a_page_past_the_end_leads_to_the_last(admin, queue):
    queue.add_many({"name": f"N{n}"} for n in range(51))
    assert listed(admin.open("queues/invoices/items?page=9")) == ["N0"]


def test_the_last_change_is_also_an_edit(admin, queue, clock):
    item = queue.add()
    clock.advance(3600)
    edited_at = item.update(stage="checked").history()[-1].at
    times = [given["datetime"] for tag, given in admin.open("queues/invoices/items").tags if tag == "time"]
    assert times == [edited_at.isoformat(" ", "seconds")]


def test_settled_items_are_marked_and_retried_only_on_request(admin, queue, fail):
    settled = fail("It broke", "settled").fail("It broke", force=True)
    fail("It broke", "open")
    page = admin.open(f"items/{settled.number}")
    assert "Settled: application failure" in page.text
    assert not [given for _, given in page.tags if "primary" in given.get("class", "")]
    table = admin.open("queues/invoices/items")
    assert "Retry 1 item" in table.press("Retry…").actions
    only_settled = table.press("Apply", settled="true")
    assert listed(only_settled) == ["settled"]
    only_settled.press("Retry…").press("Retry 1 item")
    assert [item.name for item in queue.find(status="new")] == ["settled"]


@pytest.mark.on("sqlite", "postgres")
def test_the_deadlines_at_risk_open_all_of_their_items(admin, queue, clock):
    queue.add_many([{}] * 12)
    for _ in range(12):
        held = queue.take(lease=None)
        clock.advance(60)
        held.succeed()
    queue.add_many([{"deadline": timedelta(seconds=-1)}] * 30 + [{"deadline": timedelta(minutes=5)}] * 150 + [{}] * 7)
    queue.take(lease=None)
    table = admin.exact("").follow("View: 180 deadlines at risk")
    assert "Edit 179 items" in table.press("Edit…").actions  # a robot holds one


def test_parked_items_need_a_person_who_can_release_them_together(admin, queue, park):
    park("a", "b")
    queue.add(not_before=timedelta(days=1))
    assert "2 items parked" in admin.open("queues/invoices").text
    done = admin.open("").follow("View: 2 items parked").press("Release…").press("Release 2 items")
    assert ("Released 2 items." in done.text, queue.count(status="new")) == (True, 2)


def test_the_batches_tell_how_far_each_file_is(admin, queue):
    assert "No batches yet" in admin.open("queues/invoices").follow("Batches").text
    queue.add_many([{"batch": "monday.csv"}, *({"batch": "today.csv", "name": name} for name in "abc")])
    queue.take().succeed()
    queue.take().fail("It broke")
    page = admin.open("queues/invoices/batches")
    assert page.text.index("today.csv 1 of 3 finished 2 0 1 0") < page.text.index("monday.csv Done")
    assert listed(page.follow("2")) == ["c", "b"]


def test_a_queue_never_claims_to_hand_out_what_it_does_not(admin, queue, fail):
    queue.configure(breaker_failures=1, breaker_cooldown=0, max_in_progress=1)
    fail("It broke")
    queue.add_many([{}, {}])
    page = admin.open("queues/invoices")
    assert ("One item will test the breaker" in page.text, "are being handed out" in page.text) == (True, False)
    queue.take()
    assert "Resumed. The queue is at capacity" in page.press("Resume").text


def test_a_killed_robot_is_silent_and_only_successes_count_as_done(admin, queue, fail, abandon):
    fail("It broke")
    abandon("INV-1")
    text = admin.open("machines").text
    assert "robot-1 Silent INV-1 taken" in text
    assert "and left unfinished – invoices 0 1 " in text


def test_a_message_names_its_sender(admin, tray):
    with tray.start_workflow("approve") as receiver, tray.start_workflow("order") as sender:
        receiver.create_mailbox("replies")
        sender.send("replies", "yes", to=receiver.id)
        assert "order on robot-1" in admin.open(f"workflows/{receiver.id}").text
