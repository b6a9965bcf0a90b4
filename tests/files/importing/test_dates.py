from datetime import datetime

import pytest

from tests.files.making import items_of
from worktray.files.importing import BadRows


def deadline_of(save, text, **options):
    (item,) = items_of(save(f"Id;Deadline\nx;{text}\n"), **options)
    return item.deadline.to_value().astimezone().replace(tzinfo=None)


@pytest.mark.parametrize(
    "text",
    [
        *("2027-03-14", "2027/3/14", "14.03.2027", "14.3.2027", "14/03/2027", "3/14/2027", "14-03-2027"),
        *("14 Mar 2027", "14-MAR-27", "March 14, 2027", "3/14/2027 12:00 AM"),
    ],
)
def test_a_date_that_has_one_reading_is_read(save, text):
    assert deadline_of(save, text) == datetime(2027, 3, 14)


def test_a_time_of_day_is_read(save):
    assert deadline_of(save, "4/4/2027 1:05:09 PM") == datetime(2027, 4, 4, 13, 5, 9)


@pytest.mark.parametrize("text", ["03/04/2027", "03-04-27"])
def test_day_first_settles_an_ambiguous_date(save, text):
    with pytest.raises(BadRows, match=r"Row 2: column 'Deadline': .*day_first=True"):
        deadline_of(save, text)
    assert deadline_of(save, text, day_first=True) == datetime(2027, 4, 3)
    assert deadline_of(save, text, day_first=False) == datetime(2027, 3, 4)


@pytest.mark.parametrize("text", ["3/14/2027", "31.02.2027", "0000-00-00", "46528", "soon", "1 Foo 2027"])
def test_an_impossible_date_is_a_bad_row(save, text):
    with pytest.raises(BadRows, match="Row 2: column 'Deadline'"):
        deadline_of(save, text, day_first=True)
