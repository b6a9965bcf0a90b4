# ruff: noqa: F401, F811 (a fixture is imported)
"""Known rows that come again under other names: respelt, or made from other columns."""

import pytest

from tests.files.conftest import save
from worktray import InvalidInput

on_sqlite = pytest.mark.on("sqlite")

TABLE = "Reference;Vendor;Amount\nA;Acme;1\nB;Bolt;2\n"
NAMINGS = [{}, {"plain": True}, {"name": "{Vendor}"}]


@on_sqlite
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "spellings", [("12.5", "12,50"), ("3,0", "3.00"), ("Müller", "Mu\u0308ller"), ("1200.5", "1.200,50")]
)
def test_spelling_makes_no_new_name(queue, save, spellings, order):
    for cell in spellings[::order]:
        queue.import_file(path := save(f"Vendor;Cell\nAcme;{cell}\n"), name="{Cell}-{Vendor}", changed="skip")
    assert [item.name for item in queue.find()] == [f"{spellings[::order][0]}-Acme"]
    assert queue.export_results(path, sent := path.with_name("sent.csv"))["new"] == 1
    assert queue.import_file(sent, changed="skip").added == 0


@on_sqlite
def test_references_that_look_like_one_amount_are_two_rows(queue, save):
    assert [queue.import_file(save(f"Reference\n{name}\n"), header=True).added for name in ("1.10", "1.1")] == [1, 1]


@pytest.mark.parametrize(("first", "then"), [(a, b) for a in NAMINGS for b in NAMINGS if a != b])
def test_naming_rows_another_way_is_refused_until_again(queue, save, first, then):
    queue.import_file(save(TABLE), **first)
    queue.take().succeed().delete()
    longer = save(TABLE + "C;Crane;3\n")
    with pytest.raises(InvalidInput, match=r"(?s)2 rows are bad.*values of item 1 .*under another name"):
        queue.import_file(longer, **then)
    assert queue.import_file(longer, again=False, **then).added == 1
    assert queue.import_file(longer, **then).added == 0
    assert queue.export_results(longer, sent := longer.with_name("sent.csv"))["new"] == 2
    assert queue.import_file(sent, **then).added == queue.import_file(sent).added == 0


@on_sqlite
def test_again_adds_rows_under_their_other_names(queue, save):
    queue.import_file(path := save(TABLE))
    assert queue.import_file(path, name="{Vendor}", again=True).added == 2


@on_sqlite
def test_a_patterns_fixed_text_makes_new_work_also_after_the_naming_has_changed(queue, save):
    queue.import_file(path := save(TABLE))
    assert queue.import_file(path, name="03/{Reference}").added == 2
    assert queue.import_file(path, name="03/{Vendor}", again=False).added == 0
    assert queue.import_file(path, name="04/{Vendor}").added == 2


@on_sqlite
def test_a_row_that_was_deleted_unpaid_or_forgotten_may_come_under_any_name(queue, save):
    queue.import_file(path := save(TABLE))
    queue.import_file(path, name="{Vendor}", again=False)
    queue.take().succeed().delete()
    queue.forget("A")
    queue.find(name="B")[0].delete()
    assert queue.import_file(path, name="{Vendor}").added == 2
