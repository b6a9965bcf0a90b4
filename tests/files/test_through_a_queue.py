import csv
import json
from datetime import UTC, datetime

import pytest

from tests.files.making import write_xlsx
from worktray import InvalidInput

VISITS = "Guest,Room\nAda,1\nAda,1\nBo,2\n"


@pytest.fixture
def queue(tray):
    return tray.create_queue("invoices")


def test_rows_become_items_in_the_queues_order(queue, save):
    path = save(
        "Reference,Amount,Priority,Deadline,Postpone,Tags\n"
        "A,007,,,,\nB,8,High,2090-03-04T10:00:00Z,,eu;vip\nC,9,critical,,2090-01-01,\n"
    )
    added = queue.import_file(path)
    first, second = queue.take(), queue.take()
    assert (first.name, first.tags, first.batch) == ("B", ["eu", "vip"], added.batch)
    assert first.deadline == datetime(2090, 3, 4, 10, tzinfo=UTC)
    assert second.payload["Amount"] == "007"
    assert queue.take() is None


@pytest.mark.parametrize("unique_names", [True, False])
def test_the_same_table_again_adds_nothing(tray, save, tmp_path, unique_names):
    queue = tray.create_queue("visits", unique_names=unique_names)
    assert queue.import_file(save(VISITS)).added == 3
    book = write_xlsx(tmp_path / "again.xlsx", Work=[["Room", "Guest"], [2, "Bo"], [1, "Ada"], [1, "Ada"]])
    outcome = queue.import_file(book)
    assert (outcome.added, len(outcome.duplicates), queue.count()) == (0, 3, 3)


@pytest.mark.parametrize(("again", "added"), [(False, 1), (True, 4)])
def test_again_settles_a_file_that_is_partly_known(queue, save, again, added):
    queue.import_file(save(VISITS))
    longer = save(VISITS + "Cy,3\n")
    with pytest.raises(InvalidInput, match="again"):
        queue.import_file(longer)
    assert queue.count() == 3
    assert queue.import_file(longer, again=again).added == added
    assert queue.count() == 3 + added
    assert queue.import_file(longer).added == 0


def test_named_rows_that_are_known_are_skipped(queue, save):
    queue.import_file(save("No,Amount\n1,5\n"), name="INV-{No}")
    outcome = queue.import_file(save("AMOUNT;No\n5,00;1\n7;2\n"), name="INV-{No}")
    assert (outcome.added, outcome.duplicates, outcome.changed) == (1, ["INV-1"], [])


def test_the_queue_decides_whether_names_may_repeat(queue, save):
    path = save("Reference,Amount\nA,1\nA,2\n")
    with pytest.raises(InvalidInput, match="unique_names"):
        queue.import_file(path)
    queue.configure(unique_names=False)
    assert queue.import_file(path).added == 2


def test_a_dry_run_counts_and_adds_nothing(queue, save):
    queue.add(name="A")
    outcome = queue.import_file(save("Reference,Amount\nA,1\nB,2\n"), dry_run=True)
    assert (outcome.added, outcome.duplicates, outcome.batch, queue.count()) == (1, ["A"], None, 1)


def test_one_bad_row_imports_nothing(queue, save):
    with pytest.raises(InvalidInput, match="Row 5"):
        queue.import_file(save(VISITS + "Cy,1,250\n"))
    assert queue.count() == 0


def test_an_export_holds_the_items_that_match(queue, save, tmp_path):
    queue.import_file(save(VISITS))
    queue.take().succeed({"bill": 10**30})
    assert queue.export_file(tmp_path / "done.csv", status="success") == 1
    with (tmp_path / "done.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["payload.Guest"], row["result.bill"]) == ("Ada", str(10**30))
    assert queue.export_file(tmp_path / "all.xlsx") == queue.export_file(tmp_path / "all.json") == 3
    listed = json.loads((tmp_path / "all.json").read_bytes())
    assert [item["payload"]["Guest"] for item in listed] == ["Ada", "Ada", "Bo"]


def test_the_answer_lists_the_rows_that_were_passed_over(queue, save):
    outcome = queue.import_file(save("Fees\nVendor,Amount\nAcme,5\nGlobex,6\nTotal,11\n"))
    assert [(each.row, each.reason) for each in outcome.skipped] == [
        (1, "it stands above the header"),
        (5, "it is a total"),
    ]


def test_json_numbers_keep_their_digits_from_file_to_file(queue, save, tmp_path):
    queue.import_file(save('[{"net": 10.10, "big": 12345678901234567.89}]', "in.json"))
    for name in "out.json", "out.csv":
        queue.export_file(tmp_path / name)
    assert '{"net":10.10,"big":12345678901234567.89}' in (tmp_path / "out.json").read_text()
    assert ",10.10,12345678901234567.89," in (tmp_path / "out.csv").read_text("utf-8")
