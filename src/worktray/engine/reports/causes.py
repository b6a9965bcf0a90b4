"""Groups failures by cause. Errors that differ only in numbers, ids or names have the same cause.

An error code is never taken for an id, because it tells whether a retry is safe. When in doubt, causes stay apart.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile

from worktray.model.enums import Status
from worktray.model.parsing.times import to_datetime
from worktray.protocol.operations.insights import FailureCause

_LONGEST = 1000
_COMPARED = 300
_TRACEBACK = "Traceback (most recent call last)"
ERROR = (
    f"CASE WHEN substr(error, 1, {len(_TRACEBACK)}) = '{_TRACEBACK}' THEN error ELSE substr(error, 1, {_LONGEST}) END"
)
"""SQL for as much of an error as `headline` needs."""

_CODE = r"""
    \b (?i: https?(?:/[\d.]+)? | status | error | errno | winerror | sqlstate | hresult | rc | msg | exited\ with )
        ["']? [\ :=\#(\["']{0,3} -? \d\w{0,9} \b (?!-)
    | \b (?i: (?:status|error|sql|exit|return)? _? code ) ["']? [\ :=\#(\["']{0,3} -? [A-Z\d][\w-]*
    | \b returned \ [45]\d\d \b
    | \b (?:ORA|TNS|PLS|RMAN|SP2|SQL|DB2|MSSQL|AADSTS|HY|ERR|ERROR|E) [-_]? \d{3,}[A-Z]? \b (?!-)
    | \b 0x[8Cc][\dA-Fa-f]{7} \b  # a Windows HRESULT or NTSTATUS
    | \b [45]\d\d (?=\ (?:Client|Server)\ Error)
    | \b \w*(?:Error|Exception) \b  # Win32Exception is a kind of failure
"""
_NUMBER_OR_ID = r"""
    (?<![\w-]) -? (?:[^\W\d]++-)*+ [^\W\d]*+ \d\w*+ (?:-\w++ | [.,:/]\d\w*+)*+
"""
_ADDRESS = r"(?<![\w.+-]) [\w.+-]++ @ [\w-]++ (?:\.[\w-]++)++"
_CODE_OR_VALUE = re.compile(f"(?P<code>{_CODE}) | {_ADDRESS} | {_NUMBER_OR_ID}", re.VERBOSE)
_CODE_OR_WORD = re.compile(
    rf"""(?P<code>{_CODE} | \b E(?:CONN|HOST|NET|TIMEDOUT|PIPE|ACCES|NOENT)[A-Z]* | \b [A-Z]+ (?:_[A-Z]+)+ \b)
    | (?<=['"]) \w [^'"]{{0,80}} (?=['"]) | \w [\w-]*""",
    re.VERBOSE,
)
# How many different words must occur at one position of a text for that position to count as a name or an id.
# Words that recur need more, because those are often systems or buttons, and each is a cause of its own.
_ENOUGH_WORDS = 8
_ENOUGH_RECURRING_WORDS = 30
_MERGED_SHOWN = 5
_GAP = "…"

Failure = tuple[int, float, str | None, str | None]
"""An item's number, when it ended, its worker and its error."""


def headline(error: str | None) -> str:
    """What an error says, without its stack."""
    lines = (error or "").strip().splitlines()
    if lines and lines[0].startswith(_TRACEBACK):
        # A bare traceback names its cause after the last frame.
        last_frame = max((index for index, line in enumerate(lines) if line[:1].isspace()), default=0)
        lines = lines[last_frame + 1 :] or lines[-1:]
    return " ".join(takewhile(lambda line: line[:1].strip(), lines))[:_LONGEST]


def _pieces(error: str | None) -> list[str]:
    """Splits an error into alternating fixed text and numbers or ids. Where it is truncated does not depend on them."""
    text, start = headline(error), 0
    pieces: list[str] = []
    for found in _CODE_OR_VALUE.finditer(text):
        if not found["code"]:
            pieces += text[start : found.start()], found[0]
            start = found.end()
    pieces.append(text[start:])
    room = _COMPARED
    for index in range(0, len(pieces), 2):
        if len(pieces[index]) > room:
            return [*pieces[:index], pieces[index][: max(room, 0)] + _GAP]
        room -= len(pieces[index]) + 4
    return pieces


class Group:
    def __init__(self, status: Status, pieces: list[str]) -> None:
        self.status = status
        self.pieces = pieces
        self.wording = tuple(pieces[::2])
        self.failures: list[Failure] = []
        self.merged: Counter[str] = Counter()

    def add(self, pieces: list[str], failures: Iterable[Failure]) -> None:
        self.pieces = [old if old == new else _GAP for old, new in zip(self.pieces, pieces, strict=True)]
        self.failures += failures

    def variants(self) -> Iterator[list[str]]:
        """For each word but the first: the pieces with that word treated as an id."""
        for index in range(0, len(self.pieces), 2):
            text = self.pieces[index]
            for word in _CODE_OR_WORD.finditer(text):
                if not word["code"] and (index or word.start()):
                    split = [text[: word.start()], word[0], text[word.end() :]]
                    yield [*self.pieces[:index], *split, *self.pieces[index + 1 :]]

    def public(self) -> FailureCause:
        times = [at for _, at, _, _ in self.failures]
        workers = {worker for _, _, worker, _ in self.failures}
        return FailureCause(
            key=_key(self.status, self.pieces),
            status=self.status,
            text="".join(self.pieces),
            count=len(self.failures),
            first_at=to_datetime(min(times)),
            last_at=to_datetime(max(times)),
            only_worker=workers.pop() if len(workers) == 1 else None,
            merged=dict(self.merged.most_common(_MERGED_SHOWN)) if len(self.merged) > 1 else {},
        )


def _key(status: Status, pieces: list[str]) -> str:
    return hashlib.sha256(repr((status.value, pieces[::2])).encode()).hexdigest()[:16]


def group(status: Status, failures: Iterable[Failure]) -> list[Group]:
    """The largest group comes first."""
    groups = _merge_names(status, _by_wording(status, failures))
    return sorted(groups, key=lambda each: (-len(each.failures), each.wording))


def having(key: str, status: Status, failures: Iterable[Failure]) -> list[int]:
    """The numbers of the items with this cause, even if too few are left to detect that a word in it is a name."""
    wordings = _by_wording(status, failures)
    found = [each for each in _merge_names(status, wordings) if _key(status, each.pieces) == key]
    found = found or [each for each in wordings if any(_key(status, pieces) == key for pieces in each.variants())]
    return [number for each in found for number, _, _, _ in each.failures]


def _by_wording(status: Status, failures: Iterable[Failure]) -> list[Group]:
    by_error: dict[str | None, list[Failure]] = defaultdict(list)
    for failure in failures:
        by_error[failure[-1]].append(failure)
    groups: dict[tuple[str, ...], Group] = {}
    for error, alike in by_error.items():
        new = Group(status, _pieces(error))
        groups.setdefault(new.wording, new).add(new.pieces, alike)
    return list(groups.values())


def _merge_names(status: Status, groups: list[Group]) -> list[Group]:
    """Merges groups that differ in a name. A name is a word that varies at one position of many equal texts."""
    # Counted by hash, because the variants of many long texts would not fit in memory.
    failures: Counter[int] = Counter()
    words: Counter[int] = Counter()
    for each in groups:
        for pieces in each.variants():
            words[place := hash(tuple(pieces[::2]))] += 1
            failures[place] += len(each.failures)
    merged: dict[tuple[str, ...], Group] = {}
    for each in groups:
        best, most = each.pieces, 0
        for pieces in each.variants():
            place = hash(tuple(pieces[::2]))
            do_recur = failures[place] > 2 * words[place]
            if words[place] > most and words[place] >= (_ENOUGH_RECURRING_WORDS if do_recur else _ENOUGH_WORDS):
                best, most = pieces, words[place]
        new = Group(status, best)
        merged.setdefault(new.wording, new).add(best, each.failures)
        merged[new.wording].merged["".join(each.pieces)] = len(each.failures)
    return list(merged.values())
