"""Failures whose texts differ only in numbers or ids have one cause."""

import hashlib
import re
from collections.abc import Iterable
from itertools import takewhile

from worktray.model.enums import Status
from worktray.model.operations.insights import FailureCause
from worktray.model.parsing.times import to_datetime

_LONGEST = 1000
_COMPARED = 300
_TRACEBACK = "Traceback (most recent call last)"
ERROR = (
    f"CASE WHEN substr(error, 1, {len(_TRACEBACK)}) = '{_TRACEBACK}' THEN error ELSE substr(error, 1, {_LONGEST}) END"
)
"""SQL for as much of an error as `headline` needs."""

_NUMBER_OR_ID = re.compile(
    r"""(
        (?<![\w-]) (?!\w*(?:Error|Exception)\b)  # Win32Exception is a kind of failure, not an id
        -? (?:[^\W\d]++-)*+ [^\W\d]*+ \d\w*+ (?:-\w++ | [.,:/]\d\w*+)*+
    )""",
    re.VERBOSE,
)


def headline(error: str | None) -> str:
    """What an error says, without its stack."""
    lines = (error or "").strip().splitlines()
    if lines and lines[0].startswith(_TRACEBACK):
        # A bare traceback names its cause after the last frame.
        last_frame = max((index for index, line in enumerate(lines) if line[:1].isspace()), default=0)
        lines = lines[last_frame + 1 :] or lines[-1:]
    return " ".join(takewhile(lambda line: line[:1].strip(), lines))[:_LONGEST]


def _pieces(error: str | None) -> list[str]:
    """Plain text and numbers or ids, in turns. A long text is cut at one place, however long its numbers are."""
    pieces, room = _NUMBER_OR_ID.split(headline(error)), _COMPARED
    for index in range(0, len(pieces), 2):
        if len(pieces[index]) > room:
            return [*pieces[:index], pieces[index][: max(room, 0)] + "…"]
        room -= len(pieces[index]) + 4
    return pieces


class Group:
    def __init__(self, status: Status, pieces: list[str], at: float) -> None:
        self.status = status
        self.pieces = pieces
        self.key = hashlib.sha256(repr((status.value, pieces[::2])).encode()).hexdigest()[:16]
        self.numbers: list[int] = []
        self.workers: set[str | None] = set()
        self.first_at = self.last_at = at

    def public(self) -> FailureCause:
        first_at, last_at = to_datetime(self.first_at), to_datetime(self.last_at)
        worker = next(iter(self.workers)) if len(self.workers) == 1 else None
        return FailureCause(self.key, self.status, "".join(self.pieces), len(self.numbers), first_at, last_at, worker)


def group(status: Status, failures: Iterable[tuple[int, float, str | None, str | None]]) -> list[Group]:
    """Groups each number, time, worker and error. The largest group comes first."""
    by_wording: dict[tuple[str, ...], Group] = {}
    by_error: dict[str | None, Group] = {}
    for number, at, worker, error in failures:
        if (found := by_error.get(error)) is None:
            pieces = _pieces(error)
            if (found := by_wording.get(wording := tuple(pieces[::2]))) is None:
                found = by_wording[wording] = Group(status, pieces, at)
            found.pieces = [old if old == new else "…" for old, new in zip(found.pieces, pieces, strict=True)]
            by_error[error] = found
        found.numbers.append(number)
        found.workers.add(worker)
        found.first_at, found.last_at = min(found.first_at, at), max(found.last_at, at)
    return sorted(by_wording.values(), key=lambda each: (-len(each.numbers), each.key))
