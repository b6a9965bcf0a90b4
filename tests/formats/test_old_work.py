"""The work that worktray 0.2.0 left unfinished goes on, and none of it is done twice."""

import csv
from contextlib import closing
from zipfile import ZipFile

import pytest

import worktray
from tests.formats import old_work, samples
from tests.support.progress import never
from tests.support.receivers import Hook
from worktray.delivery.deliverer import Deliverer
from worktray.engine.dispatch import Engine
from worktray.storage import open_storage

pytestmark = pytest.mark.on("sqlite", "postgres")

READ = {"pin": "1234", "amount": 120}


@pytest.fixture
def url(kind, request, tmp_path, monkeypatch):
    monkeypatch.setenv("WORKTRAY_KEY", old_work.KEY)
    with ZipFile(old_work.ARCHIVE) as archive:
        archive.extractall(tmp_path)
    url = request.getfixturevalue("cluster").new_database() if kind == "postgres" else str(tmp_path / "old.db")
    samples.restore(tmp_path / "tray.db", url)
    return url


def named(tray, name):
    (item,) = tray.queue("invoices").find(name=name)
    return item


def as_holder(tray, name):
    item = named(tray, name)
    return tray.item(item.id, claim=item.remarks)


def test_a_held_item_keeps_its_claim_its_secret_and_its_steps(tray):
    held = as_holder(tray, "held")
    assert (held.secret, held.once("read", never)) == ({"pin": "1234"}, READ)
    assert "1234" not in str(named(tray, "held").steps)
    assert held.succeed().status == "success"


def test_an_open_step_waits_for_a_person_even_if_the_new_robot_has_a_check(tray):
    held = as_holder(tray, "held in a step")
    with pytest.raises(worktray.Error), held:
        held.once("pay", never)
    for name in ("held in a step", "abandoned in a step"):
        item = named(tray, name)
        assert (item.status, item.open_steps) == ("abandoned", ["pay"])
        with pytest.raises(worktray.WrongStatus, match="pay"):
            item.retry()
        again = tray.queue("invoices").take(id=item.retry(done={"pay": "R-7"}).id)
        assert (again.once("read", never), again.once("pay", never, check=never)) == (READ, "R-7")


def test_questions_stay_open_and_approvals_stay_given(tray):
    approval, message = tray.questions()
    assert (approval.question.text, approval.question.of) == ("Pay 120?", "finance")
    approval.approve()
    with pytest.raises(worktray.InvalidInput):
        message.answer("code", "seven")
    message.answer("code", 7)
    taken = {item.name: [*item.approvals, *item.answers] for item in tray.queue("invoices").take_many(9)}
    assert taken == {"asks for an approval": ["amount"], "approved": ["amount"], "asks for a message": ["code"]}


def test_a_waiting_event_is_delivered_and_subscriptions_hear_of_new_ones(tray, url):
    with Hook() as hook, closing(open_storage(url)) as storage:
        tray.edit_subscription("hook", to=hook.url)
        as_holder(tray, "held").fail("too late", business=True)
        Deliverer(Engine(storage), None).deliver_all()
    for events in (hook.accepted, [item.payload for item in tray.queue("events").scan()]):
        assert sorted(each["data"]["name"] for each in events) == ["held", "refused"]


def test_an_inboxs_unfinished_files_are_imported_once_and_get_their_results(tray, url, tmp_path):
    tray.unsubscribe("hook")
    queue, paid = tray.queue("rows"), []
    old_work.run_up(url, tmp_path)
    queue.release_all()
    queue.process(lambda item: paid.append(item.name))
    assert sorted(paid) == ["arrived/1", "arrived/2", "cut/1", "cut/2", "partial/2", "waiting/1", "waiting/2"]
    ended = old_work.run_up(url, tmp_path)
    results = {
        path.name.partition("_")[0] + "-partial" * ("-partial" in path.name): [
            row["Outcome"] for row in csv.DictReader(path.read_text("utf-8-sig").splitlines(), delimiter=";")
        ]
        for path in (tmp_path / "outbox").glob("*.csv")
    }
    assert results == {name: ["Succeeded"] * 2 for name in ("partial", "waiting", "cut", "arrived")}, ended
    assert (queue.count(), tray.alerts(), list(tmp_path.glob("inbox/.worktray/*/*"))) == (8, [], [])
