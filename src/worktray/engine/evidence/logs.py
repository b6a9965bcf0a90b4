"""Stores the lines that come with a robot's calls. An attempt's whole log is one row of `evidence`."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from worktray.engine.core import guesses, redaction
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.queue_rows import QueueRow
from worktray.model import evidence, shortening
from worktray.model.evidence import Line, LogPart
from worktray.storage.base import NOW

_MOST_WRITERS = 20
_FIRST_RETENTION_SECONDS = 600
_COLUMNS = ("item", "queue_number", "lines", "log")
_BETWEEN_LINES = "\0"


class StoredLog(Struct, array_like=True, gc=False):
    lines: list[Line] = []
    writers: dict[str, int] = {}
    """The number of the last line that has come from each of the latest writers."""

    @property
    def count(self) -> int:
        return self.lines[-1].number if self.lines else 0

    def append(self, writer: str, lines: list[Line]) -> None:
        """Skips the lines that it has already, as when both a renewal and the ending bring them."""
        last = self.writers.pop(writer, 0)
        shift = self.count - last
        for line in lines:
            if line.number > last:
                last = line.number
                self.lines.append(Line(last + shift, line.at, line.level, shortening.shortened(line.text)))
        self.lines = evidence.within_limit(self.lines)
        if writer:
            self.writers = dict([*self.writers.items(), (writer, last)][-_MOST_WRITERS:])


_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(StoredLog).decode


def decode(stored: str | None) -> StoredLog:
    return _decode(stored) if stored else StoredLog()


def store(ctx: Context, parts: Sequence[tuple[QueueRow, ItemState, LogPart]]) -> None:
    """The caller has locked the items, each of which is named once, and has checked that it has held them."""
    numbers = [item.number for _, item, _ in parts]
    rows = guesses.no_rows(ctx, "SELECT item, log FROM evidence WHERE item = ANY(:numbers)", numbers=numbers)
    stored = {row[0]: row[1] for row in rows}
    new = []
    for queue, item, part in parts:
        log = decode(stored.get(item.number))
        log.append(part.writer, _hidden(ctx, item, part.lines) if item.has_secret else part.lines)
        text = _encode(log).decode()
        if item.number in stored:
            update = "UPDATE evidence SET kept_from = :now, lines = :lines, log = :log WHERE item = :item"
            ctx.db.run(update, item=item.number, lines=log.count, log=text)
        elif log.lines:
            new.append((item.number, queue.number, log.count, text))
        start_retention(ctx, queue)
    if new:
        ctx.db.load("evidence", {"kept_from": NOW}, dict(zip(_COLUMNS, zip(*new, strict=True), strict=True)))


def store_one(ctx: Context, queue: QueueRow, item: ItemState, part: LogPart | None) -> None:
    if part:
        store(ctx, [(queue, item, part)])


def start_retention(ctx: Context, queue: QueueRow) -> None:
    """Only a queue that has had evidence looks for evidence to remove."""
    if queue.retention_at is None:
        queue.retention_at = queue.now + min(queue.settings.keep_evidence_for, _FIRST_RETENTION_SECONDS)
        update = "UPDATE queues SET retention_at = :at WHERE number = :queue AND retention_at IS NULL"
        ctx.db.run(update, at=queue.retention_at, queue=queue.number)
        guesses.forget_queues(ctx)


def _hidden(ctx: Context, item: ItemState, lines: list[Line]) -> list[Line]:
    joined = _BETWEEN_LINES.join(line.text.replace(_BETWEEN_LINES, r"\x00") for line in lines)
    texts = redaction.hidden(ctx, [item], joined).split(_BETWEEN_LINES)
    if len(texts) != len(lines):  # the secret cannot be decrypted, and one text says so
        lines = lines[-len(texts) :]
    return [
        msgspec.structs.replace(line, text=shortening.with_wider_cut(text))
        for line, text in zip(lines, texts, strict=False)
    ]
