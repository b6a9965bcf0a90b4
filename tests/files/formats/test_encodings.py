import pytest

from tests.files.making import items_of, payloads_of, reading
from worktray.model.errors import InvalidInput

GERMAN = ["Müller & Söhne", "Bäckerei Groß"]
FILLER = ["Acme " + "x" * 200] * 2000


def table(vendors):
    return "Vendor;Amount\r\n" + "".join(f"{vendor};12,50\r\n" for vendor in vendors)


def vendors_of(path, **options):
    return [payload["Vendor"] for payload in payloads_of(path, **options)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_is_read_in_every_form(save, encoding):
    vendors = [*GERMAN, "田中商事", "£5"]
    assert vendors_of(save(table(vendors), encoding=encoding)) == vendors


@pytest.mark.parametrize(
    ("encoding", "vendors"),
    [
        ("cp1252", GERMAN),
        ("cp1252", ["Søren’s £5"]),
        ("cp1252", ["£120", "12 €", "O’Brien – “urgent”"]),
        ("cp1250", ["Wiśniewski i Wąsik", "Paweł Jabłoński", "Spółdzielnia Mleczarska", "Białystok"]),
        ("cp1250", ["Dvořák a synové", "Jiří Černý", "České Budějovice"]),
        ("cp1252", ["Sandra Almagià", "Costantino Segrè", "Nicolò Boldù"]),
        ("cp1251", ["Иванов"]),
        ("cp1251", ["Ивaнов и партнёры", "ITсервис"]),  # with Latin letters in the words
        ("cp1252", ["ÄNGELHOLM"]),
        ("cp1250", ["Łukasz"]),
        ("cp932", ["株式会社田中商事", "やまだ工業", "サクラ運輸"]),
    ],
)
def test_the_code_page_of_a_spreadsheet_is_found(save, encoding, vendors):
    assert vendors_of(save(table(vendors), encoding=encoding)) == vendors


@pytest.mark.parametrize(("last", "encoding"), [("Café", "utf-8"), ("Café", "cp1252"), ("Иванов", "cp1251")])
def test_one_foreign_word_at_the_end_of_a_long_file_is_read(save, last, encoding):
    assert vendors_of(save(table(["O’Brien", *FILLER, last]), encoding=encoding))[-1] == last


def test_a_file_that_changes_its_encoding_far_down_is_refused(save):
    with pytest.raises(InvalidInput, match=r"not utf-8 text throughout.*`encoding`"):
        items_of(save(table(GERMAN * 2000).encode() + b"Caf\xe9;2\r\n"))


def test_no_letter_is_cut_in_two_where_a_line_is_long(save):
    rows = [{"Vendor": f"{'田中商事' * 99}{number}"} for number in range(200)]
    assert payloads_of(save(str(rows).replace("'", '"'), "a.json")) == rows


def test_a_named_encoding_is_obeyed(save):
    assert vendors_of(save(table(GERMAN), encoding="cp437"), encoding="cp437") == GERMAN
    assert vendors_of(save(table(GERMAN), encoding="utf-8-sig"), encoding="utf-8") == GERMAN


@pytest.mark.parametrize("encoding", ["ascii", "klingon", "base64"])
def test_a_wrong_encoding_is_an_error(save, encoding):
    with pytest.raises(InvalidInput, match="encoding"):
        items_of(save(table(GERMAN)), encoding=encoding)


def test_only_a_guess_is_reported(save):
    def doubt(saved_as, **options):
        with reading(save(table(GERMAN), encoding=saved_as), **options) as items:
            return items.warning

    assert "read as cp1252" in doubt("cp1252")
    assert doubt("cp1252", encoding="cp1252") is doubt("utf-16") is doubt("utf-8") is None
