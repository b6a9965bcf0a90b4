"""No text that is stored beside an item holds its secret."""

import random
import re
from contextlib import suppress

import pytest

from tests.server.calling import contents
from tests.support.items import add_with_status
from worktray import NotHolder

pytestmark = pytest.mark.usefixtures("key")

SECRET = {"password": "tiger-lily"}
TEXT = "It said tiger-lily."


def test_no_note_error_or_remark_stores_a_secret(tray, queue, database_url):
    item = queue.add(secret=SECRET, remarks=TEXT)
    item.update(stage="a", note=TEXT, remarks=f"{TEXT}!")
    held = queue.take().update(stage="b", note=TEXT, remarks=TEXT)
    item.fail(TEXT, force=True, note=TEXT, remarks=f"{TEXT}?")
    for late_report in (lambda: held.update(payload=TEXT), lambda: held.succeed(TEXT)):
        with suppress(NotHolder):
            late_report()
    retry = item.retry(note=TEXT, remarks=TEXT)
    queue.take().postpone(note=TEXT)
    retry.release(note=TEXT).abandon(TEXT, force=True)

    assert "tiger" not in repr(contents(database_url))
    assert (retry.error, retry.remarks) == ("It said [secret].",) * 2
    assert sum("[secret]" in (event.note or "") for event in retry.history()) == 9
    retry.delete(note=TEXT)
    assert [entry.note for entry in tray.audit(action="deleted")] == ["It said [secret]."]


@pytest.mark.parametrize("is_late", [False, True])
def test_a_long_error_is_not_cut_so_that_a_piece_of_a_secret_stays(queue, database_url, is_late):
    for shift in range(0, 10, 3):
        item = queue.add(secret=SECRET)
        held = queue.take()
        if is_late:
            item.abandon("Stuck.", force=True)
        with suppress(NotHolder):
            held.fail(f"Refused{'.' * shift}{'tiger-lily' * 20_000}{'.' * shift}")

    stored = repr(contents(database_url))
    assert stored.count("characters are missing") >= 4
    assert set(re.findall(r"\[secret]([a-z-]*)\[\.\.\.|\.\.\.]([a-z-]*)\[secret]", stored)) <= {("", "")}


@pytest.mark.parametrize("length", [900, 12_000, 34_000, 100_000])
def test_no_piece_of_a_long_secret_stays_where_an_error_is_cut(queue, length):
    certificate = random.Random(length).randbytes(length // 2).hex()
    queue.add(secret=certificate)
    error = queue.take().fail(f"{'.' * 25_000}{certificate} {certificate}{'.' * 25_000}").error
    assert not re.search("[0-9a-f]{8}", error)


@pytest.mark.parametrize("quoted", [r"""'{"password": "it\'s-tiger"}'""", r"pw='it'\''s-tiger'"])
def test_a_secret_is_hidden_where_its_apostrophe_is_escaped(queue, quoted):
    queue.add(secret="it's-tiger")
    assert "tiger" not in queue.take().fail(quoted).error


def test_a_bulk_note_stores_no_items_secret_in_another_items_history(queue, database_url, monkeypatch):
    monkeypatch.setattr("worktray.engine.core.item_rows._STEP", 1)
    plain = add_with_status(queue, "abandoned")
    add_with_status(queue, "abandoned", secret=SECRET)

    queue.update_all({"remarks": TEXT})
    queue.settle_all("abandoned", "failed_application", note=TEXT)
    queue.retry_all(status="failed_application", settled=True, note=TEXT)

    assert "tiger" not in repr(contents(database_url))
    assert plain.refresh().remarks == "It said [secret]."


def test_the_old_and_new_values_of_an_edit_hold_no_secret(tray, queue):
    item = queue.add({"login": "tiger-lily", "pin": 90417}, secret=["tiger-lily", 90417])
    item.update(payload={"login": "ada", "pin": None})
    (entry,) = tray.audit(item=item)
    assert entry.before == item.history()[-1].before == {"payload": {"login": "[secret]", "pin": "[secret]"}}


def test_a_secret_that_is_part_of_the_marker_is_hidden_once(queue):
    queue.add(secret="secret")
    assert queue.take().fail("wrong: secret").error == "wrong: [secret]"


def test_an_answer_is_on_record_without_the_secret(tray, queue):
    queue.add(secret=SECRET).answer("reply", {"said": TEXT}, note=TEXT)
    (entry,) = tray.audit(action="answered")
    assert (entry.after["value"], entry.note) == ({"said": "It said [secret]."}, "It said [secret].")


QUOTING = {"said": TEXT, "pin": 4711, "receipt": "R-147110", "lines": 12}
REDACTED = {"said": "It said [secret].", "pin": 4711, "receipt": "R-147110", "lines": 12}
ENDINGS = {
    "succeed": lambda queue: queue.take().succeed(QUOTING),
    "checkpoint": lambda queue: queue.take().update(result=QUOTING),
    "many": lambda queue: queue.succeed_many([queue.take()], [QUOTING]),
    "loop": lambda queue: queue.process(lambda item: QUOTING),
    "slots": lambda queue: queue.process(lambda item: QUOTING, concurrency=2),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_result_stores_no_secret_and_keeps_what_only_resembles_one(queue, database_url, ending):
    item = queue.add(secret=SECRET | {"pin": 4711, "month": 12})
    ENDINGS[ending](queue)
    assert item.refresh().result == REDACTED
    assert "tiger" not in repr(contents(database_url))


def test_a_secret_is_redacted_from_the_keys_of_a_result(queue):
    queue.add(secret=["4111-1111", "5500-0004"])
    item = queue.take().succeed({"4111-1111": "charged", "5500-0004": "refused", "total": 1})
    assert item.result == {"[secret] 1": "charged", "[secret] 2": "refused", "total": 1}


def test_a_result_is_checked_against_its_schema_before_it_is_redacted(queue):
    queue.configure(result_schema={"type": "integer"}).add(secret=47114711)
    assert queue.take().succeed(47114711).result == "[secret]"


def test_only_the_holder_gets_a_steps_result_with_the_secret_in_it(queue, database_url):
    item = queue.add(secret=SECRET)
    held = queue.take()
    assert held.once("log in", lambda: TEXT) == TEXT
    held.fail("down").retry()
    assert queue.take().once("log in", pytest.fail) == TEXT
    assert item.refresh().steps == {"log in": "It said [secret]."}
    assert "tiger" not in repr(contents(database_url))
