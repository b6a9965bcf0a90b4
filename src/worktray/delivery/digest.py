"""Events as one message for a person: what happened, how many, and what to do."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import quote

from worktray.engine.reports import causes
from worktray.model.enums import Status
from worktray.model.notifications import TEST_EVENT, EventType
from worktray.support.plurals import counted

Data = dict[str, Any]

_MOST_PARTS, _MOST_LINES, _EXAMPLES, _LONGEST_TEXT = 20, 5, 3, 200
_MACHINE_SILENT = "machine_silent"
_MOST_PIECES = 4  # Apprise pauses between two messages
_CUT, _MARKUP_ROOM = "… The console has the rest.", 16
# An @ after a letter is left alone, so that mail addresses can be copied. But Discord finds @everyone and @here there.
_MENTION = re.compile(r"(?<![^\W_])@|@(?=everyone|here|channel|all\b)", re.IGNORECASE)


class Part(NamedTuple):
    """The events of one type in one queue."""

    headline: str
    """`{queue}` stands for the queue's name. It holds no other user text, because it may become the subject."""
    lines: list[str]
    advice: str
    page: str = "queues/{queue}"


class Piece(NamedTuple):
    """One message."""

    subject: str
    text: str
    events: list[Data]


class _Paragraph(NamedTuple):
    headline: str
    text: str
    events: list[Data]


def write(events: list[Data], console_url: str | None, room: int) -> list[Piece]:
    """The digest, in a few messages of up to `room` characters. Each event is in one of them."""
    grouped: dict[tuple[str, str], list[Data]] = defaultdict(list)
    for event in sorted(events, key=lambda each: list(_WRITERS).index(_topic(each)[0])):
        grouped[_topic(event)].append(event)
    pieces: list[list[_Paragraph]] = [[]]
    for (kind, queue), alike in grouped.items():
        paragraph = _paragraph(kind, queue, alike, console_url)
        if pieces[-1] and len(pieces) < _MOST_PIECES and len("".join(_whole([*pieces[-1], paragraph]))) > room:
            pieces.append([])
        pieces[-1].append(paragraph)
    return [_piece(paragraphs, room) for paragraphs in pieces]


def _paragraph(kind: str, queue: str, events: list[Data], console_url: str | None) -> _Paragraph:
    part = _WRITERS[kind]([event["data"] for event in events])
    headline = part.headline.format(queue=_plain(queue))
    lines = [f"- {line}" for line in _first(part.lines, _MOST_LINES)]
    link = console_url and f"{console_url.rstrip('/')}/{part.page.format(queue=quote(queue, safe=''))}"
    return _Paragraph(headline, "\n".join(filter(None, [f"{headline}.", *lines, part.advice, link])), events)


def _whole(paragraphs: list[_Paragraph]) -> tuple[str, str]:
    """The subject and the text."""
    texts = [each.text for each in paragraphs[:_MOST_PARTS]]
    if left_out := len(paragraphs) - len(texts):
        texts.append(f"There is more in {counted(left_out, 'other place')}. The console has it all.")
    more = f" (and {counted(len(paragraphs) - 1, 'other notice')})" if paragraphs[1:] else ""
    return f"worktray: {paragraphs[0].headline}{more}", "\n\n".join(texts)


def _piece(paragraphs: list[_Paragraph], room: int) -> Piece:
    subject, text = _whole(paragraphs)
    if len(subject + text) > room:  # most chats put the subject into the text, with some markup around it
        text = text[: max(room - len(subject + _CUT) - _MARKUP_ROOM, 0)] + _CUT
    return Piece(subject, text, [event for each in paragraphs for event in each.events])


def _topic(event: Data) -> tuple[str, str]:
    """The event's key in `_WRITERS`, and its queue. Silent machines are told together, whatever their queues."""
    if event["data"].get("kind") == _MACHINE_SILENT:
        return _MACHINE_SILENT, ""
    return event["type"], event["data"]["queue"] or ""


def _plain(text: object) -> str:
    """User text as one short line, with mentions defused: a chat would notify everybody on `@here`."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in str(text)).split())
    return _MENTION.sub("@\N{ZERO WIDTH SPACE}", line if len(line) <= _LONGEST_TEXT else f"{line[:_LONGEST_TEXT]}…")


def _first(texts: list[str], most: int) -> list[str]:
    return texts if len(texts) <= most else [*texts[:most], f"and {len(texts) - most:,} more"]


def _named(items: list[Data]) -> str:
    return ", ".join(_first([_plain(item["name"] or f"item {item['number']}") for item in items], _EXAMPLES))


def _by_cause(items: list[Data]) -> list[str]:
    failures = [(place, 0.0, None, item["error"]) for place, item in enumerate(items)]
    return [
        f"{counted(len(group.failures))}: {_plain(group.public().text) or 'No reason was given'} "
        f"({_named([items[place] for place in sorted(each[0] for each in group.failures)])})"
        for group in causes.group(Status.FAILED_APPLICATION, failures)
    ]


def _failed(items: list[Data]) -> Part:
    advice = "There will be no automatic retry. To have the work done, fix the cause and retry."
    return Part(f"{counted(len(items))} failed in {{queue}}", _by_cause(items), advice)


def _abandoned(items: list[Data]) -> Part:
    advice = "The work may have been done. Look in the target system before you retry or settle."
    return Part(f"{counted(len(items))} abandoned in {{queue}}", _by_cause(items), advice)


def _succeeded(items: list[Data]) -> Part:
    return Part(f"{counted(len(items))} succeeded in {{queue}}", [_named(items)], "")


def _asking(items: list[Data]) -> Part:
    by_group = defaultdict(list)
    for item in items:
        by_group[item["of"]].append(item)
    lines = [
        f"{f'For {_plain(of)} to approve' if of else 'For an answer'}: {_named(asked)}"
        for of, asked in by_group.items()
    ]
    headline = f"{counted(len(items))} in {{queue}} {'waits' if len(items) == 1 else 'wait'} for a decision"
    inbox = f"approvals/{items[0]['number']}" if len(items) == 1 else "approvals"
    page = inbox if any(by_group) else "queues/{queue}"
    return Part(headline, lines, "The work goes on once they are answered.", page)


def _batches_done(batches: list[Data]) -> Part:
    lines = [
        f"{_plain(each['batch'])}: " + ", ".join(f"{n:,} {_OUTCOMES[status]}" for status, n in each["counts"].items())
        for each in batches
    ]
    headline = "A batch is done in {queue}" if len(batches) == 1 else f"{len(batches):,} batches are done in {{queue}}"
    return Part(headline, lines, "", "queues/{queue}/batches")


def _files_refused(files: list[Data]) -> Part:
    lines = [f"{_plain(each['file'])}: {_plain(each['error'])}" for each in files]
    advice = "None of its rows were added. It is in the inbox's subfolder 'refused': correct it, and put it in again."
    return Part(f"{counted(len(files), 'file')} refused for {{queue}}", lines, advice)


def _machines(changes: list[Data]) -> Part:
    is_back = {each["subject"]: each["over"] for each in changes}  # only each machine's latest state
    lines = [f"{_plain(name)} is {'back' if back else 'silent'}" for name, back in is_back.items()]
    if not (silent := list(is_back.values()).count(False)):
        return Part(f"{counted(len(lines), 'machine')} came back", lines, "", "machines")
    advice = "A silent machine has not been heard for two minutes. Check that 'worktray up' runs on it."
    return Part(f"{counted(silent, 'machine')} went silent", lines, advice, "machines")


def _alerts(alerts: list[Data]) -> Part:
    lines = list(dict.fromkeys(f"{_plain(each['subject'])}: {_plain(each['error'])}" for each in alerts))
    advice = "The log of 'worktray up' says more."
    return Part(f"{counted(len(lines), 'alert')} in {{queue}}", lines, advice, "queues/{queue}/alerts")


def _alarm_writer(began: str, advice: str, ended: str) -> Callable[[list[Data]], Part]:
    """Makes the formatter for an alarm that turns on and off. Only its latest state is reported."""

    def describe(changes: list[Data]) -> Part:
        latest = changes[-1]
        return Part(ended, [], "") if latest["over"] else Part(began, [], advice.format_map(latest))

    return describe


_OUTCOMES = {
    Status.SUCCESS: "succeeded",
    Status.FAILED_BUSINESS: "failed for a business reason",
    Status.FAILED_APPLICATION: "failed in an application",
}
# The most urgent comes first.
_WRITERS: dict[str, Callable[[list[Data]], Part]] = {
    EventType.ABANDONED: _abandoned,
    EventType.BREAKER_OPEN: _alarm_writer(
        "The breaker has stopped {queue}",
        "{failures:,} items failed in a row. Check the target system. The queue tries again by itself.",
        "The breaker of {queue} has closed, and work goes on",
    ),
    _MACHINE_SILENT: _machines,
    EventType.UNATTENDED: _alarm_writer(
        "No robot is working on {queue}",
        "Items have been ready for 15 minutes. Check that its robots run.",
        "{queue} no longer waits for a robot",
    ),
    EventType.ALERT: _alerts,
    EventType.FILE_REFUSED: _files_refused,
    EventType.FAILED: _failed,
    EventType.AT_RISK: _alarm_writer(
        "Deadlines are at risk in {queue}",
        "Passed or about to be missed: {deadlines:,}. Start more robots, or do the urgent items by hand.",
        "No deadline is at risk in {queue} any more",
    ),
    EventType.ASKING: _asking,
    EventType.BATCH_DONE: _batches_done,
    EventType.SUCCESS: _succeeded,
    TEST_EVENT: lambda _: Part(
        "This is a test", [], "The subscription works, and nothing needs doing.", "subscriptions"
    ),
}
