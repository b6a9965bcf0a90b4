import pytest

from tests.files.making import items_of
from worktray.files.importing import BadRows


def test_a_repeated_header_is_no_work(save):
    with pytest.raises(BadRows, match="Row 3: it repeats the header"):
        items_of(save("Id,Amount\n1,2\nId,Amount\n3,4\n"))


def test_a_total_is_no_work_but_a_vendor_called_total_is(save):
    table = "Vendor;Amount\nAcme;1.200,50\nGlobex;-0,25\nTotal;"
    with pytest.raises(BadRows, match="Row 4: it is the total"):
        items_of(save(table + "1.200,25\n"))
    assert len(items_of(save(table + "80\n"))) == 3
