"""Pictures of real browsers, and of a real desktop."""

import asyncio
import os
import shutil
import struct
import subprocess
import zlib
from contextlib import asynccontextmanager, contextmanager, nullcontext

import pytest

import worktray
from tests.support.items import raising
from tests.support.needs import CHROMIUM_FLAGS, find_chromium, missing

pytestmark = [pytest.mark.on("sqlite"), pytest.mark.plain_only]

COLOURS = {"red": (255, 0, 0), "blue": (0, 0, 255), "lime": (0, 255, 0)}


def page_in(colour):
    return f"data:text/html,<body style='background:{colour}'><p>Posting period 12 is locked"


def first_pixel(item):
    """No filter of PNG changes a picture's first pixel."""
    png = item.read_evidence("screenshot.png")
    return tuple(zlib.decompressobj().decompress(png[png.index(b"IDAT") + 4 :], 4)[1:])


def launch(playwright):
    return playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)


def test_a_playwright_robot_keeps_the_page_of_a_failure_but_not_of_a_refusal(queue):
    api = pytest.importorskip("playwright.sync_api")
    done, refused, failed = (queue.add(colour) for colour in COLOURS)

    @contextmanager
    def browser():
        with api.sync_playwright() as playwright, launch(playwright) as app:
            yield app.new_page()

    def book(item, page):
        page.goto(page_in(item.payload))
        if item == refused:
            raise worktray.BusinessError("no")
        if item == failed:
            page.get_by_text("Booked").click(timeout=50)

    queue.process(book, session=browser, screenshots="browser")
    assert (done.evidence(), refused.evidence(), first_pixel(failed)) == ([], [], COLOURS["lime"])
    assert {cause.picture for cause in queue.failures().causes} == {None, (3, "screenshot.png")}


def test_each_async_slot_pictures_its_own_page(queue):
    api = pytest.importorskip("playwright.async_api")
    items, together = [queue.add(colour) for colour in ("red", "blue")], asyncio.Barrier(2)

    @asynccontextmanager
    async def browser():
        async with api.async_playwright() as playwright, await launch(playwright) as app:
            yield await app.new_context()

    async def book(item, context):
        page = await context.new_page()
        await page.goto(page_in(item.payload))
        await together.wait()
        await page.get_by_text("Booked").click(timeout=50)

    assert queue.process(book, session=browser, screenshots="browser", concurrency=2).failed_application == 2
    assert list(map(first_pixel, items)) == [COLOURS["red"], COLOURS["blue"]]


def test_a_selenium_robot_that_fails_its_item_itself_keeps_the_page(queue):
    webdriver = pytest.importorskip("selenium.webdriver")
    program = shutil.which("chromedriver") or missing("chromedriver", "On Debian: apt-get install chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = find_chromium()
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", *CHROMIUM_FLAGS):
        options.add_argument(flag)
    item = queue.add()

    def book(item, driver):
        driver.get(page_in("red"))
        item.fail("locked")

    queue.process(
        book, session=lambda: webdriver.Chrome(options, webdriver.ChromeService(program)), screenshots="browser"
    )
    assert first_pixel(item) == COLOURS["red"]


def test_a_desktop_robot_keeps_the_screen(queue, monkeypatch):
    pytest.importorskip("mss")
    if os.name == "nt":
        pytest.skip("Xvfb is for Linux.")
    program = shutil.which("Xvfb") or missing("Xvfb", "On Debian: apt-get install xvfb")
    item = queue.add()
    with subprocess.Popen([program, "-displayfd", "1", "-wr", "-screen", "0", "320x200x24"], stdout=-1) as desktop:
        try:
            monkeypatch.setenv("DISPLAY", f":{int(desktop.stdout.readline())}")
            queue.process(raising(TimeoutError()), screenshots="desktop")
        finally:
            desktop.terminate()
    assert struct.unpack(">II", item.read_evidence("screenshot.png")[16:24]) == (320, 200)
    assert first_pixel(item) == (255, 255, 255)


def test_a_picture_that_cannot_be_taken_leaves_the_outcome_and_says_why(queue):
    item = queue.add()
    queue.process(raising(TimeoutError("the bank")), session=lambda: nullcontext("no page"), screenshots="browser")
    assert (item.refresh().status, item.error.splitlines()[0]) == ("failed_application", "TimeoutError: the bank")
    assert "No screenshot could be kept. InvalidInput: The session gave a str" in item.read_log()[0].text


@pytest.mark.parametrize("kind_of_picture", ["browser", "screen", True])
def test_screenshots_that_could_never_work_are_refused_at_the_start(queue, kind_of_picture):
    item = queue.add()
    with pytest.raises(worktray.InvalidInput, match="screenshots"):
        queue.process(print, screenshots=kind_of_picture)
    assert item.refresh().status == "new"
