from datetime import date
from hashlib import blake2b

import pytest

from tests.files.making import items_of, names_of, write_xlsx
from worktray.files.importing import BadRows


def test_made_names_never_change(save):
    """Queues hold them. With other names, a file that was done would be done again."""
    digest = blake2b(b"amount\x0012.5\0vendor\0Acme\0", digest_size=12).hexdigest()
    assert names_of(save("Vendor,Amount\nAcme,12.50\nAcme,12.50\n")) == [f"row-{digest}", f"row-{digest}-2"]


def test_a_made_name_is_the_same_however_the_table_is_saved(save, tmp_path):
    header = ["Vendor", "Net", "Tax", "Due", "Paid"]
    files = [
        save("Vendor,Net,Tax,Due,Paid\nCafé,12.50,3.00,2027-03-04,TRUE\n"),
        save("PAID;Due;Tax;Net;vendor;New\r\nTRUE;2027-03-04;3;12,5; Cafe\u0301;\r\n", "b.csv", "utf-16"),
        save('[{"Net": 12.5, "Tax": 3.0, "Vendor": "Café", "Due": "2027-03-04", "Paid": true}]', "c.json"),
        write_xlsx(tmp_path / "d.xlsx", Work=[header, ["Café", 12.5, 3, date(2027, 3, 4), True]]),
    ]
    assert len({name for path in files for name in names_of(path)}) == 1


def test_different_rows_get_different_made_names(save):
    rows = ["1;", ";1", "10;", "01;", "1.000;", "1.01;", "1.1;", "ab;c", "a;bc", "A;bc"]
    names = names_of(save("x;y\n" + "\n".join(rows)))
    assert len({name.split("-")[1] for name in names}) == len(rows)


def test_identical_rows_are_counted_across_a_long_file(save):
    names = names_of(save("Id,Note\n" + "".join(f"{number % 3000},x\n" for number in range(9000))))
    assert len(set(names)) == 9000
    assert (names[3007], names[6007]) == (f"{names[7]}-2", f"{names[7]}-3")


def test_different_rows_with_one_name_are_ambiguous(save):
    path = save("Reference,ID\nA,1\nB,2\nA,3\n")
    with pytest.raises(BadRows, match=r"Row 4: .*'A', as row 2 .*`name`.*unique_names"):
        items_of(path)
    assert names_of(path, unique_names=False) == ["A", "B", "A"]
    assert names_of(path, name="{Reference}/{ID}") == ["A/1", "B/2", "A/3"]


def test_identical_rows_with_one_name_are_passed_on(save):
    assert names_of(save("Reference,ID\nA,1\nA,1\n")) == ["A", "A"]
