"""A slot's turn at the tray: it reports on one item, and gets the next. The turns of one moment are one exchange."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec import UNSET, Struct, structs

from worktray.client.held_item import HeldItem, exchange, put_back
from worktray.client.link import Link
from worktray.model import limits
from worktray.model.errors import Error, Unavailable
from worktray.model.ids import new_claim
from worktray.protocol.operations.work import Exchange, Report, TakeMany, Taking

_BYTES_IN_AN_EXCHANGE = limits.MIB // 4  # many proxies take 1 MiB


class Turn(Struct, gc=False):
    wants_next: bool
    ending: tuple[HeldItem, Report] | None = None
    next: HeldItem | None = None
    """What it got. It is kept here, so that Ctrl-C cannot come between the answer and its use."""


class Turns:
    def __init__(self, link: Link, take: Taking) -> None:
        self._link = link
        self._unanswered: list[str] = []
        """The claims of exchanges that may have taken items, and gave no answer."""
        arguments: dict[str, Any] = take.given(Taking.__struct_fields__) | {"wait": 0}
        self._take, self._exchange = TakeMany(n=1, **arguments), Exchange(**arguments)

    def run(self, turns: Sequence[Turn], wait: float = 0) -> list[Exception | None]:
        """Returns each turn's error. Only a turn with no ending may `wait`."""
        return [error for some in _within_budget(turns) for error in self._run_together(some, wait)]

    def _run_together(self, turns: Sequence[Turn], wait: float) -> list[Exception | None]:
        self.put_back_unanswered()
        claim = new_claim()
        try:
            self._exchange_all(turns, claim, wait)
        except BaseException as error:
            for turn in turns:
                turn.next = None
            if any(turn.wants_next for turn in turns):
                self._unanswered.append(claim)
            if isinstance(error, Unavailable):
                return [_note_outage(turn, error) for turn in turns]
            self.put_back_unanswered()
            if not isinstance(error, Exception):
                raise
            return [_end_alone(*turn.ending) if turn.ending else self._take_alone(turn, turns, error) for turn in turns]
        return [None] * len(turns)

    def _exchange_all(self, turns: Sequence[Turn], claim: str, wait: float) -> None:
        takers = [turn for turn in turns if turn.wants_next]
        if endings := [turn.ending for turn in turns if turn.ending]:
            items, reports = zip(*endings, strict=True)
            operation = structs.replace(self._exchange, claim=claim, n=len(takers), items=list(reports))
            taken = exchange(self._link, operation, items)
        else:
            taken = self._take_many(claim=claim, n=len(takers), wait=wait)
        for turn, item in zip(takers, taken, strict=False):
            turn.next = item

    def _take_many(self, **changes: object) -> list[HeldItem]:
        return [HeldItem(self._link, data) for data in self._link.try_once(structs.replace(self._take, **changes))]

    def _take_alone(self, turn: Turn, turns: Sequence[Turn], error: Exception) -> Exception | None:
        """Repeats the take by itself if another turn's ending may have caused the error."""
        return self.run([turn])[0] if any(other.ending for other in turns) else error

    def put_back_unanswered(self) -> None:
        """Repeats each unanswered claim with a filter that matches nothing, which returns only what it took before."""
        while self._unanswered:
            with suppress(Error, IndexError):  # another thread may have emptied the list
                for item in self._take_many(claim=self._unanswered.pop(), id=[]):
                    put_back(item, self._take.parked)


def _end_alone(item: HeldItem, report: Report) -> Exception | None:
    """An exchange ends all its items or none. After a refusal, each ending succeeds or fails by itself."""
    try:
        if report.error is UNSET:
            item.succeed(report.result)
        else:
            item.fail(report.error, business=report.business)
    except Exception as error:
        return error
    return None


def _note_outage(turn: Turn, error: Unavailable) -> Unavailable:
    if turn.ending and turn.ending[1].error is UNSET:
        turn.ending[0]._store_error = error  # the work is done, so this must never be recorded as a failure
    return error


def _within_budget(turns: Sequence[Turn]) -> Iterator[Sequence[Turn]]:
    start = size = 0
    for index, turn in enumerate(turns):
        own = len(turn.ending[1].result or turn.ending[1].error or "") if turn.ending else 0
        if (size := size + own) > _BYTES_IN_AN_EXCHANGE and index > start:
            yield turns[start:index]
            start, size = index, own
    yield turns[start:]
