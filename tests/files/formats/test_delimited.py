import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.files.making import items_of, payloads_of
from worktray.files.importing import BadRows
from worktray.model.errors import InvalidInput

CLEAN = 'Id,Vendor,Amount\n007,"Müller, Söhne",12\n008,"two\nlines",30\n'
ROWS = [{"Id": "007", "Vendor": "Müller, Söhne", "Amount": "12"}, {"Id": "008", "Vendor": "two\nlines", "Amount": "30"}]
SEMICOLONS = 'Id;Vendor;Amount\n007;Müller, Söhne;12\n008;"two\nlines";30\n'
SAVED_AS = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "bars": SEMICOLONS.replace(";", "|"),
    "declared separator": "sep=~\n" + SEMICOLONS.replace(";", "~"),
    "spaces after separators": SEMICOLONS.replace(";", "; "),
    "spaces around headers": CLEAN.replace("Id,Vendor,Amount", " Id , Vendor\xa0,Amount "),
    "blank rows": "\n,,\n" + CLEAN.replace("12\n", "12\n\n  \n,,\n") + ",,,,,\n\n",
    "empty last column": CLEAN.replace("Amount", "Amount,").replace("12", "12,").replace("30", "30,"),
    "separator after the data only": CLEAN.replace("12", "12,"),
    "title": "Invoices\n" + CLEAN,
    "title in a sheet": "Invoices for March,,\n,,\n" + CLEAN,
    "title with a comma": "Invoices, March\n" + SEMICOLONS,
    "notes": "Exported by,Ada\nDate,2027-03-01\n\n" + CLEAN,
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(save, text):
    assert payloads_of(save(text)) == ROWS


@pytest.mark.parametrize(
    ("text", "payload"),
    [
        ("Id;Address\n" + "x;1 Main St, Town, ST\n" * 9, {"Id": "x", "Address": "1 Main St, Town, ST"}),
        ("Net;Tax\n1,5;0,25\n", {"Net": "1,5", "Tax": "0,25"}),
        ("Id,Labels\nx,a;b;c\n", {"Id": "x", "Labels": "a;b;c"}),
        ("Folder,Note\nC:\\x\\,'it'\n", {"Folder": "C:\\x\\", "Note": "'it'"}),
        ("a,b,c\n x , ,\n", {"a": " x ", "b": " ", "c": ""}),
        ("a,b,c\nshort\n", {"a": "short", "b": "", "c": ""}),
        ("Vendor\nAcme Corp\nGlobex\n", {"Vendor": "Acme Corp"}),
    ],
)
def test_cells_are_kept_as_they_are(save, text, payload):
    assert payloads_of(save(text))[0] == payload


def test_a_lost_quote_does_not_swallow_the_rest_of_the_file(save):
    with pytest.raises(BadRows, match="Row 3: a quoted cell"):
        items_of(save('Id,Note\n1,fine\n2,"lost\n3,next\n'))


def test_a_long_cell_is_read_up_to_the_limit_of_a_payload(save):
    assert len(payloads_of(save(f"Id,Note\n1,{'x' * 1_000_000}\n"))[0]["Note"]) == 1_000_000
    with pytest.raises(BadRows, match=r"Row 2: .* 4 MiB"):
        items_of(save(f"Id,Note\n1,{'x' * 4_200_000}\n"))


@pytest.mark.parametrize(
    "content", ["", " \n,,\n", "<html><p>Log in</p>", '[{"a": 1}]', b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff", b"\0" * 99]
)
def test_a_file_that_is_no_table_is_refused(save, content):
    with pytest.raises(InvalidInput):
        items_of(save(content))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    rows=st.lists(st.lists(st.text("ab1 ,;|\t\"'\\\né"), min_size=2, max_size=2), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t|"),
)
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, rows, separator):
    table = [["Id", "One", "Two"], *([str(number), *row] for number, row in enumerate(rows))]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(table)
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    assert [list(payload.values()) for payload in payloads_of(path)] == table[1:]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    content=st.binary(max_size=40) | st.text('a1 ,;"\n\r\0{}[]:\\\ufeff', max_size=30).map(str.encode),
    suffix=st.sampled_from([".csv", ".json", ".jsonl", ".xlsx"]),
    header=st.sampled_from([None, True, False, 2]),
)
def test_any_bytes_give_items_or_invalid_input(tmp_path_factory, content, suffix, header):
    path = tmp_path_factory.getbasetemp() / f"noise{suffix}"
    path.write_bytes(content)
    try:
        payloads = payloads_of(path, header=header)
    except InvalidInput:
        return
    assert all(isinstance(payload, dict) for payload in payloads)


def test_columns_that_are_only_lined_up_with_spaces_are_refused(save):
    with pytest.raises(InvalidInput, match="lined up with spaces"):
        items_of(save("\nName  Length\n----  ------\na.pdf    120\n", "list.txt"))
