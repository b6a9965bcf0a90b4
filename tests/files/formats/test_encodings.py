import random
import sys

import pytest

from tests.files.making import items_of, payloads_of, reading
from worktray.files.formats.encodings import SURE, detect
from worktray.model.errors import InvalidInput

GERMAN = ["Müller & Söhne", "Bäckerei Groß"]
NAMES = {
    "cp1252": "Peña Müller Caffè Søren Ängelholm Conceição Noël Françoise Þórður Barberá Nicolò Häkkinen",
    "cp1250": "Wiśniewski Jabłoński Łukasz Dvořák Černý Budějovice Győr Kővári Šimić Ľubomír",
    "iso8859-2": "Wiśniewski Jabłoński Łukasz Wąsik Šimić",
    "cp1251": "Иванов Петрова Москва Строительная компания Київ ООО Пловдив",
    "koi8-r": "Иванов Петрова Москва Строительная компания",
    "cp1253": "Αθήνα Παπαδόπουλος Άννα Εταιρεία Θεσσαλονίκη",
    "iso8859-7": "Αθήνα Παπαδόπουλος Άννα Εταιρεία Θεσσαλονίκη",
    "cp1254": "Yılmaz Şahin İstanbul Çelik Doğan Mağazaları",
    "cp1255": "כהן לוי ירושלים חברה",
    "cp1256": "محمد شركة القاهرة التجارة",
    "cp1257": "Kazlauskienė Šiaulių Bērziņš Rīga Pärnu Jõgi",
    "cp850": "Müller Rivière Peña Groß",
    "cp874": "กรุงเทพ บริษัท สมชาย",
    "cp932": "株式会社田中商事 やまだ工業 サクラ運輸 三浦",
    "cp949": "김민준 서울 주식회사 속초시",
    "gb18030": "王伟 北京 有限公司 何",
    "big5": "陳怡君 臺北 股份有限公司",
}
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
        ("cp1252", ["Sandra Almagià", "Costantino Segrè", "Nicolò Boldù"]),
        ("cp1252", ["ÄNGELHOLM"]),
        ("cp1251", ["Строительная компания Иванов и партнёры", "Московский завод строительных материалов"]),
    ],
)
def test_a_western_or_sure_guess_is_used(save, encoding, vendors):
    assert vendors_of(save(table(vendors), encoding=encoding)) == vendors


@pytest.mark.parametrize(("encoding", "vendor"), [("cp1250", "Łukasz"), ("cp1251", "Иванов"), ("cp932", "やまだ工業")])
def test_another_guess_is_refused_with_a_word_in_both_readings(save, encoding, vendor):
    path = save(table([vendor]), encoding=encoding)
    with pytest.raises(InvalidInput, match=f"in cp1252 is '{vendor}' in {encoding}"):
        items_of(path)
    assert vendors_of(path, encoding=encoding) == [vendor]


def test_the_detector_is_never_sure_of_a_wrong_guess():
    chance, wrong = random.Random(1), []
    for encoding, names in list(NAMES.items()) * 60:
        rest = chance.choice(["", ";7;12,50"])
        text = "".join(f"{name}{rest}\r\n" for name in chance.choices(names.split(), k=chance.randint(1, 30)))
        guess, confidence = detect(text.encode(encoding))
        wrong += [confidence] if text.encode(encoding).decode(guess, "replace") != text else []
    assert len(wrong) > 100
    assert max(wrong) < SURE


@pytest.mark.parametrize("vendor", ["Acme", "Müller"])
def test_ascii_and_utf8_need_no_detector(save, monkeypatch, vendor):
    monkeypatch.setitem(sys.modules, "chardet", None)
    assert vendors_of(save(table([vendor]))) == [vendor]


@pytest.mark.parametrize(("last", "encoding"), [("Café", "utf-8"), ("Café", "cp1252")])
def test_one_foreign_word_at_the_end_of_a_long_file_is_read(save, last, encoding):
    assert vendors_of(save(table(["O’Brien", *FILLER, last]), encoding=encoding))[-1] == last


@pytest.mark.parametrize("encoding", [None, "cp1252"])
@pytest.mark.parametrize("repeats", [1, 2000])
def test_a_file_that_mixes_utf8_with_a_code_page_is_refused(save, repeats, encoding):
    with pytest.raises(InvalidInput, match=r"mixes two encodings: 'Müller & Söhne' is UTF-8, but 'Caf.' is not"):
        items_of(save(table(GERMAN * repeats).encode() + b"Caf\xe9;2\r\n"), encoding=encoding)


def test_no_letter_is_cut_in_two_where_a_line_is_long(save):
    rows = [{"Vendor": f"{'田中商事' * 99}{number}"} for number in range(200)]
    assert payloads_of(save(str(rows).replace("'", '"'), "a.json")) == rows


def test_a_named_encoding_is_obeyed(save):
    assert vendors_of(save(table(GERMAN), encoding="cp437"), encoding="cp437") == GERMAN
    assert vendors_of(save(table(GERMAN), encoding="utf-8-sig"), encoding="utf-8") == GERMAN


@pytest.mark.parametrize("encoding", ["ascii", "klingon", "base64"])
def test_a_wrong_encoding_is_an_error(save, encoding):
    with pytest.raises(InvalidInput, match="encoding"):
        items_of(save(table(GERMAN), encoding="cp1252"), encoding=encoding)


def test_only_a_guess_is_reported(save):
    def doubt(saved_as, **options):
        with reading(save(table(GERMAN), encoding=saved_as), **options) as items:
            return items.warning

    assert "read as cp1252" in doubt("cp1252")
    assert doubt("cp1252", encoding="cp1252") is doubt("utf-16") is doubt("utf-8") is None
