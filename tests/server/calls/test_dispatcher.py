"""A dispatcher hands work in and follows it. Of the items of others it learns only that a name is taken."""

import csv
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from msgspec import structs

import worktray
from tests.server.calling import Http, contents
from tests.server.scene import MARK, Scene
from tests.support.server import serve
from worktray import DuplicateName, InvalidInput, ItemNotFound, NotAllowed
from worktray.protocol.operations import all_operations

pytestmark = pytest.mark.on("sqlite", "postgres")

OPEN_TO_DISPATCHERS = """
    Add AddMany UploadPart DiscardUpload GetPastImports GetRowOutcomes GetQueue ListQueues GetOwnToken
    Find Scan CountItems GetBatch IsBatchDone GetItem GetOutcome GetHistory GetInputs ListFiles ReadFile
    SendAnswer Cancel Update Attach Detach Release Delete
"""
ROWS = "Reference,Amount\nINV-1,120\nINV-2,340\n"


@pytest.fixture
def server(tray, database_url):
    with serve(database_url) as running:
        yield running


@pytest.fixture
def connect_as(tray, queue, server):
    """Gives the queue as a new token sees it."""
    with ExitStack() as stack:

        def connect(name, role="dispatcher", **more):
            token = tray.tokens.create(name, role, **more)
            return stack.enter_context(worktray.connect(server.url, token=token)).queue(queue.name)

        yield connect


@pytest.fixture
def shop(connect_as):
    return connect_as("shop")


@pytest.fixture
def file(tmp_path):
    def write(text, name="march.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def refusal(kind, call, *arguments, **options):
    with pytest.raises(kind) as caught:
        call(*arguments, **options)
    return str(caught.value)


def test_no_route_shows_or_changes_an_item_of_another(tray, server, database_url):
    assert {each.__name__ for each in all_operations() if each.for_dispatchers} == set(OPEN_TO_DISPATCHERS.split())
    scene = Scene(tray)
    only_add = ("Add", "AddMany", "UploadPart")
    with Http(server.url, tray.tokens.create("shop", "dispatcher")) as api:
        api("GET", "/v1/token")
        before = contents(database_url)
        for operation in (each for each in all_operations() if each.__name__ not in only_add):
            calls = [scene.call_of(operation)]
            if operation.for_dispatchers and "claim" in operation.__struct_fields__:
                as_draft = {"draft": True} if "draft" in operation.__struct_fields__ else {}
                calls.append(structs.replace(calls[0], claim=None, **as_draft))
            for call in calls:
                answer = api.send(call)
                if not operation.for_dispatchers:
                    assert answer.status == 403, call
                elif "{id}" in operation.path:
                    assert answer.status in (403, 404), call
                elif operation.__name__ not in ("GetQueue", "ListQueues", "GetBatch", "IsBatchDone"):
                    assert (answer.status < 300, MARK.encode() in answer.data) == (True, False), call
        assert [api("GET", path).status for path in ("/metrics", "/v1/backup")] == [403, 403]
        assert contents(database_url) == before


def test_it_follows_its_item_through_a_question_and_a_retry(queue, shop, key):
    queue.configure(max_retries=1)
    item = shop.add({"amount": 120}, name="INV-1", secret="hunter2!", files=[{"name": "a.txt", "content": b"text"}])
    queue.take().fail("down")
    queue.take().ask("code")
    assert [each.question.name for each in shop.find(postponed="asking")] == ["code"]
    item.answer("code", 7)
    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(item.wait, 20)
        held = queue.take()
        held.succeed(held.answers["code"].value, then={queue.name: [{"name": "follow-on"}]})
        assert (outcome.result().attempt, outcome.result().result) == (2, 7)
    assert (item.read_file("a.txt"), item.history()[-1].action) == (b"text", "success")
    assert [each.name for each in shop.scan()] == ["INV-1"]
    refusal(NotAllowed, shop.take)


def test_a_hidden_item_looks_like_a_missing_one(queue, shop, connect_as):
    mine = shop.add(batch="mine")
    theirs = [queue.add(batch="theirs"), connect_as("other").add(batch="theirs")]
    assert (shop.count(), list(shop.find(limit=1)), shop.find(limit=1).total) == (1, [mine], 1)
    assert shop.count(id=theirs) == shop.count(batch="theirs") == 0

    def answers():
        told = [refusal(InvalidInput, shop.batch, "theirs"), refusal(InvalidInput, shop.add, after_batch="theirs")]
        for key in (key for each in theirs for key in (each.id, each.number)):
            told += [refusal(ItemNotFound, mine.tray.item, key), refusal(ItemNotFound, shop.add, after=key)]
        return told

    assert "it is in use" in refusal(InvalidInput, shop.add, id=theirs[0].id)
    while_hidden = answers()
    queue.delete_all(batch="theirs")
    assert answers() == while_hidden


def test_it_waits_for_a_batch_only_while_that_is_all_its_own(queue, shop):
    mine = shop.add(batch="march")
    report = shop.add(after_batch="march")
    assert shop.batch("march").counts["new"] == 1
    queue.add(batch="march")
    assert report.inputs() == [mine]
    refusal(InvalidInput, shop.batch, "march")


def test_a_taken_name_comes_with_its_item_only_if_that_is_its_own(queue, shop):
    queue.configure(unique_names=True).add(name="theirs")
    mine = shop.add(name="mine")
    with pytest.raises(DuplicateName) as own:
        shop.add(name="mine")
    assert own.value.item == mine
    for call in (shop.add, shop.add(draft=True).update):
        with pytest.raises(DuplicateName) as hidden:
            call(name="theirs")
        assert (str(hidden.value), hidden.value.item) == ("The name 'theirs' is taken in 'invoices'.", None)


def test_it_changes_and_releases_only_its_drafts(queue, shop):
    draft = shop.add(1, draft=True)
    draft.update(payload=2).attach("a.txt", content=b"text")
    shop.add(draft=True).delete()
    draft.release()
    assert queue.take().postpone().payload == 2
    for call in (draft.release, draft.delete, lambda: draft.update(payload=3), lambda: draft.detach("a.txt")):
        for draft.draft in (True, False):  # a client may claim that it is one
            refusal(NotAllowed, call)
    assert draft.refresh().parked


def test_it_joins_a_sequence_but_not_with_a_draft(queue, shop):
    theirs = queue.add(name="theirs", sequence="account-17")
    refusal(NotAllowed, shop.add, sequence="account-17", draft=True)
    mine = shop.add(sequence="account-17")
    assert (mine.blocked, mine.inputs(), list(shop.find(sequence="account-17"))) == (True, [], [mine])
    assert (queue.take().succeed(), queue.take()) == (theirs, mine)


def test_an_item_is_cancelled_by_an_operator_or_by_the_token_that_added_it(tray, shop, connect_as):
    robot, operator = connect_as("robot", "robot"), connect_as("anna", "operator")
    of_shop, of_robot, third = shop.add(), robot.add(), shop.add()
    assert "token that added it" in refusal(NotAllowed, of_robot.tray.item(of_shop.id).cancel, "no")
    assert all(each.cancel("withdrawn").settled for each in (of_shop, of_robot, *operator.find(id=third.id)))


def test_a_new_token_of_the_same_name_sees_nothing_unless_it_names_the_same_person(tray, connect_as):
    connect_as("shop", person="shop@example.com").add()
    tray.tokens.revoke("shop")
    assert (connect_as("shop").count(), connect_as("next", person="shop@example.com").count()) == (0, 1)


def test_it_has_no_group_and_no_grant(tray):
    refusal(InvalidInput, tray.tokens.create, "shop", "dispatcher", groups="finance")
    refusal(InvalidInput, tray.grants.set, "staff", "dispatcher")


def outcomes(path):
    return [row["Outcome"] for row in csv.DictReader(path.read_text("utf-8-sig").splitlines())]


def test_it_imports_a_file_and_gets_its_results(queue, shop, file, tmp_path):
    queue.configure(unique_names=True).add({"Amount": 1}, name="INV-2")
    added = shop.import_file(source := file(ROWS))
    assert (added.added, added.duplicates) == (1, ["INV-2"])
    queue.take(name="INV-1").succeed()
    assert shop.batch("march.csv").wait(0).label == added.batch
    shop.export_results(source, results := tmp_path / "results.csv")
    assert outcomes(results) == ["Succeeded", "Name taken by an item that this token cannot see"]
    assert shop.import_file(results).added == 0
    assert "was '120' and is '121'" in refusal(InvalidInput, shop.import_file, file(ROWS.replace("120", "121")))
    refusal(NotAllowed, shop.import_file, source, changed="update")


def test_a_row_of_another_is_a_duplicate_whatever_its_values(queue, shop, file):
    queue.configure(unique_names=True).import_file(file(ROWS), key="march")
    queue.take().ask_approval("amount", "Pay?", of="finance")
    before = [(each.question, each.history()) for each in queue.scan()]
    for rows in (ROWS, ROWS.replace("120", "121"), ROWS.replace("340", "341")):
        for changed in (None, "skip"):
            assert shop.import_file(file(rows), changed=changed) == worktray.Added(0, ["INV-1", "INV-2"])
    assert [(each.question, each.history()) for each in queue.scan()] == before
    assert shop.import_file(file("Reference,Amount\nINV-3,1\n"), key="march").added == 1
    queue.import_file(file("Reference,Amount\nINV-4,1\n"))
    assert [each.name for each in shop.find(batch="march.csv")] == ["INV-3"]


def test_rows_that_another_named_otherwise_are_not_added_twice_and_keep_their_names_hidden(queue, shop, file):
    queue.configure(unique_names=True).import_file(rows := file("No,Amount\n1,120\n2,340\n"), name="secret-{No}")
    told = refusal(InvalidInput, shop.import_file, rows, name="{Amount}")
    assert ("values of an item" in told, "secret" in told) == (True, False)
    for again in (False, None):
        assert shop.import_file(rows, name="{Amount}", again=again) == worktray.Added(0, ["120", "340"])


def test_the_results_and_imports_of_another_tell_nothing(tray, queue, shop, server, file, tmp_path):
    queue.import_file(source := file(ROWS))
    queue.take().fail("No such vendor", business=True)
    queue.export_results(source, results := tmp_path / "results.csv")
    told = refusal(InvalidInput, shop.import_file, file(results.read_text("utf-8-sig").replace("120", "121"), "r.csv"))
    assert ("no item that this token has added" in told, "120" in told) == (True, False)
    shop.export_results(source, mine := tmp_path / "mine.csv")
    assert "vendor" not in mine.read_text("utf-8-sig")
    with Http(server.url, tray.tokens.create("other", "dispatcher")) as api:
        past = api("GET", "/v1/queues/invoices/past-imports?file=march.csv").json()
    assert (past["reading"], past["columns"]) == (None, None)
