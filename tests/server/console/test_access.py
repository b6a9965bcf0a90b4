"""Signing in, roles, forged forms, and what must never reach a page."""

from urllib.parse import unquote, urlsplit

import pytest

import worktray
from tests.server.console.person import Person
from tests.support.server import serve

pytestmark = pytest.mark.on("sqlite")

CHANGES = {"Retry…", "Settle…", "Edit…", "Delete…", "Correct and retry…", "Pause"}
ADMINS_OWN = {"New queue", "Tokens", "Save", "Delete this queue…"}
HTML = "<img src=x onerror=alert(1)>\"'></textarea><marquee onstart=alert(1)>{{ 7*7 }}"


def test_signing_in_gives_a_guarded_cookie_and_leads_to_the_page_that_was_asked_for(server, queue):
    person = Person(server.url)
    door = person.open("queues/invoices/items?status=new")
    refused = door.press("Sign in", token="wt_wrong")
    assert (refused.status, "not known here" in refused.text) == (400, True)
    assert "wt_wrong" not in refused.html

    page = refused.press("Sign in", token=f" {server.token}\n", headers={"Origin": "https://tray.example"})
    assert page.url == f"{server.url}/queues/invoices/items?status=new"
    cookie = person.session
    assert (cookie["httponly"], cookie["samesite"], cookie["secure"]) == (True, "lax", True)


@pytest.mark.parametrize("lure", ["//127.0.0.1:1/", "http://127.0.0.1:1/", "/\\127.0.0.1:1"])
def test_signing_in_never_leads_to_another_site(server, lure):
    page = Person(server.url).open(f"sign-in?next={lure}").press("Sign in", token=server.token)
    assert page.url.startswith(server.url + "/")


def test_the_session_ends_at_signing_out_and_when_the_token_is_revoked(signed_in, admin, queue):
    clerk = signed_in("operator", name="clerk")
    open_page = clerk.open("queues/invoices")
    assert "Revoked clerk." in admin.open("tokens").follow("Revoke clerk").press("Revoke the token").text
    assert "Sign in" in open_page.press("Pause").actions
    assert not queue.refresh().paused
    admin.open("").press("Sign out")
    assert "Sign in" in admin.open("").actions


@pytest.mark.on("sqlite", "postgres")
def test_a_copied_cookie_dies_at_signing_out_on_every_server_and_after_12_hours(server, database_url, clock):
    def signed_in_and_copied(url):
        owner, copy = Person(server.url), Person(url)
        owner.sign_in(server.token)
        copy.cookies[f"worktray_session_{urlsplit(url).port}"] = owner.session.value
        assert "Sign out" in copy.open("").actions
        return owner, copy

    with serve(database_url) as second:
        (owner, copy), (_, forgotten) = signed_in_and_copied(second.url), signed_in_and_copied(second.url)
        owner.open("").press("Sign out")
        assert copy.session.value
        assert "Sign in" in copy.open("").actions
        clock.advance(11 * 3600)
        assert "Sign out" in forgotten.open("").actions
        clock.advance(3600)
        assert "Sign in" in forgotten.open("").actions


def test_the_cookie_alone_reads_pages_and_is_neither_a_token_nor_the_right_to_change_anything(server, tray, queue):
    owner, neighbour = Person(server.url), Person(server.url)
    owner.sign_in(server.token)
    cookie = unquote(owner.session.value)
    assert server.token not in cookie
    for part in (cookie, *cookie.split(".")):
        assert neighbour.open("v1/queues", headers={"Authorization": f"Bearer {part}"}).status == 401

    neighbour.cookies = owner.cookies  # as another program on the host gets them
    for guess in ("a key of its own", "", *cookie.split(".")):
        neighbour.key = guess
        assert "Sign in" in neighbour.open("queues/invoices").press("Pause").actions
        assert "Sign in" in neighbour.open("tokens").press("Create the token", name="more", role="admin").actions
    assert (queue.refresh().paused, len(tray.tokens.list())) == (False, 1)
    neighbour.open("").press("Sign out")  # a browser that has lost its key can still do this
    assert "Sign in" in owner.open("").actions


def test_a_form_needs_the_proof_of_its_own_session(server, signed_in, admin, queue):
    page = admin.open("queues/invoices")
    (anothers,) = signed_in("admin").open("queues/invoices").form_with("Pause").values["proof"]
    assert page.press("Pause", proof=[]).status == 403
    assert page.press("Pause", proof=anothers).status == 403
    assert Person(server.url).open("sign-in", [("token", server.token)]).status == 403
    assert not queue.refresh().paused
    assert "Resume" in page.press("Pause").actions
    assert queue.refresh().paused


@pytest.mark.on("sqlite")
def test_a_form_must_come_from_this_site(admin, queue):
    page = admin.open("queues/invoices")
    assert page.press("Pause", headers={"Sec-Fetch-Site": "same-site"}).status == 403
    assert not queue.refresh().paused


@pytest.mark.parametrize(
    ("role", "expected"),
    [("viewer", set()), ("robot", {"Import"}), ("operator", {"Import", *CHANGES}), ("admin", None)],
)
def test_a_role_sees_the_actions_that_it_may_take_and_no_link_is_refused(signed_in, fail, role, expected):
    fail("It broke")
    pages = signed_in(role).visit_everything()
    all_actions = {"Import", *CHANGES, *ADMINS_OWN}
    shown = {action for page in pages if "/edit" not in page.url for action in page.actions} & all_actions
    assert shown == (all_actions if expected is None else expected)
    assert {page.status for page in pages} == {200}


def test_a_viewer_cannot_send_any_form_that_an_admin_gets(signed_in, admin, tray, queue, fail):
    item = fail("It broke")
    tray.start_workflow("flow").close()
    viewer = signed_in("viewer")
    (proof,) = viewer.open("").form_with("Sign out").values["proof"]
    filled = {"proof": proof, "outcome": "success", "name": "invoices", "queue": "more", "stage": "x", "paused": "true"}
    forms = {form.action: form for page in admin.visit_everything() for form in page.forms if form.method == "post"}
    forms = {action: form for action, form in forms.items() if not action.endswith(("/sign-out", "/results"))}
    assert len(forms) >= 15
    for action, form in forms.items():
        fields = [(name, value) for name, values in form.values.items() for value in values if name not in filled]
        assert viewer.open(action, [*fields, *filled.items()]).status == 403, action
    assert [event.action for event in item.history()] == ["added", "taken", "failed_application"]


def test_a_token_for_some_queues_learns_of_no_other(signed_in, tray, fail):
    fail("It broke")
    payroll = tray.create_queue("payroll")
    hidden = payroll.add({"salary": 1})
    payroll.take(lease=None)
    person = signed_in("admin", ["invoices"])
    assert not [page.url for page in person.visit_everything() if "payroll" in page.html or "Tokens" in page.actions]
    for address in ("queues/payroll", "queues/payroll/export", f"items/{hidden.number}", "tokens"):
        assert person.open(address).status in (403, 404), address


def test_html_stays_text_and_secrets_never_show_on_any_page(server, key, tray, admin, tmp_path):
    queue = tray.create_queue(HTML, description=HTML, payload_schema={"title": HTML})
    labels = dict.fromkeys(("type", "stage", "remarks", "batch"), HTML) | {"tags": [HTML]}
    for n in range(3):
        queue.add({HTML: HTML, "deep": {HTML: [HTML]}}, name=f"{HTML}{n}", secret={"pin": "sesame"}, **labels)
    with worktray.connect(tmp_path / "tray.db", worker=HTML) as robot:
        robot.queue(HTML).take().fail(f"{HTML}\n\n  {HTML}", result=HTML, note=HTML)
        robot.queue(HTML).take(lease=None)
        with robot.start_workflow(HTML) as flow:
            flow.create_mailbox(HTML)
            flow.send(HTML, HTML * 3, type=HTML)
    server.new_token("viewer", [HTML], HTML)

    pages = admin.visit_everything()
    table = admin.open(f"queues/{queue.id}/items")
    pages += [table.press("Search", {name: HTML}) for name in ("search", "name", "payload", "column", "status", HTML)]
    pages += [table.press(action, back=HTML) for action in ("Retry…", "Settle…", "Edit…", "Delete…")]
    importing = admin.open(f"queues/{queue.id}/import")
    for header in ("Note", "Priority"):
        pages.append(importing.press("Preview", file=("<marquee>.csv", f"Reference,{header}\nA,<marquee>\n".encode())))
    assert sum(HTML in page.text for page in pages) > 25
    for page in pages:
        assert b"sesame" not in page.data
        assert server.token.encode() not in page.data
        assert "default-src 'none'; script-src 'self';" in page.headers["content-security-policy"]
        for tag, attributes in page.tags:
            assert tag != "marquee", page.url
            assert not [name for name in attributes if name.startswith("on") or name == "style"], page.url
            assert not urlsplit(attributes.get("src") or attributes.get("href") or "").scheme, page.url


def test_an_attachment_is_saved_and_never_shown(admin, queue, tmp_path):
    (path := tmp_path / "Rechnung ä; #1.html").write_text("<script>alert(1)</script>")
    item = queue.add(files=[path])
    download = admin.open(f"items/{item.number}").follow("Rechnung")
    assert download.data == path.read_bytes()
    assert download.headers["content-type"] == "application/octet-stream"
    assert download.headers["content-disposition"] == "attachment; filename*=UTF-8''Rechnung%20%C3%A4%3B%20%231.html"
    assert download.headers["x-content-type-options"] == "nosniff"


def test_a_new_token_is_shown_once_and_a_double_submit_makes_one(server, admin, tray, queue):
    page = admin.open("tokens")
    first, second = (page.press("Create the token", name="clerk", role="robot", queues="invoices") for _ in "12")
    (token,) = {word.removesuffix("Copy") for each in (first, second) for word in each.text.split() if "wt_" in word}
    assert [(each.role, each.queues) for each in tray.tokens.list() if each.name == "clerk"] == [
        ("robot", ["invoices"])
    ]
    assert "clerk" in Person(server.url).sign_in(token).text
    assert token not in admin.open("tokens").html
