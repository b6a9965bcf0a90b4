"""What worktray 0.2.0 imported is still known, also in the results that it wrote."""

import sqlite3
from contextlib import closing
from zipfile import ZipFile

import pytest

import worktray
from tests.formats.old_results import ARCHIVE, FILES
from worktray import InvalidInput


@pytest.fixture
def old_tray(tmp_path):
    with ZipFile(ARCHIVE) as archive:
        archive.extractall(tmp_path)
    with worktray.connect(tmp_path / "tray.db", create=False) as tray:
        yield tray


@pytest.mark.parametrize("name", FILES)
def test_a_file_its_old_results_and_their_new_results_add_nothing(old_tray, tmp_path, name):
    queue, options = old_tray.queue(name), FILES[name][1] | {"encoding": "cp1252", "changed": "skip"}
    for path in (tmp_path / f"{name}{end}.csv" for end in ("-results", "", "-results")):
        known = queue.import_file(path, **options)
        assert (known.added, len(known.changed)) == (0, name == "misread")
        assert sum(queue.export_results(path, out := tmp_path / "out.csv").values()) == queue.count()
        assert queue.import_file(out, changed="skip").added == 0


@pytest.mark.parametrize("name", ["pattern", "headless"])
def test_old_results_without_the_options_of_their_import_are_refused(old_tray, tmp_path, name):
    with pytest.raises(InvalidInput):
        old_tray.queue(name).import_file(tmp_path / f"{name}-results.csv")


def test_old_results_correct_a_named_row_and_are_refused_for_an_unnamed_one(old_tray, tmp_path):
    for path in tmp_path.glob("*named-results.csv"):
        path.write_text(path.read_text().replace(";-1;", ";2;"))
    assert old_tray.queue("named").import_file(tmp_path / "named-results.csv", changed="update").updated == ["B"]
    with pytest.raises(InvalidInput, match="Row 3: its Outcome says that it was imported"):
        old_tray.queue("unnamed").import_file(tmp_path / "unnamed-results.csv", changed="update")


def test_old_rows_are_known_in_another_spelling_and_in_doubt_under_other_names(old_tray, tmp_path):
    queue, path = old_tray.queue("pattern"), tmp_path / "respelt.csv"
    path.write_text("Vendor;Amount\nMüller;12.5\nBolt;-1\nCrane;3\n", encoding="utf-8")
    with pytest.raises(InvalidInput, match="under another name"):
        queue.import_file(path, name="03/{Vendor}")
    assert [queue.import_file(path, name=f"{month}/{{Vendor}}/{{Amount}}").added for month in ("03", "04")] == [0, 3]


def test_a_misread_file_is_refused_until_its_encoding_is_given(old_tray, tmp_path):
    assert old_tray.queue("misread").count(name="Peńa S.L./7") == 1
    with pytest.raises(InvalidInput, match="letters are in doubt"):
        old_tray.queue("misread").import_file(tmp_path / "misread.csv", **FILES["misread"][1])


@pytest.mark.parametrize("name", ["Acme/7/03/04/27", "Acme/7/04.03.2027", "Acme/7/3/4/2027"])
def test_an_old_name_with_a_date_is_not_new_work_in_another_spelling(old_tray, tmp_path, name):
    with closing(sqlite3.connect(tmp_path / "tray.db")) as db, db:
        db.execute("UPDATE items SET name = ? WHERE name = 'A'", [name])
    (path := tmp_path / "dates.csv").write_text("Vendor;No;Date\nAcme;7;2027-03-04\nAcme;8;2027-03-04\n")
    added = old_tray.queue("named").import_file(path, name="{Vendor}/{No}/{Date}", changed="skip", day_first=False)
    assert added.added == 1
