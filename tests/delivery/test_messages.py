import re

import pytest

from tests.support.receivers import HANG, Hook
from worktray.delivery import digest, web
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
    assert ("refused the mail (451)" in tray.subscriptions()[0].error, "marker" in caplog.text) == (True, False)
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
            deliveries.report(ctx, "mail", [deliveries.Try([each.id for each in load.deliveries], None)])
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


def got(mailbox, recipient):
    """The names of the items in each mail to this recipient."""
    mails = zip(mailbox.mails, mailbox.recipients, strict=True)
    return [re.findall(r"INV-\d", text_of(mail)) for mail, to in mails if recipient in to]


@pytest.mark.on("sqlite", "postgres")
@pytest.mark.parametrize("beside", [",", "&cc="])
def test_a_recipient_who_is_refused_for_a_while_causes_no_repeat_and_misses_nothing(
    tray, mailbox, fail, deliver, clock, beside
):
    tray.edit_subscription("mail", to=f"{mailbox.url}{beside}b@example.org")
    mailbox.refused_recipients["b@example.org"] = "452 Mailbox full"
    for name in ("INV-1", "INV-2"):
        fail(name)
        for _ in range(2):
            deliver()
            clock.advance(100)
    assert state(tray) == (2, 0, "The mail server refused recipient 2 of 2 (452).")
    mailbox.refused_recipients.clear()
    deliver()
    assert got(mailbox, "marker-team@example.org") == [["INV-1"], ["INV-2"]]
    assert (got(mailbox, "b@example.org"), state(tray)) == ([["INV-1", "INV-2"]], (0, 0, None))


def test_a_mistyped_recipient_needs_a_person_at_once_and_alone_gets_what_is_sent_again(tray, mailbox, fail, deliver):
    tray.edit_subscription("mail", to=f"{mailbox.url},typo@example.org")
    mailbox.refused_recipients["typo@example.org"] = "550 No such user"
    fail("INV-1")
    deliver()
    assert state(tray) == (0, 1, "The mail server refused recipient 2 of 2 (550).")
    tray.edit_subscription("mail", to=f"{mailbox.url},b@example.org")
    tray.resend("mail")
    deliver()
    assert mailbox.recipients == [["marker-team@example.org"], ["b@example.org"]]


def state(tray):
    (found,) = tray.subscriptions()
    return found.waiting, found.undelivered, found.error


@pytest.fixture
def chat(tray, key):
    """Subscribed as `chat`."""
    with Hook() as running:
        running.usual, running.url = 200, f"mmost://127.0.0.1:{running.server_port}/token"
        tray.subscribe("chat", running.url)
        yield running


def test_users_text_stays_text_in_a_chat(chat, fail, deliver):
    fail("A", error=f"{MARKUP} x@everyone 1@here ann@example.org")
    deliver()
    (post,) = chat.accepted
    assert [markup for markup in ("<b>", "[pay](", "@everyone", "@here", "*now*") if markup in post["text"]] == []
    assert "ann@example.org" in post["text"]


def test_a_long_digest_is_a_few_messages_and_only_one_that_is_refused_comes_again(tray, chat, deliver, clock):
    for number in range(20):
        queue = tray.create_queue(f"queue-{number}")
        for name in "abcde":
            queue.alert("file_refused", f"{name}.csv", "It is wrong. " * 20)
    chat.answers.extend([200, 400])
    deliver()
    texts = [post["text"] for post in chat.accepted]
    assert (len(texts), max(map(len, texts)) <= 4000, state(tray)[2]) == (3, True, "It answered 400.")
    assert texts[-1].endswith("The console has the rest.")
    clock.advance(60)
    deliver()
    named = [name for post in chat.accepted for name in re.findall(r"/queues/(queue-\d+)", post["text"])]
    assert (len(chat.accepted), len(named), state(tray)) == (4, len(set(named)), (0, 0, None))


def test_a_channel_that_refuses_causes_no_repeat_in_another(tray, chat, fail, deliver, clock):
    tray.edit_subscription("chat", to=f"{chat.url}?channels=one,two")
    chat.answers.extend([200, 500, 500])
    fail("A")
    for _ in range(3):
        deliver()
        clock.advance(60)
    assert (sorted(post["channel"] for post in chat.accepted), state(tray)) == (["one", "two"], (0, 0, None))


def test_a_chat_that_asks_for_a_pause_gets_it(tray, chat, fail, deliver, clock):
    chat.answers.append((429, {"Retry-After": "600"}))
    fail("A")
    for seconds, requests in ((0, 1), (500, 1), (101, 2)):
        clock.advance(seconds)
        deliver()
        assert len(chat.requests) == requests


def test_a_chat_that_hangs_is_left_after_one_wait(tray, chat, fail, deliver, monkeypatch):
    monkeypatch.setattr(web, "TIMEOUT_SECONDS", 0.2)
    tray.edit_subscription("chat", to=f"{chat.url}?channels=one,two")
    chat.usual = HANG
    fail("A")
    deliver()
    assert (len(chat.requests), state(tray)) == (1, (1, 0, "It did not answer within 0.2 seconds."))


def test_a_chat_that_is_gone_needs_a_person_at_once(tray, chat, fail, deliver):
    chat.usual = 410
    fail("A")
    deliver()
    assert state(tray) == (0, 1, "It answered 410.")


def test_an_alarm_that_could_not_be_sent_does_not_hide_its_next_change(tray, queue, key, chat, fail, deliver, clock):
    tray.subscribe("chat", f"json://127.0.0.1:{chat.server_port}/", on="breaker_open")
    queue.configure(breaker_failures=1)
    fail("A")
    chat.usual = 500
    for seconds in (3600, 100):
        deliver()
        clock.advance(seconds)
    queue.resume()
    chat.usual = 200
    deliver()
    assert "has closed" in chat.accepted[-1]["title"]


def test_a_chats_redirect_is_not_followed(tray, key, chat, fail, deliver):
    chat.usual = (307, {"Location": "/elsewhere"})
    tray.subscribe("chat", f"json://127.0.0.1:{chat.server_port}/hook?redirect=yes")
    fail("A")
    deliver()
    assert ([path for path, _ in chat.requests], tray.subscriptions()[0].waiting) == (["/hook"], 1)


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
    ((subject, text, _),) = digest.write(events, console_url, 4000)
    return subject, text


def test_each_link_in_a_digest_leads_to_a_page_of_the_console():
    _, text = digest_of_every_event("https://tray.example.org/")
    paths = set(re.findall(r"https://tray.example.org/([^\s?]*)", text))
    assert "approvals/1" in paths
    assert paths <= {page.path.replace("{queue}", "pay").replace("{id}", "1") for page in PAGES}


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
