from datetime import datetime

import pytest

from tests.files.making import items_of
from worktray.files.importing import BadRows


def end_of(*day):
    return datetime(*day, 23, 59, 59, 999_999)


def deadline_of(save, text, **options):
    (item,) = items_of(save(f"Id;Deadline\nx;{text}\n"), **options)
    return item.deadline.to_value().astimezone().replace(tzinfo=None)


@pytest.mark.parametrize(
    "text",
    [
        *("2027-03-14", "2027/3/14", "14.03.2027", "14.3.2027", "14/03/2027", "3/14/2027", "14-03-2027"),
        *("14 Mar 2027", "14-MAR-27", "March 14, 2027", "2027 03 14"),
    ],
)
def test_a_date_that_has_one_reading_is_read(save, text):
    assert deadline_of(save, text) == end_of(2027, 3, 14)


@pytest.mark.parametrize(
    ("text", "time"),
    [("4/4/2027 1:05:09 PM", (13, 5, 9)), ("4/4/2027 12:00 AM", (0, 0)), ("2027 04 04 10:30", (10, 30))],
)
def test_a_time_of_day_is_read(save, text, time):
    assert deadline_of(save, text) == datetime(2027, 4, 4, *time)


def test_a_postponed_row_waits_for_the_start_of_its_day(save):
    (item,) = items_of(save("Id;Postpone\nx;14.03.2027\n"))
    assert item.not_before.seconds == datetime(2027, 3, 14).timestamp()


@pytest.mark.parametrize(("other", "day"), [("25/03/2027", (3, 4)), ("03/25/2027", (4, 3))])
def test_a_later_date_of_the_column_settles_the_order(save, other, day):
    first, *_ = items_of(save("Id;Deadline\na;04/03/2027\n" + "b;\n" * 3000 + f"c;{other}\n"))
    assert first.deadline.seconds == end_of(2027, *day).timestamp()


def test_dates_that_contradict_each_other_settle_nothing(save):
    with pytest.raises(BadRows, match=r"Row 2: .*two ways"):
        items_of(save("Id;Deadline\na;04/03/2027\nb;25/03/2027\nc;03/25/2027\n"))


def test_an_error_shows_dates_as_a_file_has_them(save):
    with pytest.raises(BadRows, match="'soon' is not a date, such as 2027-03-14") as caught:
        deadline_of(save, "soon")
    assert "timedelta" not in str(caught.value)


@pytest.mark.parametrize("text", ["03/04/2027", "03-04-27"])
def test_day_first_settles_an_ambiguous_date(save, text):
    with pytest.raises(BadRows, match=r"Row 2: column 'Deadline': .*day_first=True"):
        deadline_of(save, text)
    assert deadline_of(save, text, day_first=True) == end_of(2027, 4, 3)
    assert deadline_of(save, text, day_first=False) == end_of(2027, 3, 4)


@pytest.mark.parametrize("text", ["3/14/2027", "31.02.2027", "0000-00-00", "46528", "soon", "1 Foo 2027"])
def test_an_impossible_date_is_a_bad_row(save, text):
    with pytest.raises(BadRows, match="Row 2: column 'Deadline'"):
        deadline_of(save, text, day_first=True)
