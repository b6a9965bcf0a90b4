import pytest

from tests.files.making import items_of, payloads_of, skipped_of, write_xlsx
from worktray.files.importing import BadRows
from worktray.model.errors import InvalidInput

HEADER = "Vendor;Invoice;Amount\n"
TABLE = HEADER + "Acme;A-1;1.200,50\nGlobex;G-7;-0,25\n"
LONG = HEADER + "Acme;2;2\n" * 5000


@pytest.mark.parametrize(
    ("below", "what"),
    [
        ("Total;;1.200,25", "a total"),
        ("\nGrand total:;;1200.25", "a total"),
        ("**;;1.200,25", "a total"),
        (";Summe;1.200,25", "a total"),
        (";;1.200,25", "a total"),
        ("Globex Total;;1.200,25", "a total"),
        ("Total;;1.200,25 EUR", "a total"),
        ("\x1a", "a note"),
        ("--------", "a ruled line"),
        ("===;===;===", "a ruled line"),
        (HEADER, "the header again"),
        ("\n(2 rows affected)", "a note"),
        ("Record count: 2;;", "a note"),
        ("Page 1 of 3", "a note"),
        ("* Amounts are net", "a note"),
        ("Note: all is net; nothing is gross; see above; really", "a note"),
        ("\nExported by:;Ada", "a note"),
        ("Generated on 4 March 2027", "a note"),
        ("\nPlease pay these before the end of the month", "a note or a heading"),
    ],
)
def test_what_is_clearly_no_data_is_passed_over(save, below, what):
    path = save(TABLE + below)
    assert len(items_of(path)) == 2
    assert list(skipped_of(path).values()) == [f"it is {what}"]


@pytest.mark.parametrize(
    "below",
    [
        "Total;;999",
        "Total;T-1;1.200,25",
        "Total Energies;;1.200,25",
        "\nInitech",
        "Pay all these by Friday",
        "*;;7",
        "\nClosing balance;;94",
        "Grand total;1;9",
        "Re:;R-1;",
        "TRAILER;2;1.200,25",
    ],
)
def test_a_row_in_doubt_is_refused_until_it_is_skipped_or_kept(save, below):
    path = save(TABLE + below)
    with pytest.raises(BadRows, match=r"may be a .*`skip=\[\d\]`.*`keep=\[\d\]`"):
        items_of(path)
    assert (len(items_of(path, skip=[-1])), len(items_of(path, keep=[-1]))) == (2, 3)


@pytest.mark.parametrize(
    "below",
    [
        "Total;T-1;80",
        "Trailer;1;80",
        "Total Energies;;80",
        "Initech",
        "Initech;;",
        "Initech;I-1;1.200,25",
        ";I-1;5",
        "#1 Supply;;5",
    ],
)
def test_an_odd_row_of_data_is_work(save, below):
    assert len(items_of(save(TABLE + below))) == 3


@pytest.mark.parametrize("below", ["Total;10000;10000", "-;---;-", HEADER, "Total;;10000"])
def test_a_long_file_is_judged_like_a_short_one(save, below):
    assert list(skipped_of(save(LONG + below))) == [5002]


@pytest.mark.parametrize("row", ["* urgent repair", ";;1.200,25", "\nSend this report to the auditors today"])
def test_what_passes_for_a_footer_is_in_doubt_if_more_data_follows(save, row):
    with pytest.raises(BadRows, match="may be a"):
        items_of(save(f"{TABLE}{row}\nInitech;I-1;5"))
    assert len(items_of(save(f"{TABLE}{row}\n{HEADER}Initech;I-1;5"))) == 3


def test_a_total_above_the_rows_is_in_doubt(save):
    with pytest.raises(BadRows, match="Row 2: 'Total' may be a total"):
        items_of(save(HEADER + "Total;;15\nAcme;A-1;10\nGlobex;G-7;5"))


def test_subtotals_count_from_the_total_before_them(save):
    rows = ["\tAcme\t10,00\tEUR", "\tAcme\t5,00-\tEUR", "*\tAcme\t5,00\tEUR", "\tBolt\t7,00\tEUR", "*\t\t7,00\tEUR"]
    path = save("\n".join(["\tVendor\tAmount\tCurrency", *rows, "**\t\t12,00\tEUR"]))
    assert list(skipped_of(path)) == [4, 6, 7]
    assert payloads_of(path)[2] == {"Vendor": "Bolt", "Amount": "7,00", "Currency": "EUR"}


def test_a_table_drawn_with_bars_over_several_pages_is_read(save):
    line, header = "-" * 17, "|Vendor |Amount |"
    pages = [[f"02.03.2027 Open items {page}", line, header, line, f"|V{page}     |  5,00 |", line] for page in (1, 2)]
    assert payloads_of(save("\n".join(pages[0] + pages[1]), "list.txt")) == [
        {"Vendor": "V1", "Amount": "5,00"},
        {"Vendor": "V2", "Amount": "5,00"},
    ]


def test_a_total_of_typed_numbers_is_found(tmp_path):
    rows = [["Part", "Weight"], ["a", 1.125], ["b", 2.5], ["Total", 3.625]]
    assert skipped_of(write_xlsx(tmp_path / "work.xlsx", Work=rows)) == {4: "it is a total"}


def test_skip_takes_rows_from_either_end(save):
    path = save("2027;x\n" + TABLE + "a;b;c;d\n\n\n")
    assert [item.row for item in items_of(path, skip=[1, 3, -1])] == [4]


@pytest.mark.parametrize(
    ("name", "text"), [("a.json", '[{"a": 1}, {"a": 2}, 7]'), ("a.jsonl", '{"a": 1}\n{"a": 2}\n7')]
)
def test_skip_takes_entries_of_json(save, name, text):
    assert payloads_of(save(text, name), skip=[1, -1]) == [{"a": 2}]


@pytest.mark.parametrize("skip", [0, [1.5], "x", [True]])
def test_skip_needs_row_numbers(save, skip):
    with pytest.raises(InvalidInput, match=r"skip: .* not the number of a row"):
        items_of(save(TABLE), skip=skip)


@pytest.mark.parametrize("label", ["*", "\n*", "\n"])
def test_the_total_of_each_currency_is_in_doubt(save, label):
    path = save(f";Payee;Fee;Unit\n;Elm;4,00;CHF\n;Oak;5,00;CHF\n;Ash;7,50;NOK\n{label};;9,00;CHF\n;;7,50;NOK")
    with pytest.raises(BadRows, match=r"(?s)may be a total.*'7,50' may be a total"):
        items_of(path)
    with pytest.raises(BadRows, match="'7,50' may be a total"):
        items_of(path, skip=-2)
    assert len(items_of(path, skip=[-1, -2])) == 3


GROUPED = ";Payee;;Town\n;Bill;Day;Fee\n\n;Elm;;Graz\n;B-1;Mon;4\n;B-2;Tue;5\n\n;Oak;;Linz\n;B-3;Mon;7\n"


@pytest.mark.parametrize("options", [{}, {"header": True}, {"skip": 1}, {"skip": 2}])
def test_a_grouped_list_is_refused_as_such(save, options):
    with pytest.raises(BadRows, match=r"grouped list, with two header lines.*`header=2`"):
        items_of(save(GROUPED), **options)


@pytest.mark.parametrize("options", [{"header": 1}, {"header": 2}, {"header": False}, {"header": 2, "skip": [1, 4]}])
def test_no_option_makes_the_heading_of_a_group_an_item_unseen(save, options):
    with pytest.raises(BadRows, match="Row 8: 'Oak' may be the heading of a group"):
        items_of(save(GROUPED), **options)
    assert [row["Bill"] for row in payloads_of(save(GROUPED), header=2, skip=[4, 8])] == ["B-1", "B-2", "B-3"]


@pytest.mark.parametrize("remark", [[None] * 4 + ["checked"], [None] * 4 + ["Rate", 1.1], ["see Ada"]])
@pytest.mark.parametrize("row", [3, 4])
def test_a_remark_beside_the_table_is_no_work(tmp_path, remark, row):
    rows = [[None, "Payee", "Fee"], [None, "Elm", 4], [None, "Oak", 5]]
    rows.insert(row - 1, remark)
    path = write_xlsx(tmp_path / "work.xlsx", Work=rows)
    assert payloads_of(path) == [{"Payee": "Elm", "Fee": 4}, {"Payee": "Oak", "Fee": 5}]
    assert skipped_of(path) == {row: "it is a remark beside the table"}


def test_a_lone_cell_in_an_unnamed_column_of_data_is_work(save):
    assert len(items_of(save(",Payee,Fee\nB-1,Elm,4\nB-2,,\n"))) == 2
