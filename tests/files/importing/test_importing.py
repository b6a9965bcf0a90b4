import tracemalloc

import psutil
import pytest

from tests.files.making import items_of, reading
from worktray.model import limits
from worktray.model.errors import InvalidInput


def table(rows):
    return "Id,Note\n" + "".join(f"{number},{'x' * 200}\n" for number in range(rows))


def test_the_items_can_be_counted_and_read_side_by_side(save):
    told = []
    with reading(save(table(25_000)), progress=told.append) as items:
        assert len(items) == 25_000
        assert [one.row for one, two in zip(items, items, strict=True) if one == two] == list(range(2, 25_002))
    assert len(told) > 1
    assert told[-1] == 25_000


def test_the_rows_are_not_kept_in_memory(save):
    items_of(save(table(1)))
    path = save(table(40_000))
    tracemalloc.start()
    try:
        with reading(path):
            held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < path.stat().st_size / 4


def test_an_error_in_the_callers_block_is_not_blamed_on_the_file(save):
    with pytest.raises(ConnectionError), reading(save(table(1))):
        raise ConnectionError


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.csv", lambda rows: "Id\n" + "x\n\n" * rows),
        ("a.jsonl", lambda rows: "{}\n\n" * rows),
        ("a.json", lambda rows: "[" + ",".join(['{"a": {}}'] * rows) + "]"),
    ],
)
def test_the_limit_on_rows_is_exact_and_found_before_any_is_imported(save, monkeypatch, name, make):
    monkeypatch.setattr(limits, "IMPORT_ROWS", 5000)
    assert len(items_of(save(make(5000), name))) == 5000
    told = []
    with pytest.raises(InvalidInput, match="more than 5,000 rows"):
        items_of(save(make(5001), name), progress=told.append)
    assert not told


def test_a_file_over_the_limit_in_bytes_is_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_BYTES", 1000)
    with pytest.raises(InvalidInput, match="1 GiB"):
        items_of(save(table(10)))


def test_the_suffix_counts_in_any_letter_case(save):
    with reading(str(save(table(1), "Счета (1).CSV"))) as items:
        assert (len(items), items.operation("work").file) == (1, "Счета (1).CSV")


def test_a_path_that_is_no_table_is_named(tmp_path):
    (tmp_path / "folder.csv").mkdir()
    for name in "missing.csv", "folder.csv", "scan.pdf":
        with pytest.raises(InvalidInput, match=name):
            items_of(tmp_path / name)


@pytest.mark.parametrize("text", ["Id,Id\n1,2\n", "Tags,TAGS\n" + "a,b\n" * 9000], ids=["header", "rows"])
def test_a_refused_file_is_closed_while_its_error_is_handled(save, text):
    with pytest.raises(InvalidInput) as caught:
        items_of(path := save(text))
    assert caught.traceback
    assert str(path) not in [file.path for file in psutil.Process().open_files()]
