"""Signing in at a provider: who gets in, for how long, and as whom."""

import io
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import pytest

import worktray
from tests.server.calling import contents
from tests.server.console.person import Person
from tests.server.console.provider import COMPANY, SECRET, Provider, new_key
from tests.support.needs import eventually
from tests.support.progress import asking_approval
from tests.support.server import serve
from worktray import InvalidInput, NotAllowed
from worktray.server import create_app
from worktray.server.console.session import _seal

pytestmark = pytest.mark.on("sqlite")

MINUTE = 60


@pytest.fixture
def provider():
    with Provider() as running:
        running.add("anna", "AP", email="anna@example.com", email_verified=True)
        yield running


@pytest.fixture
def server(tray, database_url, provider, request):
    tray.grants.set("AP", "operator", groups="finance")
    with serve(database_url, **provider.options | getattr(request, "param", {})) as served:
        yield served


@pytest.fixture
def anna(provider, server):
    return provider.sign_in(server.url, "anna").person


def is_in(person):
    return "Sign out" in person.open("approvals").actions


def confirmed(door):
    """Does what console.js does on the pages of a quiet trip to the provider."""
    assert any("data-send" in given for _, given in door.tags)
    page = door.press(COMPANY)
    page = page.follow("Continue") if "Continue" in page.actions else page
    return page.press("Continue") if "Continue" in page.actions else page


def assert_refused(page, status, words):
    assert (page.status, words in page.text) == (status, True), page.text
    assert {COMPANY, "Sign in"} <= page.actions
    assert not is_in(page.person)


@pytest.mark.parametrize(
    ("claims", "words"),
    [
        ({"iss": "https://login.example.com"}, "iss"),
        ({"aud": "another"}, "aud"),
        ({"aud": "another", "azp": "worktray"}, "aud"),
        ({"nonce": "another"}, "nonce"),
        ({"exp": int(time.time()) - 3600}, "expired"),
        ({"sub": "a\0b"}, "who you are"),
    ],
)
def test_an_id_token_that_does_not_fit_gives_no_session(provider, server, claims, words):
    provider.wrong_claims = claims
    assert_refused(provider.sign_in(server.url, "anna"), 403, words)


def test_a_wrong_signature_is_refused_and_new_keys_are_accepted(provider, server, anna):
    provider.signing_key = new_key()
    assert_refused(provider.sign_in(server.url, "anna"), 403, "signature")
    provider.key = provider.signing_key
    assert is_in(provider.sign_in(server.url, "anna").person)


def test_a_provider_that_names_another_issuer_is_not_used(provider, server):
    provider.wrong_metadata = {"issuer": "https://login.example.com/{tenantid}"}
    assert_refused(Person(server.url).open("sign-in").press(COMPANY), 400, "does not match")


def test_the_way_back_works_once_and_only_in_the_browser_that_set_out(provider, server):
    back = provider.way_back(Person(server.url), "anna")
    other = Person(server.url)
    other.open("sign-in").press(COMPANY)
    assert_refused(other.open(back.url), 403, "not begun in this browser")
    assert_refused(back.person.open(back.url.replace("state=", "state=x")), 403, "not begun in this browser")
    copy = Person(server.url)
    copy.cookies.load(back.person.cookies.output(attrs=[], header="", sep=";"))
    assert is_in(back.press("Continue").person)
    assert_refused(copy.open(back.url).press("Continue"), 403, "invalid_grant")


def test_a_refusal_at_the_provider_is_shown(provider, server):
    assert_refused(provider.way_back(Person(server.url), "mallory"), 403, "did not sign you in: access_denied")


@pytest.mark.parametrize("lure", ["//127.0.0.1:1/", "http://127.0.0.1:1/", "/\\127.0.0.1:1"])
def test_the_way_back_never_leads_to_another_site(provider, server, lure):
    assert provider.sign_in(server.url, "anna", f"sign-in?next={lure}").url.startswith(server.url + "/")


def test_while_the_provider_is_down_or_slow_tokens_and_robots_go_on(provider, server, queue, anna):
    back = provider.way_back(Person(server.url), "anna")
    provider.is_down = True
    assert_refused(back.press("Continue"), 503, "status 503")
    door = Person(server.url).open("queues/invoices").press(COMPANY)
    assert_refused(door, 503, "sign in with a token")
    assert door.press("Sign in", token=server.token).url.endswith("/queues/invoices")

    provider.may_answer.clear()
    provider.asked.clear()
    with ThreadPoolExecutor(20) as threads, worktray.connect(server.url, token=server.token) as robot:
        waiting = [threads.submit(Person(server.url).open("sign-in").press, COMPANY) for _ in range(20)]
        eventually(lambda: len(provider.asked) >= 16)
        robot.queue("invoices").add()
        assert robot.queue("invoices").take().succeed()
        assert is_in(anna)
        assert not any(each.done() for each in waiting)
        provider.may_answer.set()
    provider.may_answer.clear()
    server.app.sessions.provider.timeout = 0.05
    assert_refused(Person(server.url).open("sign-in").press(COMPANY), 503, "took over 0.05 seconds")


@pytest.mark.parametrize(
    ("server", "claims", "words"),
    [
        ({}, {"groups": ["HR", "<b>"]}, "gave these values: HR, <b>."),
        ({}, {"_claim_names": {"groups": "src1"}}, "too many"),
        ({}, {"roles": ["AP"]}, "no claim 'groups'. It sent: aud, exp, iat, iss, name, nonce, roles, sub."),
        ({"oidc_claim": "email"}, {"email": "AP"}, "not verified your email"),
        ({"oidc_claim": "email"}, {"email": "AP", "email_verified": "false"}, "not verified your email"),
    ],
    indirect=["server"],
)
def test_somebody_with_no_grant_is_told_what_was_seen(provider, server, tray, claims, words):
    provider.accounts["bob"] = {"name": "Bob", **claims}
    assert_refused(provider.sign_in(server.url, "bob"), 403, words)
    assert tray.people.list() == []


@pytest.mark.parametrize(
    ("server", "claims"),
    [
        ({"oidc_claim": "email"}, {"email": "BOB@example.com", "email_verified": True}),
        ({"oidc_claim": "realm_access.roles"}, {"realm_access": {"roles": ["x", "AP"]}}),
        ({"oidc_claim": "https://example.com/groups"}, {"https://example.com/groups": "AP"}),
    ],
    indirect=["server"],
)
def test_a_claim_may_be_an_email_a_text_or_inside_another(provider, server, tray, claims):
    tray.grants.set("bob@example.com", "viewer")
    provider.accounts["bob"] = claims
    assert is_in(provider.sign_in(server.url, "bob").person)


@pytest.mark.parametrize("left_out", ["groups", "name", "email_verified"])
def test_a_claim_that_the_id_token_lacks_is_asked_for(provider, server, tray, left_out):
    provider.only_in_userinfo, provider.wrong_metadata = [left_out], {"claims_supported": [left_out]}
    provider.sign_in(server.url, "anna")
    assert [(each.name, each.email, each.member_of) for each in tray.people.list()] == [
        ("Anna", "anna@example.com", ["AP"])
    ]


def test_a_change_of_a_grant_and_an_admins_sign_out_hold_at_once(provider, server, tray, queue, anna, admin):
    open_page = anna.open("queues/invoices")
    admin.open("people").follow("Change AP").press("Save the grant", role="viewer")
    assert (open_page.press("Pause").status, tray.grants.list()[0].groups) == (403, ["finance"])
    admin.open("people").follow("Remove AP").press("Remove the grant")
    assert not is_in(anna)
    admin.open("people").press("Save the grant", member="AP", role="operator", queues="invoices")
    phone = provider.sign_in(server.url, "anna").person
    assert [(each.name, each.sessions) for each in tray.people.list()] == [("Anna", 2)]

    assert "Signed out Anna." in admin.open("people").follow("Sign out Anna").press("End their sessions").text
    assert [is_in(anna), is_in(phone), is_in(admin)] == [False, False, True]
    assert [entry.who for entry in tray.audit(action="sessions ended")] == ["chief"]


def test_a_slip_in_the_form_neither_replaces_a_grant_nor_widens_it(tray, queue, admin):
    assert "has a grant already" in admin.open("people").press("Save the grant", member="AP", role="viewer").text
    tray.grants.set("HR", "viewer", queues=tray.create_queue("payroll").name)
    tray.queue("payroll").delete()
    assert "were deleted. Tick" in admin.open("people").follow("Change HR").press("Save the grant", role="admin").text
    assert [(each.role, each.queues) for each in tray.grants.list()] == [("operator", None), ("viewer", [])]


@pytest.mark.on("sqlite", "postgres")
def test_the_provider_is_asked_again_unseen_and_once_and_a_leaver_is_out_within_the_hour(provider, anna, queue, clock):
    open_page = anna.open("queues/invoices")
    for _ in range(2):
        provider.asked.clear()
        clock.advance(50 * MINUTE)
        with ThreadPoolExecutor(4) as threads:
            assert all(threads.map(is_in, [anna] * 4))
        assert provider.asked.count("/token") == 1
    clock.advance(120 * MINUTE)
    assert "Resume" in open_page.press("Pause").actions

    provider.accounts["anna"]["groups"] = ["HR"]
    clock.advance(60 * MINUTE)
    assert_refused(confirmed(anna.open("")), 403, "gave these values: HR.")


def test_an_account_that_is_closed_is_out_within_the_hour(provider, anna, clock):
    del provider.accounts["anna"]
    clock.advance(46 * MINUTE)
    assert_refused(confirmed(anna.open("")), 200, COMPANY)


def test_an_outage_of_the_provider_does_not_stretch_the_hour(provider, anna, clock):
    provider.is_down = True
    clock.advance(59 * MINUTE)
    assert is_in(anna)
    clock.advance(2 * MINUTE)
    assert_refused(confirmed(anna.open("")), 503, "cannot be used")
    provider.is_down = False
    clock.advance(2 * MINUTE)
    assert is_in(anna)


@pytest.mark.on("sqlite", "postgres")
@pytest.mark.parametrize("is_known_there", [True, False])
def test_with_no_refresh_token_an_open_form_survives_the_trip(provider, server, queue, clock, is_known_there):
    provider.scopes.remove("offline_access")
    item = asking_approval(queue)
    form = provider.sign_in(server.url, "anna", f"approvals/{item.number}")
    clock.advance(60 * MINUTE)
    if not is_known_there:
        del form.person.cookies["account"]
    page = confirmed(form.press("Reject Item 1", {f"note-{item.number}": "Too dear"}))
    if not is_known_there:
        page = page.press(COMPANY).follow("Continue").press("Go", a="anna").press("Continue")
    assert item.refresh().question
    page.press("Reject Item 1")
    assert item.refresh().error == "Rejected: Too dear"


def test_a_persons_cookie_alone_changes_nothing(server, anna, queue):
    neighbour = Person(server.url)
    name, cookie = anna.session.key, unquote(anna.session.value)
    session_id = cookie.partition(".")[0]
    for sealed in (cookie, *(f"{session_id}.{_seal(neighbour.key, guess)}" for guess in ("", session_id))):
        neighbour.cookies[name] = sealed
        assert COMPANY in neighbour.open("queues/invoices").press("Pause").actions
    assert neighbour.open("v1/queues", headers={"Authorization": f"Bearer {cookie}"}).status == 401
    assert not queue.refresh().paused


def edit_and_ask(person, queue):
    item = queue.add({"amount": 1})
    person.open(f"items/{item.number}/edit").press("Save", amount="99")
    queue.take().ask_approval("amount", "Pay 99?", of="finance")
    return item


def approve(person, item):
    return person.open(f"approvals/{item.number}").press(f"Approve Item {item.number}")


@pytest.mark.on("sqlite", "postgres")
def test_a_person_is_their_subject_whatever_their_name(provider, server, queue, anna):
    item = edit_and_ask(anna, queue)
    provider.add("anna", "AP", name="Anna Berg", email="berg@example.com", email_verified=True)
    assert "somebody else must approve" in approve(provider.sign_in(server.url, "anna").person, item).text

    provider.add("namesake", "AP", name="Anna Berg", email="anna@example.com", email_verified=True)
    approve(provider.sign_in(server.url, "namesake").person, item)
    assert item.refresh().approvals["amount"].by == "Anna Berg <anna@example.com>"
    assert [event.who for event in item.history() if event.action == "updated"] == ["Anna"]


@pytest.mark.on("sqlite", "postgres")
def test_a_token_counts_as_its_person_also_for_what_it_did_before_they_signed_in(provider, server, tray, queue):
    token = tray.tokens.create("script", "operator", groups="finance", person="Anna@example.com")
    with worktray.connect(server.url, token=token, worker="script") as script:
        by_token = script.queue("invoices").add()
        queue.take().ask_approval("amount", "Pay?", of="finance")
        provider.add("mallory", "AP", email="anna@example.com")  # not verified
        provider.sign_in(server.url, "mallory")
        assert script.tokens.current().person_name is None

        anna = provider.sign_in(server.url, "anna").person
        assert "somebody else must approve" in approve(anna, by_token).text
        in_console = script.item(edit_and_ask(anna, queue).id)
        with pytest.raises(NotAllowed, match="somebody else"):
            in_console.approve()
        assert in_console.reject("No").history()[-1].who == "script (Anna)"
    with pytest.raises(InvalidInput, match="stays theirs"):
        tray.tokens.update("script", person="mallory")


def test_the_tokens_page_marks_a_token_with_no_person_until_it_gets_one(anna, admin, tray):
    assert admin.open("tokens").text.count("No person") == 2
    page = (
        admin.open("tokens").follow("Change chief").press("Save the token", person="anna", expires="2099-01-01T12:00")
    )
    assert (page.text.count("No person"), "youAnna" in page.text) == (1, True)
    assert tray.tokens.list()[-1].expires.year == 2099


def test_an_approval_that_nobody_can_give_needs_a_person(anna, queue):
    asking_approval(queue)
    assert "Nobody can approve" not in anna.open("").text
    asking_approval(queue, of="finanse")
    assert "Nobody can approve for finanse" in anna.open("").text


def test_no_secret_is_in_a_page_a_log_or_the_database(provider, tray, database_url, clock, caplog):
    tray.grants.set("AP", "admin")
    caplog.set_level("INFO")
    with serve(database_url, log=(log := io.StringIO()), **provider.options) as server:
        anna = provider.sign_in(server.url, "anna").person
        clock.advance(50 * MINUTE)
        texts = [page.html for page in anna.visit_everything()]
        anna.key = "lost"
        anna.open("people").press("Save the grant", member="half-typed").press(COMPANY)
    with serve(database_url, **provider.options | {"oidc_secret": f"{SECRET}-mistyped"}) as server:
        assert_refused(page := provider.sign_in(server.url, "anna"), 403, "invalid_client")
    stored = contents(database_url)
    assert (len(stored["form_drafts"]), len(provider.issued)) == (1, 6)
    everything = "".join([*texts, page.html, log.getvalue(), caplog.text, str(stored), anna.cookies.output()])
    assert [each for each in (SECRET, "half-typed", *provider.issued) if each in everything] == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"oidc_issuer": "https://login.example.com"}, "needs both"),
        ({"oidc_issuer": "http://login.example.com", "oidc_client_id": "x"}, "https://"),
    ],
)
def test_a_server_does_not_start_with_unsound_options(database_url, options, words):
    with pytest.raises(InvalidInput, match=words):
        create_app(database_url, **options)
