"""What only a browser shows: two people at once, slips of the hand, ticks, and files that change on the disk."""

import csv
import os
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.support.server import serve

pytestmark = pytest.mark.on("sqlite", "postgres")

PHONE = {"width": 360, "height": 640}


def press(page, words):
    page.get_by_role("button", name=words, exact=True).click()


@pytest.mark.on("sqlite")
def test_one_operators_open_forms_do_not_override_another(browser, queue, fail):
    items = [fail("No answer", f"INV-{n}", {"Amount": 100, "Vendor": "Acme"}) for n in range(3)]
    anna, ben = browser(), browser()
    anna.goto(f"items/{items[0].number}/edit")
    anna.get_by_label("Vendor").fill("Globex")
    press(anna, "Edit it as JSON")
    expect(anna.get_by_label("Payload")).to_have_value('{\n  "Amount": 100,\n  "Vendor": "Globex"\n}')
    ben.goto(f"items/{items[0].number}/edit")
    ben.get_by_label("Amount").fill("250")
    ben.keyboard.press("Enter")
    expect(ben.get_by_role("status")).to_have_text("Saved.")
    press(anna, "Save")
    expect(anna.get_by_role("alert")).to_contain_text("has changed since this page was opened")
    expect(anna.get_by_text("Somebody has changed this meanwhile")).to_contain_text('"Amount": 250')
    assert items[0].refresh().payload == {"Amount": 250, "Vendor": "Acme"}

    anna.goto("queues/invoices/bulk/retry")
    ben.goto("queues/invoices/bulk/settle")
    ben.get_by_label("Note").fill("Do not run")
    press(ben, "Settle 3 items")
    expect(ben.get_by_role("status")).to_have_text("Settled 3 items.")
    press(anna, "Retry 3 items")
    expect(anna.get_by_role("status")).to_contain_text("Retried 0 items. Left alone: 3")
    assert queue.count(status="new") == 0


def test_on_a_phone_a_wrong_field_comes_into_view_and_the_form_outlives_its_session(browser, server, queue, clock):
    page = browser(viewport=PHONE)
    page.goto("queues/invoices/settings")
    page.get_by_label("Keep finished items for", exact=True).fill("30")
    (capacity := page.get_by_label("Most items in progress")).fill("0")
    clock.advance(13 * 3600)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    page.get_by_label("Token").fill(server.token)
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("nothing has been done yet")
    press(page, "Save")
    expect(capacity).to_have_attribute("aria-invalid", "true")
    expect(capacity).to_be_in_viewport()
    expect(page.get_by_text("It must be 1 or more.", exact=True)).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    capacity.fill("2")
    press(page, "Save")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert (queue.refresh().settings.keep_for, queue.settings.max_in_progress) == (30 * 86_400, 2)


@pytest.mark.on("sqlite")
def test_ticks_outlast_paging_sorting_and_cancel_and_an_export_has_only_them(browser, queue):
    queue.add_many({"name": f"N{n:02}"} for n in range(60))
    page = browser()
    page.goto("queues/invoices/items")
    page.get_by_role("checkbox", name="N59").check()
    page.get_by_role("link", name="Next").first.click()
    page.get_by_role("checkbox", name="N00").check()
    press(page, "Delete…")
    expect(page.get_by_role("heading", name="Delete 2 items?")).to_be_visible()
    page.get_by_role("link", name="Cancel").click()
    expect(page.get_by_role("checkbox", name="N00")).to_be_checked()
    page.get_by_role("link", name="Item", exact=True).click()
    expect(page.get_by_role("rowheader").first).to_have_text("N00")
    expect(page.locator("#picked")).to_contain_text("the 2 that you ticked")

    for menu, inside in (("Export", "CSV"), ("Filters and columns", "Apply")):
        page.locator("summary", has_text=menu).click()
        expect(page.get_by_role("button", name=inside)).to_be_visible()
        page.keyboard.press("Escape")
        expect(page.get_by_role("button", name=inside)).to_be_hidden()
    page.locator("summary", has_text="Export").click()
    with page.expect_download() as download:
        press(page, "CSV")
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert [cell for row in csv.reader(file) for cell in row if cell[1:].isdigit() and cell[0] == "N"] == [
            "N00",
            "N59",
        ]


@pytest.mark.on("sqlite")
def test_an_import_always_says_what_happened(browser, queue, tmp_path):
    page, path = browser(), tmp_path / "march.csv"
    page.goto("queues/invoices/import")
    press(page, "Preview")
    expect(page.get_by_role("alert")).to_contain_text("Choose a file")

    path.write_text("Reference,Amount\nA,1\n")
    page.locator("[type=file]").set_input_files(path)
    expect(page.get_by_role("button", name="Import 1 item")).to_be_visible()
    path.write_text("Reference,Amount\nA,1\nB,2\n")
    os.utime(path, (0, 0))  # a browser compares the time, which may not have moved on
    press(page, "Import 1 item")
    expect(page.get_by_role("alert")).to_contain_text("has been saved again")

    page.locator("[type=file]").set_input_files(path)
    expect(page.get_by_role("button", name="Import 2 items")).to_be_visible()
    page.get_by_text("Options, for a file").click()
    page.get_by_label("Batch").fill("March")
    press(page, "Import 2 items")
    expect(page.get_by_role("alert")).to_contain_text("Nothing has been imported yet")
    assert queue.count() == 0

    queue.delete()
    press(page, "Import 2 items")
    expect(page.get_by_role("alert")).to_contain_text("There is no queue 'invoices'")


@pytest.mark.on("sqlite")
def test_an_import_keeps_its_file_and_options_when_its_session_ends(browser, server, queue, clock, tmp_path):
    page, path = browser(), tmp_path / "march.csv"
    path.write_text("Reference,Amount\nA,1\n")
    page.goto("queues/invoices/import")
    page.get_by_text("Options, for a file").click()
    page.get_by_label("Batch").fill("March")
    page.get_by_label("Batch").blur()
    page.locator("[type=file]").set_input_files(path)
    expect(page.get_by_role("button", name="Import 1 item")).to_be_visible()
    clock.advance(13 * 3600)
    press(page, "Import 1 item")
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in again").click()
    opened.value.get_by_label("Token").fill(server.token)
    press(opened.value, "Sign in")
    expect(opened.value.get_by_role("heading", name="Queues", exact=True)).to_be_visible()
    press(page, "Preview")
    expect(page.get_by_role("alert")).to_contain_text("nothing has been done yet")
    press(page, "Preview")
    press(page, "Import 1 item")
    expect(page.get_by_text("Imported 1 item.")).to_be_visible()
    assert [item.batch for item in queue.scan()] == ["March"]


@pytest.mark.on("sqlite")
def test_a_double_click_shows_a_new_token_and_a_reload_does_not(browser, tray):
    page = browser()
    page.goto("tokens")
    page.get_by_label("Name").fill("clerk")
    page.get_by_role("button", name="Create the token").dblclick()
    expect(page.locator("#made")).to_contain_text("wt_")
    page.reload()
    expect(page.get_by_role("rowheader", name="clerk")).to_be_visible()
    assert "wt_" not in page.content()


def test_two_consoles_on_one_host_keep_their_own_sessions(browser, server, queue, tmp_path):
    page = browser()
    with serve(str(tmp_path / "other.db")) as other:
        page.goto(other.url)
        page.get_by_label("Token").fill(other.token)
        press(page, "Sign in")
        expect(page.get_by_text("No queues yet")).to_be_visible()
        page.goto("queues/invoices")
        press(page, "Pause")
        expect(page.get_by_role("status")).to_contain_text("Paused.")
        press(page, "Sign out")
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
        page.goto(other.url)
        expect(page.get_by_text("No queues yet")).to_be_visible()


@pytest.mark.on("sqlite")
def test_a_button_that_has_just_come_under_the_finger_takes_no_tap(browser, queue):
    page = browser(viewport=PHONE, has_touch=True)
    page.clock.install()
    page.goto("queues/invoices")
    page.get_by_role("button", name="Pause").tap(trial=True)

    def tap_too_soon(words):
        box = page.get_by_role("button", name=words).bounding_box()
        page.evaluate("addEventListener('submit', () => (window.wasSent = true))")
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        assert page.evaluate("window.wasSent") is None
        expect(page.get_by_role("button", name=words)).to_be_visible()

    page.set_animation_speed(0)  # time stands still, so every tap is too soon
    page.get_by_role("button", name="Pause").tap()
    tap_too_soon("Resume")  # on the next page
    assert queue.refresh().paused

    page.set_animation_speed(100)
    page.get_by_role("button", name="Resume").tap(trial=True)
    page.set_animation_speed(0)
    queue.resume()
    while not page.get_by_role("button", name="Pause").count():
        page.clock.fast_forward(3_600_000)
    tap_too_soon("Pause")  # after an update
    page.set_animation_speed(100)
    page.get_by_role("button", name="Pause").tap()
    expect(page.get_by_role("status")).to_contain_text("Paused.")


@pytest.mark.on("sqlite")
def test_the_preview_is_of_the_file_chosen_last_and_comes_into_view(browser, queue):
    page, held = browser(viewport=PHONE), []
    page.goto("queues/invoices/import")
    page.route("**/import", lambda route: route.continue_() if held else held.append(route))
    for name in ("EARLIER", "LATER"):
        file = {"name": "rows.csv", "mimeType": "text/csv", "buffer": f"Reference\n{name}\n".encode()}
        page.locator("[type=file]").set_input_files(file)
        while not held:
            page.evaluate("0")
    held[0].continue_()
    expect(page.get_by_role("rowheader", name="LATER")).to_be_visible()
    expect(page.get_by_role("button", name="Import 1 item")).to_be_in_viewport()


@pytest.mark.on("sqlite")
def test_a_refused_pause_stays_on_the_page_through_its_updates(browser, queue):
    page = browser()
    with page.expect_response(lambda response: "hx-request" in response.request.headers):
        page.goto("queues/invoices")
    page.route(
        "**/queues/invoices", lambda route: (route.request.method == "POST" and queue.pause(), route.continue_())
    )
    press(page, "Pause")
    expect(page.get_by_role("alert")).to_contain_text("nothing was done")
    expect(page.locator("#live:not([data-refresh='0'])")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("nothing was done")


def test_results_download_where_the_file_is_chosen_with_times_in_the_viewers_zone(browser, queue, tmp_path):
    (source := tmp_path / "march.csv").write_text("Reference,Amount\nINV-1,120\n")
    queue.import_file(source)
    finished = queue.take().succeed().finished_at.astimezone(ZoneInfo("Asia/Tokyo"))
    page = browser(timezone_id="Asia/Tokyo")
    for address in ("import", "results"):
        page.goto(f"queues/invoices/{address}")
        page.locator("[type=file]").set_input_files(source)
        with page.expect_download() as download:
            press(page, "Download its results")
        assert f"INV-1,120,Succeeded,,{finished:%Y-%m-%d %H:%M}" in download.value.path().read_text(encoding="utf-8")
