"""Each role, from a token and from a grant, against every route and page. Both lists come from the server itself."""

import shutil

import pytest

import worktray
from tests.server.calling import contents
from tests.server.calls.test_access import least_role
from tests.server.console.person import Person
from tests.server.console.provider import Provider
from tests.server.scene import GROUP, MARK, Scene
from tests.support.progress import asking_approval
from tests.support.server import serve
from worktray import Error, Grant, NotAllowed, Role
from worktray.model import access
from worktray.protocol.operations import all_operations
from worktray.server.calls.dispatch import require_right
from worktray.server.console import PAGES

GRANTED = [role for role in Role if role not in (Role.DISPATCHER, Role.ROBOT)]
ACTIONS = {"items": ["retry", "settle", "edit"], "queues": ["retry", "settle", "edit"], "machines": ["drain"]}
# The least role that opens a page. A new page fails here until it has been given one.
OPENED_BY = {
    "approver": "/ approvals approvals/{id} items/{id} items/{id}/file sign-out",
    "viewer": """
        queues/{queue} queues/{queue}/items queues/{queue}/settings queues/{queue}/export queues/{queue}/alerts
        queues/{queue}/batches queues/{queue}/schedules queues/{queue}/results items/{id}/log
        report report/export workflows workflows/{id} machines machines/{name} robots
    """,
    "robot": "queues/{queue}/import",
    "operator": """
        audit audit/export items/{id}/{action} queues/{queue}/bulk/{action} queues/{queue}/pause workflows/{id}/delete
        items/{id}/evidence machines/{name}/{action}
    """,
    "admin": """
        new-queue queues/{queue}/delete queues/{queue}/schedule queues/{queue}/remove-schedule
        subscriptions edit-subscription remove-subscription assets assets/edit assets/delete
        tokens tokens/{id}/change tokens/{id}/revoke people people/{id}/sign-out remove-grant
    """,
}
QUERIES = {
    "items/{id}/file": "name=a.txt",
    "items/{id}/evidence": "name=a.txt",
    "queues/{queue}/remove-schedule": "name=yearly",
    "edit-subscription": "name=told",
    "remove-subscription": "name=told",
    "assets/delete": "name=address",
    "remove-grant": "member=staff",
}


def may(principal, operation):
    try:
        return require_right(access.Caller("", principal), operation)
    except NotAllowed:
        return None


def person_with(*grants):
    return access.Person.with_grants("id", "Anna", [], [Grant("", *grant) for grant in grants])


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "tray.db"
    with worktray.connect(path) as tray:
        scene = Scene(tray)
        tray.create_queue("own")
        return path, scene


@pytest.mark.parametrize("role", GRANTED)
def test_a_grant_opens_the_routes_of_its_role(staged, role):
    _, scene = staged
    for operation in all_operations():
        expected = role.covers(Role(least_role(operation)))
        assert bool(may(person_with((role, None, [GROUP])), scene.call_of(operation))) == expected, operation


@pytest.mark.parametrize("role", [Role.APPROVER, Role.VIEWER])
def test_the_admin_of_one_queue_gets_no_more_in_another_than_its_grant_there_gives(staged, path, role):
    original, scene = staged
    shutil.copy(original, path)
    with worktray.connect(path) as tray:
        engine = tray._link.backend.engine
        token = engine.recognise(tray.tokens.create("there", role, queues=MARK, groups="legal"))
        person = person_with((Role.ADMIN, ["own"], [GROUP]), (role, [MARK], ["legal"]))

        def learns_or_changes(principal, call):
            try:
                return MARK in repr(engine.call(call, caller)) if (caller := may(principal, call)) else False
            except Error:
                return False

        about_queues = (each for each in all_operations() if not each.path.startswith(("/v1/workflows", "/v1/token")))
        calls = [*map(scene.call_of, about_queues)]
        before = contents(path)
        answered = [call for call in calls if learns_or_changes(person, call)]
        assert contents(path) == before
        assert answered == [call for call in calls if learns_or_changes(token, call)]
        assert bool(answered) == (role == Role.VIEWER)


def with_every_button(page, visitor, proof):
    """Sends the forms of somebody else's page as the visitor."""
    page.person = visitor
    filled = {"name": MARK, "member": "staff", "paused": "true", "outcome": "success", "note": "x", "checked": "on"}
    for form in page.forms:
        for button in form.buttons.keys() - {"Sign out", ""} if form.method == "post" else ():
            yield page.press(button, filled, proof=proof)


def addresses(tray):
    """One address for each page, and for each action of a page that has some."""
    person = next(each for each in tray.people.list() if each.subject == "7")
    ids = {"tokens": tray.tokens.list()[0].id, "people": person.id, "workflows": tray.workflows()[0].id}
    queue, asking = tray.queue(MARK), tray.questions()[0].id
    (failed,), (held, *_) = queue.find(status="failed_application"), queue.find(status="in_progress")
    items = {"items/{id}/{action}": failed.id, "items/{id}/evidence": held.id}
    for page in (page for page in PAGES if not page.is_public):
        section = page.path.partition("/")[0]
        for action in ACTIONS[section] if "{action}" in page.path else [""]:
            id = items.get(page.path) or ids.get(section, asking)
            address = page.path.format(queue=MARK, name="vm-1", action=action, id=id)
            yield page, f"{address}?{QUERIES.get(page.path, '')}"


def test_a_dispatcher_cannot_sign_in_and_a_session_that_it_is_left_with_shows_no_item(staged, path):
    shutil.copy(staged[0], path)
    with worktray.connect(path) as tray, serve(path) as server:
        assert "is for a program" in Person(server.url).sign_in(tray.tokens.create("shop", "dispatcher")).text
        visitor = Person(server.url).sign_in(tray.tokens.create("mine", "viewer")).person
        tray.tokens.update("mine", role="dispatcher")
        for _, address in addresses(tray):
            shown = visitor.open(address)
            assert (shown.status < 500, f"{MARK}-" in shown.text) == (True, False), address


@pytest.mark.parametrize("role", [*GRANTED, Role.ROBOT])
def test_a_token_and_a_grant_open_the_same_pages_and_a_reader_sends_no_form(staged, path, role):
    shutil.copy(staged[0], path)
    least = {page.strip("/"): Role(each) for each, pages in OPENED_BY.items() for page in pages.split()}
    assert least.keys() == {page.path for page in PAGES if not page.is_public}
    groups = None if role == Role.ROBOT else GROUP
    with worktray.connect(path) as tray, Provider() as provider, serve(path, **provider.options) as server:
        visitors = [Person(server.url).sign_in(tray.tokens.create("mine", role, groups=groups))]
        if role in GRANTED:
            provider.add("anna", "mine")
            tray.grants.set("mine", role, groups=groups)
            visitors.append(provider.sign_in(server.url, "anna"))
        proofs = {each.person: each.form_with("Sign out").values["proof"][0] for each in visitors}
        admin = Person(server.url).sign_in(server.token).person
        before = contents(path)
        for page, address in addresses(tray):
            assert "Sign in" in Person(server.url).open(address).actions, address
            statuses = {visitor.open(address).status for visitor in proofs}
            assert statuses <= ({200} if role.covers(least[page.path]) else {403, 404}), address
            if page.submit and least[page.path] != Role.APPROVER and not role.covers(Role.ROBOT):
                for visitor, proof in proofs.items():
                    for refusal in with_every_button(admin.open(address), visitor, proof):
                        assert refusal.status >= 400, address
        assert contents(path) == before


@pytest.mark.on("sqlite", "postgres")
def test_each_queues_pages_follow_the_grant_for_that_queue(tray, queue, database_url):
    ledger, payroll = tray.create_queue("ledger"), tray.create_queue("payroll")
    asking = {each.name: asking_approval(each) for each in (queue, ledger, payroll)}
    hidden = payroll.add()
    tray.grants.set("a", "operator", queues="invoices")
    tray.grants.set("b", "viewer", queues="ledger")
    tray.grants.set("c", "approver", queues="payroll", groups="finance")
    with Provider() as provider, serve(database_url, **provider.options) as server:
        provider.add("anna", "a", "b", "c")
        anna = provider.sign_in(server.url, "anna").person
        assert {page.status for page in anna.visit_everything()} == {200}
        assert "Pause" not in anna.open("queues/ledger").actions
        assert "Edit…" not in anna.open(f"items/{asking['ledger'].number}").actions
        assert [anna.open(each).status for each in ("queues/payroll", f"items/{hidden.number}")] == [403, 404]
        assert "Resume" in anna.open("queues/invoices").press("Pause").actions

        inbox = anna.open("approvals")
        assert {each for each in inbox.actions if each.startswith("Approve Item")} == {"Approve Item 3"}
        inbox.form_with("Approve Item 3").buttons["Another"] = {"name": "decision", "value": "approve 1 1"}
        assert "is not in it" in inbox.press("Another").text
        inbox.press("Approve Item 3")
    assert [name for name, item in asking.items() if item.refresh().approvals] == ["payroll"]
