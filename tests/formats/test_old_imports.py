"""What worktray 0.1.0 imported is still known, although some of it is now read another way."""

import csv
import shutil

import pytest

import worktray
from tests.formats import old_imports
from worktray import InvalidInput


@pytest.fixture
def old_tray(tmp_path):
    with worktray.connect(shutil.copy(old_imports.TRAY, tmp_path), create=False) as tray:
        yield tray


@pytest.mark.parametrize("queue_name", ["unique", "repeating"])
@pytest.mark.parametrize("name", [name for name in old_imports.NAMES if name != "people.csv"])
def test_the_same_file_adds_nothing_and_its_rows_find_their_items(old_tray, tmp_path, queue_name, name):
    queue, path = old_tray.queue(queue_name), old_imports.write(tmp_path, name)
    outcome = queue.import_file(path)
    assert (outcome.added, outcome.changed) == (0, [])
    counts = queue.export_results(path, tmp_path / "results.xlsx")
    assert sum(counts.values()) == len(outcome.duplicates) > 0


def test_a_row_that_was_taken_for_the_header_is_the_only_one_unknown(old_tray, tmp_path):
    queue, path = old_tray.queue("unique"), old_imports.write(tmp_path, "people.csv")
    with pytest.raises(InvalidInput, match="already has 2 and lacks 1"):
        queue.import_file(path, header=True)


@pytest.mark.on("postgres")
def test_the_files_are_known_on_postgresql_too(old_tray, tmp_path, cluster):
    old_tray.copy(url := cluster.new_database())
    with worktray.connect(url) as tray:
        paths = [old_imports.write(tmp_path, name) for name in ("named.csv", "padded.xlsx", "merged.xlsx")]
        assert {queue.import_file(path).added for queue in tray.queues() for path in paths} == {0}


def test_a_changed_row_is_noticed_and_corrected(old_tray, tmp_path):
    queue, path = old_tray.queue("unique"), tmp_path / "named.csv"
    path.write_text("Reference,Amount\nN-1,10\nN-2,21\nN-3,31\nN-4,41\n")
    with pytest.raises(InvalidInput, match=r"3 rows.*\n.*'Amount' was '20' and is '21'"):
        queue.import_file(path)
    outcome = queue.import_file(path, changed="update")
    assert (outcome.duplicates, outcome.changed, outcome.updated) == (["N-1"], ["N-2"], ["N-3", "N-4"])


def test_an_old_batch_keeps_its_bare_name_until_the_next_import(old_tray, tmp_path):
    queue, path = old_tray.queue("unique"), tmp_path / "named.csv"
    assert queue.count(batch="named.csv") == 4
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["Reference"], ["N-9"]])
    queue.import_file(path)
    assert [item.name for item in queue.find(batch="named.csv")] == ["N-9"]
