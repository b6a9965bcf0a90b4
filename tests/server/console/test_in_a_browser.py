import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.server.console.proxy import proxy_for
from tests.support.server import serve

pytestmark = pytest.mark.on("sqlite", "postgres")


def counts(queue):
    return {status: count for status, count in queue.stats().counts.items() if count}


def test_the_morning_after_40_were_abandoned_and_200_failed(browser, queue, fail, abandon):
    for n in range(170):
        fail(TimeoutError(f"the ERP did not answer within 30 s (request {n * 7919:08x})"), f"SLOW-{n}")
    for n in range(29):
        fail(f"Purchase order PO-{7000 + n} is closed", f"CLOSED-{n}", business=True)
    fail("The amount must be positive", "MINUS", {"Account": "007", "Amount": -120}, business=True)
    abandon(*(f"LOST-{n:02}" for n in range(40)))

    page = browser()
    needs = page.get_by_role("region", name="Needs a person")
    expect(needs.get_by_role("listitem")).to_contain_text(["40 items abandoned in invoices", "200 items failed in"])
    expect(needs).to_contain_text("TimeoutError: the ERP did not answer within 30 s (request …)")
    page.get_by_role("link", name="See why").click()

    # The ERP is up again.
    page.get_by_role("link", name="Retry 170 items: TimeoutError").click()
    page.get_by_role("button", name="Retry 170 items").dblclick()
    expect(page.get_by_role("status")).to_have_text("Retried 170 items.")

    page.get_by_role("link", name="Settle 29 items: Purchase order … is closed").click()
    page.get_by_label("Note").fill("Sent back to purchasing")
    page.get_by_role("button", name="Settle 29 items").click()

    page.get_by_role("link", name="View 1 item: The amount").click()
    page.get_by_role("link", name="MINUS").click()
    page.get_by_role("link", name="Correct and retry").click()
    page.get_by_label("Amount").fill("120")
    page.get_by_role("button", name="Retry").click()
    expect(page.locator("#timeline")).to_contain_text("Attempt 2")

    # The ERP shows that two of the abandoned were paid.
    page.get_by_role("link", name="invoices").click()
    page.get_by_role("link", name="View 40 items").click()
    page.get_by_role("checkbox", name="LOST-03").check()
    page.get_by_role("checkbox", name="LOST-17").check()
    expect(page.locator("#picked")).to_contain_text("the 2 that you ticked")
    page.get_by_role("button", name="Settle").click()
    page.get_by_label("It was done after all").check()
    page.get_by_label("Note").fill("Found in the ERP")
    page.get_by_role("button", name="Settle 2 items").click()

    expect(page.get_by_role("status")).to_have_text("Settled 2 items.")
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_text("This may pay twice.")).to_be_visible()
    page.get_by_role("button", name="Retry 38 items").click()
    expect(page.get_by_label("I have checked")).to_be_focused()
    assert queue.count(status="abandoned") == 38
    page.get_by_label("I have checked").check()
    page.get_by_role("button", name="Retry 38 items").click()

    page.get_by_role("link", name="worktray").click()
    expect(page.get_by_text("Nothing needs a person.")).to_be_visible()
    assert counts(queue) == {"new": 170 + 1 + 38, "failed_business": 29, "success": 2}
    assert [item.name for item in queue.find(status="success")] == ["LOST-03", "LOST-17"]
    assert queue.find(name="MINUS")[0].payload == {"Account": "007", "Amount": 120}


@pytest.mark.on("sqlite")
def test_a_page_updates_by_itself_but_not_while_hidden_and_ends_with_its_token(browser, server, tray, queue, fail):
    page = browser()
    page.clock.install()
    with page.expect_response(lambda response: "hx-request" in response.request.headers):
        page.reload()
    page.get_by_role("link", name="invoices").focus()

    def wait_for(words):
        while not page.get_by_text(words).count():
            page.clock.fast_forward(3_600_000)

    fail("It broke")
    wait_for("1 item failed")
    expect(page.get_by_role("link", name="invoices", exact=True)).to_be_focused()

    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    page.wait_for_load_state("networkidle")
    asked = []
    page.on("request", asked.append)
    for _ in range(3):
        page.clock.fast_forward(3_600_000)
    assert not asked

    tray.tokens.revoke(tray.tokens.list()[0].name)
    page.evaluate("delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


@pytest.mark.on("sqlite")
def test_an_import_works_behind_a_proxy_with_a_prefix_and_two_servers(browser, server, database_url, queue):
    def choose(text):
        file = {"name": "march.csv", "mimeType": "text/csv", "buffer": text.encode()}
        page.locator("[type=file]").set_input_files(file)

    with serve(database_url) as second, proxy_for(server.url, second.url) as url:
        page = browser(url, timezone_id="Asia/Tokyo")
        page.get_by_role("link", name="invoices").click()
        page.get_by_role("link", name="Import a file").click()
        choose("Reference,Priority\nA,high\nB,soonish\n")
        expect(page.get_by_role("row", name="soonish").get_by_role("rowheader")).to_have_text("3")
        choose("Reference,Deadline\nA,2031-03-04 09:00\nB,\n")
        expect(page.get_by_role("row", name="4 Mar 2031 09:00")).to_be_visible()
        assert queue.count() == 0
        page.get_by_role("button", name="Import 2 items").click()
        expect(page.get_by_role("status")).to_have_text("Imported 2 items.")
        assert page.url == url + "queues/invoices/items"
        expect(page.get_by_role("row", name="4 Mar 2031 09:00")).to_be_visible()
        page.get_by_role("button", name="Sign out").click()
        page.goto(url)
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert [(item.deadline, item.name) for item in queue.find(name="A", batch="march.csv")] == [
        (datetime(2031, 3, 4, 0, tzinfo=UTC), "A")
    ]


def test_a_form_works_after_an_update_and_without_scripts_it_asks_for_the_token(browser, server, queue):
    page = browser()
    page.clock.install()
    queue.pause()
    page.goto("queues/invoices")
    queue.resume()
    while not page.get_by_role("button", name="Pause").count():
        page.clock.fast_forward(3_600_000)
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("status")).to_contain_text("Paused.")
    expect(page.get_by_label("Your token")).to_be_hidden()

    plain = browser(java_script_enabled=False)
    plain.goto("queues/invoices")
    plain.get_by_label("Your token").fill(server.token)
    plain.get_by_role("button", name="Resume").click()
    expect(plain.get_by_role("status")).to_have_text("Resumed. No item is waiting.")
    assert not queue.refresh().paused


@pytest.mark.on("sqlite")
def test_a_long_name_does_not_wrap_the_top_bar(browser, server):
    server.token = server.new_token("admin", None, "the-accounts-payable-team-in-hamburg")
    page = browser(viewport={"width": 1200, "height": 700})
    brand, button = page.locator(".brand").bounding_box(), page.get_by_role("button", name="Sign out").bounding_box()
    assert button["y"] < brand["y"] + brand["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == 1200


@pytest.mark.on("sqlite")
def test_the_keyboard_is_enough_and_a_narrow_screen_is_wide_enough(browser, queue, fail):
    item = fail("x" * 900, "N" * 300, {"k" * 200: "v" * 900})
    page = browser(viewport={"width": 360, "height": 700}, color_scheme="dark")

    def press(words):
        for _ in range(60):
            page.keyboard.press("Tab")
            focused = page.locator(":focus")
            if focused.count() and re.match(words, focused.get_attribute("aria-label") or focused.inner_text()):
                with page.expect_navigation():
                    return page.keyboard.press("Enter")
        raise AssertionError(f"Tab never reached {words}")

    for address in ("queues/invoices", "queues/invoices/items", f"items/{item.id}", f"items/{item.id}/retry", "./"):
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
    for words in ("See why", "Retry 1 item", "Retry 1 item"):
        press(words)
    assert counts(queue) == {"new": 1}
