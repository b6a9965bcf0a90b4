import pytest

from tests.files.making import items_of
from worktray.files.importing import BadRows


def test_bad_rows_are_listed_by_their_number_in_a_spreadsheet(save):
    with pytest.raises(BadRows, match="2 rows are bad") as caught:
        items_of(save('Id,Amount\n"a\nb",5\n\nc,1,250\nd,7\ne,\0\n'))
    (first, too_wide), (second, has_nul) = caught.value.rows
    assert (first, second) == (4, 6)
    assert "'250'" in too_wide
    assert "NUL" in has_nul


def test_the_list_of_bad_rows_is_bounded(save):
    with pytest.raises(BadRows, match="and 4,990 more") as caught:
        items_of(save("Id,Amount\n" + "a,1,2\n" * 5000))
    assert [number for number, _ in caught.value.rows] == list(range(2, 102))
    assert caught.value.total == 5000
