"""From a link to a decision in Chromium, with two servers behind a proxy's prefix."""

from contextlib import closing

import pytest

from tests.server.console.provider import COMPANY, Provider
from tests.server.console.proxy import proxy_for
from tests.support.progress import asking_approval
from tests.support.receivers import Hook
from tests.support.server import serve
from worktray.delivery.deliverer import Deliverer
from worktray.engine.dispatch import Engine
from worktray.storage import open_storage

pytestmark = pytest.mark.on("postgres")


@pytest.fixture
def provider():
    with Provider() as running:
        running.add("u-17", "AP", name="Anna Berg")
        yield running


@pytest.fixture
def console(tray, database_url, provider):
    tray.grants.set("AP", "approver", groups="finance")
    with (
        serve(database_url, **provider.options) as first,
        serve(database_url, **provider.options) as second,
        proxy_for(first.url, second.url) as url,
    ):
        yield url


def follow_link(context, link):
    page = context.new_page()
    page.goto(link)
    page.get_by_role("button", name=COMPANY).click()
    page.get_by_label("Account", exact=True).fill("u-17")
    page.keyboard.press("Enter")
    return page


def test_an_approver_follows_a_link_and_decides_and_is_out_within_an_hour_of_leaving(
    chromium, console, provider, tray, queue, clock, database_url, key
):
    provider.scopes.remove("offline_access")  # so that the browser itself must go to the provider again
    with Hook() as chat, closing(open_storage(database_url, timeout=20)) as storage:
        tray.subscribe("chat", chat.url.replace("http", "json"), of="finance")
        first = asking_approval(queue)
        Deliverer(Engine(storage), console).deliver_all()
    link, second = chat.accepted[0]["message"].split()[-1], asking_approval(queue)
    assert link == f"{console}approvals/{first.number}"
    with chromium.new_context() as context:
        page = follow_link(context, link)
        page.wait_for_url(link)
        page.get_by_role("button", name="Approve").click()
        page.get_by_text("Approved item 1.").wait_for()

        page.locator(f"[name=note-{second.number}]").fill("As ordered")
        clock.advance(3600)
        page.get_by_role("button", name=f"Approve Item {second.number}").click()
        page.get_by_text("Check it, and send it again.").wait_for()
        page.get_by_role("button", name=f"Approve Item {second.number}").click()
        page.get_by_text("Approved item 2.").wait_for()

        provider.accounts["u-17"]["groups"] = []
        clock.advance(3600)
        page.goto(link)
        page.get_by_text("You are Anna Berg, and no grant applies to you.").wait_for()
    decisions = {(entry.who, entry.note) for entry in tray.audit(action="approved")}
    assert decisions == {("Anna Berg", None), ("Anna Berg", "As ordered")}


def test_a_page_that_updates_itself_keeps_what_is_typed_when_the_hour_ends(
    chromium, console, provider, tray, queue, clock
):
    provider.scopes.remove("offline_access")
    tray.grants.set("AP", "admin")
    with chromium.new_context() as context:
        context.clock.install()
        page = follow_link(context, f"{console}subscriptions")
        page.get_by_label("Name", exact=True).fill("team")
        clock.advance(3600)
        with page.expect_request_finished(lambda request: "hx-request" in request.headers):
            page.clock.run_for(60_000)
        page.get_by_label("To", exact=True).fill("queue:invoices")
        page.get_by_role("button", name="Subscribe").click()
        page.get_by_text("Check it, and send it again.").wait_for()
        page.get_by_role("button", name="Subscribe").click()
        page.get_by_text("Subscribed team.").wait_for()


def test_without_scripts_a_link_leads_to_a_decision_and_a_later_form_through_the_provider(chromium, console, queue):
    first, second = asking_approval(queue), asking_approval(queue)
    with chromium.new_context(java_script_enabled=False) as context:
        page = follow_link(context, f"{console}approvals/{first.number}")
        page.get_by_role("button", name="Continue").press("Enter")
        page.get_by_role("button", name="Approve").press("Enter")
        page.get_by_text("Approved item 1.").wait_for()

        for button in (f"Approve Item {second.number}", COMPANY, "Continue", f"Approve Item {second.number}"):
            page.get_by_role("button", name=button).press("Enter")
        page.get_by_text("Approved item 2.").wait_for()
    assert second.refresh().approvals["amount"].by == "Anna Berg"
