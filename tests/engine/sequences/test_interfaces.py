"""Sequences in imports, the forecast and the other calls beside them."""

import csv

import pytest

import worktray
from tests.support.items import add_named, drain
from worktray.blocks import Start


@pytest.fixture
def load(queue, tmp_path):
    def write_and_import(*rows, **options):
        (tmp_path / "rows.csv").write_text("\n".join(["Reference,Account,Amount", *rows]), encoding="utf-8")
        return queue.import_file(tmp_path / "rows.csv", **{"sequence": "{Account}"} | options)

    return write_and_import


def test_imports_fill_sequences_in_the_order_of_their_rows(queue, load):
    load("A,Müller,1", "B,18,2", "C,Mu\u0308ller,3")
    load("A,Müller,1", "D,18,4", "E,19,5")
    assert [item.sequence for item in queue.scan()] == ["Müller", "18", "Müller", "18", "19"]
    assert drain(queue) == ["A", "B", "E"]


@pytest.mark.parametrize(
    ("row", "pattern", "error"),
    [
        ("B,,2", "{Account}", "its `sequence` needs a value in 'Account'"),
        ("B,18,2", "{Acount}", "`sequence`: there is no column 'Acount'. Did you mean 'Account'"),
        ("B,18,2", "Account", "sequence: 'Account' names no column"),
        (f"B,{'9' * 2000},2", "{Account}", "its sequence: the text has 2,000 characters"),
    ],
    ids=["empty", "misspelt", "no braces", "too long"],
)
def test_a_row_that_gets_no_sequence_imports_nothing(queue, load, row, pattern, error):
    with pytest.raises(worktray.InvalidInput, match=error):
        load("A,17,1", row, sequence=pattern)
    assert queue.count() == 0


def test_a_correction_goes_next_unless_it_belongs_to_another_sequence(queue, load):
    load("A,17,1", "B,17,2", "C,17,3")
    queue.take().fail("wrong amount", business=True)
    added = load("A,17,10", "B,18,2", changed="update")
    assert (added.updated, added.changed) == (["A"], ["B"])
    assert "sequence" in added.why_left["B"]
    assert drain(queue) == ["A"]


def test_results_that_come_back_are_read_with_the_imports_pattern(queue, load, tmp_path):
    load("A,17,1", "B,17,2")
    queue.take().fail("wrong amount", business=True)
    queue.export_results(tmp_path / "rows.csv", results := tmp_path / "results.csv")
    header, first, second = csv.reader(results.read_text(encoding="utf-8-sig").splitlines())
    with results.open("w", newline="") as file:
        csv.writer(file).writerows([header, [*first[:2], 10, *first[3:]], second, ["C", 17, 3, *[""] * len(first[3:])]])
    assert queue.import_file(results, changed="update").updated == ["A"]
    assert [item.sequence for item in queue.scan()] == ["17"] * 3
    assert drain(queue) == ["A"]


def test_a_cancelled_item_frees_the_next(queue):
    first, second, _ = add_named(queue, "abc", sequence="s")
    second.cancel("not wanted")
    first.cancel("not wanted")
    assert drain(queue) == ["c"]


def test_the_blocks_add_to_sequences(url, queue):
    with Start(url) as blocks:
        blocks.add_task("invoices", name="a", sequence=17)
        blocks.create_string_work_item("invoices", name="b", sequence="17")
        blocks.create_json_work_item("invoices", name="c", request_content={}, sequence="17")
        assert [each.sequence for each in blocks.get_work_items("invoices").work_items] == ["17"] * 3
    assert drain(queue) == ["a"]


@pytest.mark.parametrize(("sequences", "minutes"), [(1, 12), (2, 6), (12, 3)])
def test_the_forecast_counts_what_waits_and_knows_that_it_goes_one_at_a_time(url, queue, clock, sequences, minutes):
    trays = [worktray.connect(url, worker=f"robot {number}") for number in range(4)]
    queue.add_many([{}] * 20)
    for _ in range(5):
        held = [tray.queue("invoices").take(lease=None) for tray in trays]
        clock.advance(60)
        last = [item.succeed() for item in held][-1]
    for tray in trays:
        tray.close()
    add_named(queue, "abc", sequence="stuck")
    queue.take().postpone()
    queue.add_many({"sequence": number % sequences} for number in range(12))
    forecast = queue.forecast()
    assert forecast.backlog == 12
    assert (forecast.done_at - last.finished_at).total_seconds() / 60 == pytest.approx(minutes, rel=0.2)
