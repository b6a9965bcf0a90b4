"""Importing a file whose rows the queue has in part."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

import worktray
from worktray import InvalidInput, NotAllowed


@pytest.fixture
def load(queue, tmp_path):
    def load_rows(*rows, header="Reference,Amount", **options):
        (path := tmp_path / "daily.csv").write_text("\n".join([header, *rows]))
        return queue.import_file(path, **options)

    return load_rows


def amounts(queue, **filters):
    return {item.name: item.payload["Amount"] for item in queue.scan(**filters)}


def test_a_changed_row_refuses_the_file_and_names_its_cells(queue, load):
    load("A,15000", "B,2")
    with pytest.raises(InvalidInput, match=r"Row 2: .*'A'.*'Amount' was '15000' and is '1500'") as caught:
        load("A,1500", "B,2", "C,3")
    assert all(option in str(caught.value) for option in ("changed='update'", "`name`", "plain=True"))
    assert amounts(queue) == {"A": "15000", "B": "2"}


@pytest.mark.parametrize(("column", "unique_names"), [("Reference", True), ("Reference", False), ("Vendor", True)])
def test_a_comma_and_a_point_differ_before_three_digits(queue, load, column, unique_names):
    queue.configure(unique_names=unique_names)
    header = f"{column};Amount"
    load("A;1,500", "B;1.200,5", header=header)
    assert len(load("A;1,500", "B;1,200.50", header=header).duplicates) == 2
    with pytest.raises(InvalidInput, match=r"Row 2: .*'Amount' was '1,500' and is '1.500'"):
        load("A;1.500", "B;1.200,5", header=header)
    assert len(load("A;1.500", "B;1.200,5", header=header, changed="update").updated) == 1
    assert [item.payload["Amount"] for item in queue.scan()] == ["1.500", "1.200,5"]
    assert len(load("A;1.500", "B;1.200,5", header=header).duplicates) == 2


def test_skip_leaves_the_items_and_adds_the_rest(queue, load):
    load("A,15000", "B,2")
    outcome = load("A,1500", "B,2", "C,3", changed="skip")
    assert (outcome.added, outcome.duplicates, outcome.changed, outcome.updated) == (1, ["B"], ["A"], [])
    assert amounts(queue)["A"] == "15000"


def test_update_corrects_what_waits_and_retries_what_failed(queue, load):
    load("waits,1", "parked,1", "refused,1", "broke,1")
    queue.take(name="parked").postpone()
    queue.take(name="refused").fail("no such vendor", business=True)
    queue.take(name="broke").fail("down")
    rows = ["waits,2", "parked,2", "refused,2", "broke,2"]
    assert load(*rows, changed="update").updated == ["waits", "parked", "refused", "broke"]
    assert amounts(queue, status="new") == {"waits": "2", "refused": "2", "broke": "2"}
    assert amounts(queue, postponed="parked") == {"parked": "2"}
    assert len(load(*rows).duplicates) == 4


def test_update_leaves_what_was_paid_or_may_have_been(queue, load):
    names = ["paid", "held", "unknown", "settled", "staged", "noted", "saved", "stepped"]
    load(*(f"{name},1" for name in names))
    held = {name: queue.take(name=name) for name in names}
    held["paid"].succeed()
    held["unknown"].abandon("its robot died")
    held["settled"].abandon("its robot died").fail("checked by hand", business=True, force=True)
    held["staged"].update(stage="paid").fail("down")
    held["noted"].update(remarks="paid").fail("down")
    held["saved"].fail("down", payload={"Reference": "saved", "Amount": "1", "paid": True})
    held["stepped"].once("pay", lambda: "R-1")
    held["stepped"].fail("down")
    outcome = load(*(f"{name},2" for name in names), changed="update")
    assert (outcome.changed, outcome.updated, set(amounts(queue).values())) == (names, [], {"1"})


def test_update_sets_the_fields_whose_cells_changed(queue, load):
    header = "Reference,Amount,Priority,Deadline,Tags"
    load("A,1,low,2090-01-01T00:00Z,eu", header=header)
    queue.find()[0].update(priority="critical")
    load("A,1,low,2091-01-01T00:00Z,", header=header, changed="update")
    (item,) = queue.find()
    assert (item.priority, item.deadline, item.tags) == ("critical", datetime(2091, 1, 1, tzinfo=UTC), [])


def test_a_dry_run_corrects_nothing(queue, load):
    load("A,1")
    assert load("A,2", changed="update", dry_run=True).updated == ["A"]
    assert amounts(queue) == {"A": "1"}


@pytest.mark.on("server")
def test_update_needs_an_operator(url, tray, load, tmp_path):
    load("A,1")
    with worktray.connect(url, token=tray.tokens.create("pay", "robot")) as robots, pytest.raises(NotAllowed):
        robots.queue("invoices").import_file(tmp_path / "daily.csv", changed="update")


def test_a_robots_checkpoint_does_not_make_a_row_differ(queue, load):
    load("A,1")
    queue.take().update(payload={"Amount": "paid"}).succeed()
    assert load("A,1").duplicates == ["A"]


def test_a_correction_that_was_made_by_hand_too_is_no_change(queue, load):
    load("A,1")
    queue.find()[0].update(payload={"Reference": "A", "Amount": "2"})
    assert load("A,2").duplicates == ["A"]


def test_a_changed_row_is_noticed_after_its_item_was_deleted(queue, load):
    load("RENT,900")
    queue.take().succeed().delete()
    assert load("RENT,900").duplicates == ["RENT"]
    with pytest.raises(InvalidInput, match=r"differs .*'RENT', whose item is deleted"):
        load("RENT,950")
    queue.forget("RENT")
    assert load("RENT,950").added == 1


def test_a_row_is_compared_with_an_item_that_was_added_by_hand(queue, load):
    queue.add({"Amount": 5, "by": "hand"}, name="A")
    assert load("A,5").duplicates == ["A"]
    with pytest.raises(InvalidInput, match="'Amount' was '5' and is '6'"):
        load("A,6")


def test_where_names_may_repeat_the_same_file_adds_nothing(queue, load):
    queue.configure(unique_names=False)
    assert [load("FEE,3", "FEE,3", "FEE,4").added for _ in range(2)] == [3, 0]
    for item in queue.take_many(3):
        item.succeed().delete()
    assert load("FEE,3", "FEE,3", "FEE,4").added == 0
    assert load("FEE,5").added == 1


@pytest.mark.parametrize(("again", "added"), [(False, 1), (True, 2)])
def test_where_names_may_repeat_a_file_that_is_partly_known_needs_again(queue, load, again, added):
    queue.configure(unique_names=False)
    load("FEE,3")
    with pytest.raises(InvalidInput, match="again=False"):
        load("FEE,3", "FEE,3")
    assert load("FEE,3", "FEE,3", again=again).added == added


@pytest.mark.on("sqlite")
def test_one_name_may_repeat_through_a_long_file(queue, load):
    queue.configure(unique_names=False)
    assert [load(*["FEE,3"] * 10_500).added for _ in range(2)] == [10_500, 0]


def test_a_schema_error_names_every_bad_row_and_its_column(queue, load):
    queue.configure(payload_schema={"properties": {"Amount": {"pattern": "^[0-9]+$"}}})
    with pytest.raises(InvalidInput, match=r"2 rows are bad.\nRow 2: column 'Amount' .*\nRow 4: column 'Amount'"):
        load("A,x", "B,2", "C,y")
    assert queue.count() == 0


def test_each_import_is_a_batch_and_the_bare_name_means_the_latest(tray, queue, load):
    first = load("A,1", "B,1").batch
    monday = queue.batch("daily.csv")
    second = load("B,1", "C,1").batch
    assert (first.startswith("daily.csv @ "), first < second, load("C,1").batch) == (True, True, None)
    assert (monday.label, queue.batch("daily.csv").label) == (first, second)
    assert (list(amounts(queue, batch="daily.csv")), queue.count(batch=first)) == (["C"], 2)
    report = tray.create_queue("reports").add(after_batch={"queue": "invoices", "label": "daily.csv"})
    assert queue.update_all({"priority": "low"}, batch="daily.csv") == 1
    load("D,1")
    queue.take(name="C").succeed()
    assert (report.refresh().status, queue.take(batch="daily.csv").name) == ("new", "D")


def test_a_batch_that_the_caller_gives_is_taken_as_it_is(queue, load):
    load("A,1")
    assert [load(f"{name},1", batch="daily.csv").batch for name in "BC"] == ["daily.csv"] * 2
    assert list(amounts(queue, batch="daily.csv")) == ["B", "C"]


def test_an_import_with_a_key_happens_once(queue, load, tmp_path):
    queue.configure(unique_names=False)
    (path := tmp_path / "fees.csv").write_text("Amount\n3\n")
    with ThreadPoolExecutor() as pool:
        outcomes = list(pool.map(lambda _: queue.import_file(path, key="k", again=True), range(3)))
    assert sorted(outcome.added for outcome in outcomes) == [0, 0, 1]
    assert {outcome.batch for outcome in outcomes} == {queue.find()[0].batch}


def test_nothing_is_imported_if_before_commit_raises(queue, load):
    def refuse():
        raise PermissionError

    with pytest.raises(PermissionError):
        load("A,1", before_commit=refuse)
    assert queue.count() == 0


def test_an_import_is_on_record_with_its_items(tray, queue, load):
    queue.add(name="earlier")
    batch = load("A,1", "B,2").batch
    load("A,1", "B,2")
    load("C,3", dry_run=True)
    (entry,) = tray.audit(action="imported")
    assert (list(entry.items), entry.after["batch"]) == ([item.number for item in queue.scan(batch=batch)], batch)
