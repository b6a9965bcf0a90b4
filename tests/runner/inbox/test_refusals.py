"""What a refusal says, whom it tells, and when its alert ends."""

from pathlib import Path

import pytest

from tests.runner.inbox.conftest import INBOX, ROWS

pytestmark = pytest.mark.on("sqlite")

BAD = "Reference,Priority\nINV-9,urgent\n"


def reason():
    return max(Path("inbox/refused").glob("*.txt")).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("earlier", "rows", "kept"),
    [
        ("", ROWS + "\nSigned\n", "Row 5: 'Signed' may be a note"),
        ("", ROWS + "INV-1,121\n", "`plain = true`"),
        (ROWS, ROWS.replace("75", "76"), "`changed = 'update'`."),
        ("Guest,Room\nAda,1\n", "Guest,Room\nAda,1\nBo,2\n", "a repeat cannot be told from new work"),
    ],
)
def test_no_option_is_advised_that_would_harm_later_files(cli, queue, write, earlier, rows, kept):
    if earlier:
        queue.import_file(write("earlier.csv", earlier))
    write("inbox/a.csv", rows)
    cli("up", "--once", status=1)
    assert kept in reason()
    assert not [word for word in ("`skip", "`keep", "`again", "'skip'", "Either") if word in reason()]
    assert "Correct the file" in reason()


@pytest.mark.parametrize(
    ("option", "rows", "refusal"),
    [
        ("skip = [3]", ROWS, "Row 3: it looks like work"),
        ("skip = [-1]", ROWS, "Row 3: it looks like work"),
        ("keep = [4]", ROWS + "Total,195\n", "Row 4: it is a total"),
        ("skip = [-1]", ROWS + "\nSigned\n", None),
        ("skip = [-1]", ROWS + "TRL,\n", None),
        ("skip = [1]", "March\n" + ROWS, None),
        ("header = false\nskip = [1]", "Payments\nAcme;10\nBolt;20\n", None),
        ("skip = [2]", "Reference,Amount,Note\nINV-1,5,\nINV-2,6,x\nINV-3,7,y\n", "Row 2: it looks like work"),
        ("skip = [2]", "Reference,Amount\n,EUR\nINV-1,120\nINV-2,75\n", None),
        ("keep = [3]", ROWS, None),
    ],
)
def test_row_numbers_in_the_table_lose_no_work(cli, queue, write, option, rows, refusal):
    write("worktray.toml", INBOX + option)
    write("inbox/a.csv", rows)
    cli("up", "--once", status=int(bool(refusal)))
    assert queue.count() == (0 if refusal else 2)
    assert refusal is None or refusal in reason()


@pytest.mark.parametrize("rows", ["Reference,Priority\nINV-9,{0}\n", "{0},{0}\na,b\n", "Reference,A\nINV-9,1,{0}\n"])
def test_only_the_refused_files_txt_quotes_a_cell(cli, tray, queue, write, rows):
    iban, events = "DE89370400440532013000", tray.create_queue("events")
    write("worktray.toml", INBOX + "[subscriptions.refusals]\nto = 'queue:events'\non = ['file_refused']")
    write("inbox/a.csv", rows.format(iban))
    log = cli("up", "--once", status=1).err
    (alert,), (event,) = tray.alerts(), events.scan()
    assert iban in reason()
    assert iban not in f"{alert.text} {event.payload} {log}"


def test_the_alert_ends_when_the_mended_file_comes_under_its_first_name(cli, tray, queue, write):
    for name in ("march.csv", "march.csv", "april.csv"):
        write(f"inbox/{name}", BAD)
        cli("up", "--once", status=1)
    write("inbox/march.csv", BAD.replace("urgent", "high"))
    cli("up", "--once")
    assert [alert.subject[:5] for alert in tray.alerts()] == ["april"]


def test_the_next_daily_file_does_not_end_the_alert_of_the_last(cli, tray, queue, write):
    for rows, status in ((ROWS, 0), (BAD, 1), (ROWS.replace("INV", "ORD"), 0)):
        write("inbox/daily.csv", rows)
        cli("up", "--once", status=status)
    assert [alert.kind for alert in tray.alerts()] == ["file_refused"]
