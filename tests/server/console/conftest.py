from functools import partial

import pytest

from tests.server.certificates import make_certificates
from tests.server.console.person import Person
from tests.support.needs import CHROMIUM_FLAGS, find_chromium
from tests.support.server import serve


@pytest.fixture
def server(tray, database_url, kind, request, tmp_path):
    """A browser reaches SQLite over plain HTTP and PostgreSQL over TLS, so that its tests cover both in two runs."""
    has_tls = kind == "postgres" and "browser" in request.fixturenames
    _, cert, key = make_certificates(tmp_path) if has_tls else (None, None, None)
    with serve(database_url, cert=cert, key=key) as served:
        yield served


@pytest.fixture
def signed_in(server):
    def sign_in(role, queues=None, name=None):
        person = Person(server.url)
        person.sign_in(server.new_token(role, queues, name))
        return person

    return sign_in


@pytest.fixture
def admin(signed_in):
    return signed_in("admin", name="chief")


@pytest.fixture
def fail(queue):
    """Adds an item, and has it fail."""

    def add_and_fail(error, name=None, payload=None, business=False):
        added = queue.add(payload, name=name)
        queue.take(id=added.id).fail(error, business=business)
        return added.refresh()

    return add_and_fail


@pytest.fixture
def park(queue):
    """Adds items, and has a robot park them."""

    def add_and_park(*names):
        for name in names:
            queue.take(id=queue.add(name=name).id).postpone()

    return add_and_park


@pytest.fixture
def abandon(queue, clock):
    """Adds items whose robot never reports back."""

    def add_and_abandon(*names):
        queue.add_many([{"name": name, "type": "doomed"} for name in names])
        queue.take_many(len(names), type="doomed", lease=None)
        queue.configure(time_limit=60)
        clock.advance(61)

    return add_and_abandon


@pytest.fixture(scope="module")
def chromium():
    program = find_chromium()
    pytest.importorskip("playwright")  # the environment with the lowest versions has none
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)


def _set_animation_speed(session, speed):
    session.send("Animation.enable")
    session.send("Animation.setPlaybackRate", {"playbackRate": speed})


@pytest.fixture
def browser(chromium, server):
    """`browser()` gives a page that is signed in as an admin. A script's error or a blocked resource fails the test."""
    contexts, complaints = [], []

    def open_page(url=None, **options):
        # The certificate is the test's own, which Chromium does not know.
        contexts.append(
            context := chromium.new_context(base_url=url or server.url, ignore_https_errors=True, **options)
        )
        page = context.new_page()
        page.set_animation_speed = partial(_set_animation_speed, context.new_cdp_session(page))
        page.set_animation_speed(100)  # or each test would wait for each new button to take presses
        page.on("pageerror", complaints.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and complaints.append(said.text))
        page.goto("./")
        page.get_by_label("Token").fill(server.token)
        page.keyboard.press("Enter")
        page.get_by_role("heading", name="Queues", exact=True).wait_for()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not complaints
