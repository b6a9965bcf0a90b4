import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from worktray.delivery import digest
from worktray.engine.core.context import Context
from worktray.engine.notifications import deliveries
from worktray.model.access import Caller
from worktray.server.console import PAGES
from worktray.storage.base import Mode

pytestmark = pytest.mark.on("sqlite")
MARKUP = "<b>x</b> [pay](http://example.org) @everyone *now*"


def text_of(mail):
    return mail.get_body(["plain"]).get_content().replace("\r\n", "\n").strip()


@pytest.mark.on("sqlite", "postgres")
def test_five_hundred_failures_are_one_mail_by_cause(mailbox, fail, deliver):
    fail(*(f"INV-{number}" for number in range(498)), error="Timeout while paying {}")
    fail("X-1", "X-2")
    deliver()
    (mail,) = mailbox.mails
    assert mail["Subject"] == "worktray: 500 items failed in invoices"
    assert text_of(mail).splitlines() == [
        "500 items failed in invoices.",
        "- 498 items: Timeout while paying … (INV-0, INV-1, INV-2, and 495 more)",
        "- 2 items: no such vendor (X-1, X-2)",
        "There will be no automatic retry. To have the work done, fix the cause and retry.",
        "https://tray.example.org/queues/invoices",
    ]


def test_a_mail_that_is_refused_comes_when_the_server_is_back(tray, mailbox, fail, deliver, clock, caplog):
    mailbox.refuses = True
    fail("A")
    deliver()
    assert ("did not take the message" in tray.subscriptions()[0].error, "marker" in caplog.text) == (True, False)
    mailbox.refuses = False
    fail("B")
    clock.advance(5)
    deliver()
    assert [mail["Subject"] for mail in mailbox.mails] == ["worktray: 2 items failed in invoices"]


def test_a_steady_trickle_of_failures_makes_ever_fewer_messages(tray, mailbox, fail, clock):
    storage, messages = tray._link.backend.engine.storage, 0

    def send_if_due(db):
        ctx = Context(db, Caller("test"))
        if load := deliveries.lease(ctx, "mail", hurry=False):
            deliveries.report(ctx, "mail", [each.id for each in load.deliveries], [], None)
        return bool(load)

    for number in range(180):
        fail(str(number))
        assert messages or not storage.run(Mode.WRITE, send_if_due)
        clock.advance(20)
        messages += storage.run(Mode.WRITE, send_if_due)
    assert 5 <= messages <= 12


def test_users_text_stays_text_in_a_mail(tray, mailbox, deliver):
    queue = tray.create_queue("{x}\r\nBcc: a@example.org")
    queue.add(name=MARKUP)
    queue.take().fail(MARKUP)
    deliver()
    (mail,) = mailbox.mails
    assert (mail["Subject"], mail["Bcc"]) == ("worktray: 1 item failed in {x} Bcc: a@example.org", None)
    assert (mail.get_content_type(), "<b>x</b> [pay]" in text_of(mail)) == ("text/plain", True)


@pytest.fixture
def chat():
    class Request(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Request) as server:
        server.posts, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_users_text_stays_text_in_a_chat(tray, key, chat, fail, deliver):
    tray.subscribe("chat", f"mmost://127.0.0.1:{chat.server_port}/token")
    fail("A", error=MARKUP)
    deliver()
    ((_, post),) = chat.posts
    assert [markup for markup in ("<b>", "[pay](", "@everyone", "*now*") if markup in post["text"]] == []


def test_a_digest_too_long_for_its_chat_is_split_into_a_few_messages(tray, key, chat, deliver):
    tray.subscribe("chat", f"mmost://127.0.0.1:{chat.server_port}/token")
    for number in range(20):
        queue = tray.create_queue(f"queue-{number}")
        for name in "abcde":
            queue.alert("file_refused", f"{name}.csv", "It is wrong. " * 20)
    deliver()
    texts = [post["text"] for _, post in chat.posts]
    assert (len(texts), max(map(len, texts)) <= 4000) == (5, True)
    assert texts[-1].endswith("The console has the rest.")


def test_an_alarm_that_could_not_be_sent_does_not_hide_its_next_change(tray, queue, key, chat, fail, deliver, clock):
    tray.subscribe("chat", f"json://127.0.0.1:{chat.server_port}/", on="breaker_open")
    queue.configure(breaker_failures=1)
    fail("A")
    chat.status = 500
    for seconds in (3600, 100):
        deliver()
        clock.advance(seconds)
    queue.resume()
    chat.status = 200
    deliver()
    assert "has closed" in chat.posts[-1][1]["title"]


def test_a_chats_redirect_is_not_followed(tray, key, chat, fail, deliver):
    chat.status = 307
    tray.subscribe("chat", f"json://127.0.0.1:{chat.server_port}/hook?redirect=yes")
    fail("A")
    deliver()
    assert ([path for path, _ in chat.posts], tray.subscriptions()[0].waiting) == (["/hook"], 1)


def digest_of_every_event(console_url=None):
    item = {"name": "A", "number": 1, "error": "down", "of": "finance"}
    details = {
        "success": item,
        "batch_done": {"batch": "march.xlsx", "counts": {"success": 291, "failed_business": 9}},
        "asking": item,
        "at_risk": {"over": False, "deadlines": 1200},
        "failed": item,
        "file_refused": {"file": "a.csv", "error": "Row 3 has no amount."},
        "alert": {"kind": "inbox_stuck", "subject": "host", "error": "The disk is full."},
        "unattended": {"over": True},
        "breaker_open": {"over": False, "failures": 5},
        "abandoned": item,
    }
    events = [{"type": kind, "data": {"queue": "pay", **data}} for kind, data in details.items()]
    return digest.write(events, console_url)


def test_each_link_in_a_digest_leads_to_a_page_of_the_console():
    _, text = digest_of_every_event("https://tray.example.org/")
    paths = set(re.findall(r"https://tray.example.org/([^\s?]*)", text))
    assert "approvals" in paths
    assert paths <= {page.path.replace("{queue}", "pay") for page in PAGES}


def test_a_digest_has_words_for_every_event_and_the_most_urgent_first():
    subject, text = digest_of_every_event()
    assert subject == "worktray: 1 item abandoned in pay (and 9 other notices)"
    assert [paragraph.splitlines()[0] for paragraph in text.split("\n\n")] == [
        "1 item abandoned in pay.",
        "The breaker has stopped pay.",
        "pay no longer waits for a robot.",
        "1 alert in pay.",
        "1 file refused for pay.",
        "1 item failed in pay.",
        "Deadlines are at risk in pay.",
        "1 item in pay waits for a decision.",
        "A batch is done in pay.",
        "1 item succeeded in pay.",
    ]
    assert "- march.xlsx: 291 succeeded, 9 failed for a business reason" in text
