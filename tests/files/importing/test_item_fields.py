import json
from datetime import UTC, datetime

import pytest

from tests.files.making import items_of
from worktray.files.importing import BadRows

TABLE = "REFERENCE,priority,Deadline,Postpone,Tags,Name,Status,Type\n"
ROW = " INV-1 ,hIGH,2027-03-04T10:00:00Z,2027-03-01T00:00:00+01:00,eu; vip,Ada,Open,WI5\n"


def test_five_columns_set_fields_and_stay_in_the_payload(save):
    (item,) = items_of(save(TABLE + ROW))
    assert (item.name, item.priority, item.tags, item.type) == ("INV-1", "high", ["eu", "vip"], None)
    assert item.deadline.to_value() == datetime(2027, 3, 4, 10, tzinfo=UTC)
    assert item.not_before.to_value() == datetime(2027, 2, 28, 23, tzinfo=UTC)
    assert (item.row, item.batch, item.name_is_made) == (2, None, False)
    assert list(json.loads(item.payload)) == TABLE.strip().split(",")


@pytest.mark.parametrize(("row", "plain"), [(ROW, True), (" , , , , ,Ada,,\n", False)])
def test_plain_columns_and_empty_cells_set_nothing(save, row, plain):
    (item,) = items_of(save(TABLE + row), plain=plain, batch="march")
    assert (item.priority, item.tags, item.deadline, item.not_before) == (None, None, None, None)
    assert (item.name_is_made, item.batch) == (True, "march")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Id,Priority\nx,urgent\n", r"'urgent' is not one of.*plain=True"),
        (f"Id,Reference\nx,{'r' * 513}\n", "its name.*512"),
        ("Tags,TAGS\na,b\n", r"both 'Tags'.*plain=True"),
    ],
    ids=["priority", "long name", "two columns"],
)
def test_plain_settles_a_column_that_cannot_set_its_field(save, text, reason):
    with pytest.raises(BadRows, match=reason):
        items_of(save(text))
    assert len(items_of(save(text), plain=True)) == 1
