# ruff: noqa: F401, F811 (fixtures are imported)
"""The ways in which done work could come again as new rows, through every interface that imports."""

import json
import random
import shutil
from datetime import date, datetime, timedelta
from itertools import permutations
from pathlib import Path

import pytest

from tests.cli.conftest import bare_cli, cli, in_an_empty_folder
from tests.files.making import change_table, write_xlsx
from tests.server.console.conftest import admin, server, signed_in
from worktray import BusinessError, InvalidInput
from worktray.cli import main

BY_ORDER = "{Vendor}/{Order No}"
BY_DATE = "{Vendor}/{Date}"
ORDERS = "Vendor;Order No;Amount\nAcme;7;10\nBolt;8;-1\nCrane;9;30\n"


def pay(item):
    if "-1" in item.payload.values():
        raise BusinessError("negative")
    return {"receipt": f"R-{item.number}"}


def results(queue, source):
    queue.process(pay)
    queue.export_results(source, out := source.with_name("results.csv"))
    return out


class Cases:
    """`load` imports a file into `queue`, and raises InvalidInput with what the user is told."""

    def test_a_file_that_the_detector_now_reads_another_way_is_refused(self, queue, load, save):
        monday = "Vendor;Order No;Amount\nPeña S.L.;7;1500\n"
        load(save(monday, encoding="cp1252"), name=BY_ORDER)
        tuesday = save(monday + "Müller GmbH;8;20\n", encoding="cp1252")
        with pytest.raises(InvalidInput, match="'Peña' in cp1252 is 'Peńa' in cp1250"):
            load(tuesday, name=BY_ORDER)
        load(tuesday, name=BY_ORDER, encoding="windows-1252")
        load(save(monday + "Müller GmbH;8;20\nCaffè;9;5\n", encoding="cp1252"), name=BY_ORDER)
        assert [item.name for item in queue.find()] == ["Peña S.L./7", "Müller GmbH/8", "Caffè/9"]

    def test_a_date_with_two_readings_that_is_spelt_another_way_is_refused(self, queue, load, save):
        load(save("Vendor;Date\nAcme;03/04/2027\n"), name=BY_DATE)
        with pytest.raises(InvalidInput, match=r"may be item \d+ .*with the date written another way"):
            load(save("Vendor;Date\nAcme;2027-04-03\nBolt;2027-04-03\n"), name=BY_DATE)
        assert queue.count() == 1

    def test_a_utf8_file_that_gains_a_line_in_a_code_page_is_refused(self, queue, load, save):
        load(path := save("Vendor;Order No\nPeña;7\n"), name=BY_ORDER)
        with pytest.raises(InvalidInput, match="mixes two encodings"):
            load(save(path.read_bytes() + "Müller;8\n".encode("cp1252")), name=BY_ORDER)
        assert queue.count() == 1

    @pytest.mark.parametrize(
        "headers",
        [
            "Vendor,Order No,Amount,Outcome,Finished,worktray ID,receipt",
            "Vendor,Order No,Amount,Outcome,Comment,Error,Finished,worktray ID,receipt",
            "worktray ID,Outcome,Amount,Vendor,Order No",
            "Vendor,Order No,Amount,Outcome,Comment",
        ],
    )
    def test_results_come_back_with_columns_deleted_added_or_moved(self, queue, load, save, headers):
        load(source := save(ORDERS))
        load(change_table(results(queue, source), lambda row: row | {"Comment": "seen"}, headers.split(",")))
        assert queue.count() == 3

    @pytest.mark.parametrize("with_options", [True, False])
    def test_results_come_back_with_the_options_of_their_import_or_none(self, queue, load, save, with_options):
        options = {"header": False, "skip": [1]}
        queue.import_file(source := save("Payments\nAcme;10\nBolt;20\n"), **options)
        load(results(queue, source), **(options if with_options else {}))
        assert queue.count() == 2

    @pytest.mark.parametrize("amount", ["20", "21"])
    def test_a_row_that_an_operator_and_its_owner_both_correct_is_paid_once(self, queue, load, save, amount):
        load(source := save(ORDERS))
        sent = results(queue, source)
        (failed,) = queue.find(status="failed_business")
        failed.retry().update(payload=failed.payload | {"Amount": "20"})
        queue.process(pay)
        load(save(sent.read_text().replace(";-1;", f";{amount};")), changed="update")
        assert (queue.count(), queue.count(status="success")) == (3, 3)

    def test_a_row_with_no_name_is_corrected_in_the_results_and_then_known_with_either_values(self, queue, load, save):
        load(source := save(ORDERS))
        corrected = save(results(queue, source).read_text().replace(";-1;", ";20;"), "back.csv")
        with pytest.raises(InvalidInput, match="'Amount' was '-1' and is '20'"):
            load(corrected)
        load(corrected, changed="update")
        for table in ORDERS, ORDERS.replace("-1", "20"):
            load(save(table))
        assert [item.payload["Amount"] for item in queue.find(status="new")] == ["20"]
        assert queue.export_results(source, "out.csv")["new"] == 1

    def test_naming_the_rows_after_a_correction_does_not_add_them_all_again(self, queue, load, save):
        load(save(ORDERS))
        corrected = save(ORDERS.replace("-1", "20"))
        with pytest.raises(InvalidInput, match="already has 2 and lacks 1"):
            load(corrected)
        with pytest.raises(InvalidInput, match="under another name"):
            load(corrected, name=BY_ORDER)
        assert queue.count() == 3

    def test_the_same_table_comes_as_a_workbook_and_as_text(self, queue, load, save, tmp_path):
        rows = [["Vendor", "Amount"], ["Müller", 12.5], ["Bolt", 3]]
        load(write_xlsx(tmp_path / "work.xlsx", Work=rows), name="{Vendor}/{Amount}")
        load(save("Vendor;Amount\nMu\u0308ller;12,50\nBolt;3,00\n"), name="{Vendor}/{Amount}")
        assert queue.count() == 2

    @pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".json"])
    def test_an_export_of_the_items_is_refused(self, queue, load, save, tmp_path, suffix):
        load(save(ORDERS))
        queue.export_file(exported := tmp_path / f"items{suffix}")
        with pytest.raises(InvalidInput, match="an export of a queue's items"):
            load(exported)
        load(exported, plain=True)
        assert queue.count() == 6


class TestInPython(Cases):
    @pytest.fixture
    def load(self, queue):
        return queue.import_file


@pytest.mark.on("sqlite")
class TestOnTheCommandLine(Cases):
    @pytest.fixture
    def load(self, cli, queue, capfd):
        def run(path, **options):
            spelt = {"header": ["--header", "no"], "skip": ["--skip", "1"], "plain": ["--plain"]}
            flags = [word for option, value in options.items() for word in spelt.get(option, [f"--{option}", value])]
            if main(["import", queue.name, str(path), *flags]):
                raise InvalidInput(capfd.readouterr().err)

        return run


@pytest.mark.on("sqlite")
class TestInTheConsole(Cases):
    @pytest.fixture
    def load(self, admin, queue):
        def upload(path, **options):
            spelt = {"header": "0", "skip": "1", "plain": "true"}
            entries = {option: spelt.get(option, value) for option, value in options.items()}
            entries["file"] = (path.name, path.read_bytes())
            preview = admin.open("queues/invoices/import").press("Preview", entries)
            if preview.status != 200:
                raise InvalidInput(preview.text)
            for action in preview.actions:
                if action.startswith(("Import ", "Correct ")):
                    preview.press(action, entries)

        return upload

    def test_the_consoles_own_export_is_refused(self, queue, load, save, admin):
        load(save(ORDERS))
        with pytest.raises(InvalidInput, match="an export of a queue's items"):
            load(save(admin.open("queues/invoices/export?format=csv").data))


@pytest.mark.on("sqlite")
class TestInTheInbox(Cases):
    @pytest.fixture
    def load(self, cli, queue):
        def drop(path, **options):
            keys = "".join(f"{option} = {json.dumps(value)}\n" for option, value in options.items())
            inbox = "[queues.invoices.inbox]\nfolder = 'inbox'\nresults = 'outbox'\nquiet_for = 0\n"
            Path("worktray.toml").write_text(inbox + keys)
            shutil.rmtree("inbox/refused", ignore_errors=True)
            Path("inbox").mkdir(exist_ok=True)
            shutil.copy(path, "inbox")
            main(["up", "--once"])
            for reason in Path("inbox/refused").glob("*.txt"):
                raise InvalidInput(reason.read_text(encoding="utf-8"))

        return drop

    def test_a_waiting_files_results_use_the_pattern_of_its_import(self, queue, load, save):
        load(save(ORDERS, "march.csv"), name=f"03/{BY_ORDER}")
        queue.process(pay)
        load(save(ORDERS, "april.csv"), name=f"04/{BY_ORDER}")
        (march,) = Path("outbox").glob("march*")
        assert (march.read_text().count("Succeeded"), queue.count(status="new")) == (2, 3)


@pytest.mark.parametrize(
    "typed",
    [
        "4 Mar 2027",
        "04-MAR-27",
        "4 March 2027",
        "04.03.2027",
        "Mar 4, 2027",
        "2027/03/04",
        "2027 3 4",
        "2027-03-04 00:00:00",
        "2027-03-04T00:00",
        "2027-03-04T00:00:00.000Z",
    ],
)
def test_a_date_in_a_name_is_known_in_another_spelling(queue, save, typed):
    queue.import_file(save(f"Vendor;Date\nAcme;{typed}\n"), name=BY_DATE)
    again = queue.import_file(save("Vendor;Date\nAcme;2027-03-04\n"), name=BY_DATE, changed="skip")
    assert (again.added, again.changed) == (0, [f"Acme/{typed}"])


@pytest.mark.parametrize(
    ("typed", "cell"),
    [
        ("1,500", 1500),
        ("1 500", 1500),
        ("-1'500", -1500),
        ("1.500.000", 1_500_000),
        ("03/14/2027", date(2027, 3, 14)),
        ("14.03.2027 09:30", datetime(2027, 3, 14, 9, 30)),
    ],
)
def test_a_name_from_text_is_known_when_it_comes_from_a_workbook(queue, save, tmp_path, typed, cell):
    queue.import_file(save(f"Vendor;Key\nAcme;{typed}\n"), name="{Vendor}/{Key}")
    workbook = write_xlsx(tmp_path / "work.xlsx", Work=[["Vendor", "Key"], ["Acme", cell]])
    assert queue.import_file(workbook, name="{Vendor}/{Key}", changed="skip").added == 0


@pytest.mark.parametrize(("one", "other"), [("03/04/2027", "04/03/2027"), ("0.500", "0500"), ("1.500", "15")])
def test_names_that_only_look_alike_are_two_rows(queue, save, one, other):
    for key in (one, other):
        assert queue.import_file(save(f"Vendor;Key\nAcme;{key}\n"), name="{Vendor}/{Key}").added == 1


NOTATIONS = [
    "{0:%d/%m/%Y}",
    "{0.month}/{0.day}/{0.year}",
    "{0:%d.%m.%y}",
    "{0:%m-%d-%y}",
    "{0:%Y-%m-%d}",
    "{0:%d %b %Y}",
]


def table_of(rows, notation):
    return "No;Date;Amount\n" + "".join(f"{number};{notation.format(day)};12,50\n" for number, day in rows)


def test_no_date_in_a_name_becomes_new_work_in_another_notation(tray, save):
    chance, pattern = random.Random(3), "{No}/{Date}/{Amount}"
    for first, second in permutations(NOTATIONS, 2):
        queue = tray.create_queue(f"q{chance.getrandbits(32)}")
        days = [date(chance.choice([2027, 2030]), chance.randint(1, 12), chance.randint(1, 16)) for _ in range(12)]
        rows = list(enumerate(days, 1))
        assert queue.import_file(save(table_of(rows, first)), name=pattern).added == 12
        again = save(table_of([*rows, (13, days[0])], second))
        orders = {each.startswith("{0:%d") for each in (first, second) if each in NOTATIONS[:4]}
        if len(orders) > 1:  # no one order reads both files
            with pytest.raises(InvalidInput, match="with the date written another way"):
                queue.import_file(again, name=pattern, changed="skip", again=False)
        else:
            known = queue.import_file(again, name=pattern, changed="skip", day_first=True in orders)
            assert known.added == 1, (first, second)


@pytest.mark.parametrize("notation", NOTATIONS[:4])
def test_dates_in_one_notation_are_never_in_doubt(queue, save, notation):
    days = [date(2027, 1, 1) + timedelta(days) for days in range(130)]
    for month in range(1, 6):
        rows = [(number, day) for number in (1, 3, 10) for day in days if day.month == month]
        assert queue.import_file(save(table_of(rows, notation)), name="{No}/{Date}").added == len(rows)


@pytest.mark.parametrize(("answer", "added"), [({"day_first": True, "changed": "skip"}, 0), ({"again": True}, 1)])
def test_results_follow_the_answer_to_a_date_in_doubt(queue, save, tmp_path, answer, added):
    queue.import_file(save("Vendor;Date\nAcme;03/04/2027 09:30:00.000\n"), name=BY_DATE)
    queue.process(pay)
    workbook = write_xlsx(tmp_path / "work.xlsx", Work=[["Vendor", "Date"], ["Acme", datetime(2027, 4, 3, 9, 30)]])
    assert queue.import_file(workbook, name=BY_DATE, **answer).added == added
    assert queue.export_results(workbook, out := tmp_path / "results.xlsx")["new" if added else "success"] == 1
    assert queue.import_file(out, changed="skip").added == 0


def test_a_date_is_in_doubt_after_its_item_was_deleted(queue, save):
    queue.import_file(save("Vendor;Date\nAcme;14.03.27\nBolt;2027-03-04\n"), name=BY_DATE)
    queue.process(pay)
    queue.delete_all(status="success")
    with pytest.raises(InvalidInput, match=r"(?s)Row 2: it may be item.*Row 3: it may be item"):
        queue.import_file(save("Vendor;Date\nAcme;2027-03-14\nBolt;3/4/27\n"), name=BY_DATE)


def test_day_first_gives_each_of_two_mirrored_dates_its_own_item_and_correction(queue, save):
    queue.import_file(save("Vendor;Date;Amount\nAcme;04/03/2027;100\nAcme;03/04/2027;900\n"), name=BY_DATE)
    corrected = save("Vendor;Date;Amount\nAcme;2027-04-03;950\nAcme;2027-03-04;100\n")
    queue.import_file(corrected, name=BY_DATE, day_first=True, changed="update")
    assert [(item.name, item.payload["Amount"]) for item in queue.find()] == [
        ("Acme/04/03/2027", "100"),
        ("Acme/03/04/2027", "950"),
    ]


@pytest.mark.parametrize(("known", "other"), [("04/03/2027", "2027-04-03"), ("14/03/27", "03/14/27")])
def test_no_answer_but_again_makes_new_work_of_a_date_in_the_other_order(queue, save, known, other):
    queue.import_file(save(f"Vendor;Date\nAcme;{known}\n"), name=BY_DATE)
    for answer in ({}, {"again": False}, {"day_first": True}):
        with pytest.raises(InvalidInput, match=r"may be item|differs from item"):
            queue.import_file(save(f"Vendor;Date\nAcme;{other}\n"), name=BY_DATE, **answer)


@pytest.mark.parametrize(
    ("other", "day_first"), [("2027-04-03", None), ("3/4/27", None), ("2027-03-04", None), ("2027-03-04", False)]
)
def test_two_spellings_of_one_date_in_a_file_are_one_name(queue, save, other, day_first):
    with pytest.raises(InvalidInput, match="as row 2 has"):
        queue.import_file(save(f"Vendor;Date\nAcme;03/04/2027\nAcme;{other}\n"), name=BY_DATE, day_first=day_first)


def test_a_wrong_day_first_can_be_put_right(queue, save):
    queue.import_file(save("Vendor;Date\nAcme;2027-04-03\n"), name=BY_DATE)
    march = save("Vendor;Date\nAcme;04/03/2027\n")
    assert queue.import_file(march, name=BY_DATE, day_first=False, changed="skip").added == 0
    assert queue.import_file(march, name=BY_DATE, day_first=True, again=True).added == 1


def test_a_correction_that_was_withdrawn_with_its_retry_can_be_imported_again(queue, save):
    queue.import_file(save("Reference;Amount\nX7;9000\n"))
    failed = queue.take().fail("too much", business=True)
    queue.import_file(corrected := save("Reference;Amount\nX7;90\n"), changed="update")
    failed.refresh().release(force=True, note="the wrong attempt")
    assert queue.import_file(corrected, changed="update").updated == ["X7"]
    assert [item.payload["Amount"] for item in queue.find()] == ["90"]


@pytest.mark.parametrize("amount", [9000, 90])
@pytest.mark.parametrize("is_corrected_by_hand_first", [False, True])
def test_no_version_of_a_corrected_row_is_new_work_under_another_name(queue, save, amount, is_corrected_by_hand_first):
    table = "Reference;Vendor;Amount\nX7;Acme;{}\n"
    queue.import_file(save(table.format(9000)))
    if is_corrected_by_hand_first:
        queue.find()[0].update(payload={"Reference": "X7", "Vendor": "Acme", "Amount": "90"})
    queue.import_file(save(table.format(90)), changed="update")
    with pytest.raises(InvalidInput, match="under another name"):
        queue.import_file(save(table.format(amount)), name="{Vendor}/{Reference}")


@pytest.mark.parametrize("amount", [9000, 90])
def test_a_row_whose_item_came_from_add_is_no_new_work_under_another_name(queue, save, amount):
    table = "Reference;Vendor;Amount\nX7;Acme;{}\n"
    queue.add({"Reference": "X7", "Vendor": "Acme", "Amount": "9000"}, name="X7")
    queue.import_file(save(table.format(amount)), changed="update")
    with pytest.raises(InvalidInput, match="under another name"):
        queue.import_file(save(table.format(9000)), name="{Vendor}/{Reference}")
