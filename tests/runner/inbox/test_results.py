"""The outbox stays true."""

import shutil
from pathlib import Path

import pytest

from tests.runner.inbox.conftest import INBOX, ROWS


@pytest.fixture
def outbox(cli, names_in, outcomes):
    """Runs `up`, and gives each file's outcomes by what follows the stamp in its name."""

    def look():
        cli("up", "--once")
        return {
            Path(name).stem[len("a_2027-03-01_07-00-15-120") :]: outcomes(f"outbox/{name}")
            for name in names_in("outbox")
        }

    return look


@pytest.fixture
def imported(outbox, queue, write):
    write("inbox/a.csv", ROWS)
    assert outbox() == {}
    queue.take().succeed()
    return queue.take()


def test_partial_results_follow_their_rows(outbox, queue, imported):
    imported.abandon("its robot died")
    seen = [outbox()]
    queue.retry_all("abandoned")
    seen.append(outbox())
    queue.take().postpone()
    seen.append(outbox())
    assert [list(each) for each in seen] == [["-partial"]] * 3
    assert len({each["-partial"][1] for each in seen}) == 3


def test_a_later_retry_gets_new_results_while_the_file_is_in_done(outbox, queue, imported):
    imported.fail("no such vendor", business=True)
    paid, failed = outbox()[""]
    queue.retry_all("failed_business")
    assert outbox() == {"": [paid, failed]}
    queue.take().fail("the bank is down")
    assert list(outbox()) == ["-2", ""]
    queue.settle_all("failed_application", "success", note="paid by hand")
    assert outbox()["-3"] == [paid, paid]


@pytest.mark.on("sqlite")
def test_a_file_that_has_left_done_gets_no_new_results(outbox, queue, imported):
    imported.fail("no such vendor", business=True)
    before = outbox()
    next(Path("inbox/done").glob("*.csv")).unlink()
    queue.settle_all("failed_business", "success", note="paid by hand")
    assert outbox() == before
    assert not list(Path("inbox/done/.worktray").iterdir())


@pytest.mark.on("sqlite")
def test_removing_old_items_brings_no_new_results(outbox, queue, imported):
    imported.succeed()
    before = outbox()
    for item in list(queue.scan()):
        item.delete()
        assert outbox() == before


@pytest.mark.on("sqlite")
@pytest.mark.parametrize("ending", ["succeed", "postpone"])
def test_a_file_is_not_read_again_while_its_rows_stay_the_same(cli, outbox, queue, write, imported, ending):
    getattr(imported, ending)()
    write("inbox/b.csv", ROWS)  # all its rows are in the batch of the first
    for _ in range(2):
        outbox()
    shutil.rmtree("outbox")
    for source in Path("inbox").rglob("[ab]*.csv"):
        if source.is_file():
            source.write_bytes(b"")  # reading it would fail
    queue.add()
    queue.take().succeed()
    assert outbox() == {}


@pytest.mark.on("sqlite")
def test_results_use_the_options_of_the_import(outbox, queue, write):
    write("worktray.toml", INBOX + "name = '2027-03/{Reference}'")
    write("inbox/a.csv", ROWS)
    outbox()
    write("worktray.toml", INBOX + "name = '2027-04/{Reference}'")
    queue.process(lambda item: None)
    assert outbox() == {"": ["Succeeded"] * 2}


@pytest.mark.on("sqlite")
def test_a_file_that_worktray_0_2_left_waiting_gets_its_results(outbox, queue, write):
    ticket = "inbox/.worktray/2027-03-01_07-00-15-120.0badcafe"
    Path(ticket).mkdir(parents=True)
    write(f"{ticket}/.imported", queue.import_file(write(f"{ticket}/a.csv", ROWS)).batch)
    queue.process(lambda item: None)
    assert outbox() == {"": ["Succeeded"] * 2}


@pytest.mark.on("sqlite")
def test_the_files_of_two_days_join_one_sequence(cli, queue, write, names_in):
    write("worktray.toml", INBOX + "sequence = '{Account}'")
    for day in "12":
        write(f"inbox/{day}.csv", f"Reference,Account\nA{day},17\nB{day},17\n")
        cli("up", "--once")
    worked = []
    queue.process(lambda item: worked.append((item.name, queue.count(status="new"))))
    assert worked == [("A1", 0), ("B1", 0), ("A2", 0), ("B2", 0)]
    cli("up", "--once")
    assert len([name for name in names_in("outbox") if "partial" not in name]) == 2
