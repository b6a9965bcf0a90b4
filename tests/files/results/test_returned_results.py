"""Results that their owner has edited and sent back."""

import openpyxl
import pytest

import worktray
from tests.files.making import change_table, read_table, write_table, write_xlsx
from tests.support.databases import query
from worktray import InvalidInput

on_sqlite = pytest.mark.on("sqlite")

ID = "worktray ID"
NAMED = "Reference;Amount\nA;1\nB;2\nC;3\n"
UNNAMED = NAMED.replace("Reference", "Vendor")


@pytest.fixture
def worked(queue, save):
    """Imports a table, pays the first row and fails the second. Gives the path of its results."""

    def work(table, **options):
        queue.import_file(source := save(table), **options)
        queue.take().succeed({"receipt": "R-1"})
        queue.take().fail("no such vendor", business=True)
        queue.export_results(source, out := source.with_name("results.csv"))
        return out

    return work


@pytest.mark.parametrize("table", [NAMED, UNNAMED])
def test_a_row_belongs_to_its_item_after_that_was_removed(queue, worked, clock, table):
    sent = worked(table)
    queue.configure(keep_for=60)
    assert [clock.advance(100) or queue.count() for _ in range(2)][-1] == 1
    assert len(queue.import_file(sent, again=True).duplicates) == 3
    changed = change_table(sent, lambda row: row | {"Amount": row["Amount"] + "0"})
    outcome = queue.import_file(changed, changed="update")
    assert (outcome.added, len(outcome.changed), len(outcome.updated)) == (0, 2, 1)
    queue.export_results(changed, again := sent.with_name("again.csv"))
    paid = read_table(again)[0]
    assert (paid["Outcome"], paid["receipt"], paid[ID]) == ("No longer in the queue", "R-1", read_table(sent)[0][ID])


@pytest.mark.parametrize("table", [NAMED, UNNAMED])
def test_a_row_belongs_to_its_item_after_that_was_renamed(queue, worked, table):
    sent = worked(table)
    queue.find(status="new")[0].update(name="Z")
    assert queue.import_file(sent).added == 0
    assert queue.export_results(sent.with_name("work.csv"), sent)["new"] == 1
    assert queue.import_file(sent).added == 0


@on_sqlite
@pytest.mark.parametrize(
    ("table", "change", "reason"),
    [
        (UNNAMED, lambda rows: [*rows, rows[0] | {"Vendor": "D"}], "Row 5: it has the same worktray ID as row 2"),
        (NAMED, lambda rows: [rows[0] | {"Reference": "D"}], "it is named 'D', but .* imported as 'A'"),
        (
            UNNAMED,
            lambda rows: [row | {ID: other[ID]} for row, other in zip(rows, reversed(rows), strict=True)],
            "worktray ID of item 3, but the values of item 1",
        ),
    ],
)
def test_an_id_that_does_not_fit_its_row_is_refused(queue, worked, table, change, reason):
    sent = worked(table)
    with pytest.raises(InvalidInput, match=f"(?s){reason}.*new work, clear its worktray ID"):
        queue.import_file(write_table(sent, change(read_table(sent))), changed="update", again=True)


@on_sqlite
def test_last_months_results_are_new_work_only_without_their_ids(queue, worked):
    sent = worked(NAMED, name="03/{Reference}")
    with pytest.raises(InvalidInput, match=r"named '04/A', but .* imported as '03/A'"):
        queue.import_file(sent, name="04/{Reference}")
    cleared = change_table(sent, lambda row: row | {ID: "", "Outcome": ""})
    assert queue.import_file(cleared, name="04/{Reference}").added == 3
    assert queue.find(name="04/A")[0].payload == {"Reference": "A", "Amount": "1"}


@on_sqlite
def test_rows_that_are_added_to_the_results_are_new_work_and_named_like_the_others(queue, worked):
    sent = worked(UNNAMED, name="03/{Vendor}")
    outcome = queue.import_file(write_table(sent, [*read_table(sent), {"Vendor": "D", "Amount": "4"}]))
    assert (outcome.added, outcome.duplicates, queue.count(name="03/D")) == (1, ["03/A", "03/B", "03/C"], 1)


@on_sqlite
@pytest.mark.parametrize(("table", "header"), [(UNNAMED, "Vendor"), (NAMED, "Reference")])
def test_a_twin_that_is_added_to_the_results_is_added_once(queue, worked, table, header):
    queue.configure(unique_names=table == UNNAMED)
    sent = worked(table)
    write_table(sent, [{header: "A", "Amount": "1"}, *read_table(sent)], list(read_table(sent)[0]))
    assert [queue.import_file(sent).added for _ in range(2)] == [1, 0]


@on_sqlite
def test_a_total_is_no_work_when_a_correction_has_outdated_it(queue, worked):
    sent = worked(UNNAMED + "Total;6\n")
    sent.write_text(sent.read_text().replace("B;2", "B;20"))
    outcome = queue.import_file(sent, changed="update")
    assert (outcome.added, len(outcome.updated), outcome.skipped[0].reason) == (0, 1, "it is a total")


@on_sqlite
def test_another_trays_id_falls_back_to_the_rows_name(worked, save, tmp_path):
    sent = worked(NAMED)
    with worktray.connect(tmp_path / "other.db") as tray:
        other = tray.create_queue("invoices")
        with pytest.raises(InvalidInput, match=r"2 rows are bad.\nRow 2: its Outcome .*\nRow 4: its Outcome"):
            other.import_file(sent)
        other.import_file(save("Reference;Amount\nC;3\nA;1\n"))
        outcome = other.import_file(sent)
        assert (outcome.added, outcome.duplicates) == (1, ["A", "C"])


@on_sqlite
@pytest.mark.parametrize("name", [None, "{Vendor}/{Amount}"])
@pytest.mark.parametrize("emptied", [[], [ID]])
def test_a_corrected_row_that_finds_no_item_is_in_doubt_once_its_id_is_gone(queue, worked, name, emptied):
    sent = worked(UNNAMED, name=name)
    back = write_table(sent, [read_table(sent)[1] | {"Amount": 20, ID: ""}], ["Vendor", "Amount", "Outcome", *emptied])
    with pytest.raises(InvalidInput, match="no item matches it"):
        queue.import_file(back, name=name)


@on_sqlite
def test_a_new_column_left_of_ours_is_data(queue, worked):
    sent = change_table(worked(NAMED), lambda row: {"Account": "7"} | row)
    assert queue.import_file(sent, changed="update").updated == ["B", "C"]
    assert queue.take().payload["Account"] == "7"


@on_sqlite
def test_the_next_export_keeps_the_owners_columns(queue, worked):
    headers = ["Reference", "Amount", "Outcome", "Comment", ID, "receipt", "Seen by"]
    sent = change_table(worked(NAMED), lambda row: row | {"Comment": "ask Bo", "Seen by": "Ada"}, headers)
    queue.take().succeed({"receipt": "R-3"})
    queue.export_results(sent, again := sent.with_name("again.csv"))
    last = read_table(again)[-1]
    assert list(last) == [*headers, "Error", "Finished"]
    assert [last[header] for header in headers if header != ID] == ["C", "3", "Succeeded", "ask Bo", "R-3", "Ada"]


@on_sqlite
def test_a_workbook_with_several_sheets_comes_back_with_no_options_and_keeps_its_comments(queue, tmp_path):
    source = write_xlsx(tmp_path / "work.xlsx", Notes=[["hello"]], Work=[["Vendor", "Amount"], ["A", 1]])
    queue.import_file(source, sheet="Work")
    queue.export_results(source, sent := tmp_path / "sent.xlsx")
    book = openpyxl.load_workbook(sent)
    book["Work"]["B2"], book["Work"]["G2"] = 2, "was a typo"
    book.save(sent)
    assert len(queue.import_file(sent, changed="update").updated) == 1
    queue.take().succeed({"receipt": "R-1"})
    queue.export_results(sent, again := tmp_path / "again.xlsx")
    row = [cell.value for cell in openpyxl.load_workbook(again)["Work"][2]]
    assert (row[:3], row[6:]) == (["A", 2, "Succeeded"], ["was a typo", "R-1"])


@on_sqlite
def test_results_keep_the_encoding_of_their_import_when_the_queue_has_had_another(queue, save):
    queue.import_file(polish := save("Vendor;Amount\nŁukasz;1\n", encoding="cp1250"), encoding="cp1250")
    queue.import_file(save("Vendor;Amount\nPeña;1\n", "spanish.csv", "cp1252"), encoding="cp1252")
    assert queue.export_results(polish, sent := polish.with_name("sent.csv"))["new"] == 1
    assert len(queue.import_file(sent).duplicates) == 1


def test_what_a_queue_remembers_of_its_files_goes_with_it(queue, worked, database_url):
    queue.import_file(worked("Vendor;Amount\nA;1,50\nB;2,50\nC;3,50\n", name="{Amount}"))
    queue.find(status="new")[0].delete()
    assert query(database_url, "SELECT name FROM row_aliases ORDER BY name") == [("1.5",), ("2.5",)]
    queue.delete(force=True)
    assert not any(query(database_url, f"SELECT 1 FROM {table}") for table in ("imports", "row_aliases", "kept_rows"))
