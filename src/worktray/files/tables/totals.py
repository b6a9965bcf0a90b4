"""Detects totals by adding up the rows above them."""

import re
from collections import deque
from collections.abc import Container, Iterator, Sequence
from itertools import chain
from math import isclose
from typing import Any, NamedTuple

from worktray.files.cells import amount, is_blank

_WORDS = (
    r"(?:grand |sub[ -]?|overall )?(?:totals?|totale|totaal|totalt|sum|summa|suma|somme|razem|celkem)"
    r"|(?:gesamt|zwischen|end)?summe|gesamt(?:betrag|ergebnis)?|overall result|итого|всего|合计|合計"
    r"|average|(?:opening|closing) balance|(?:anfangs|end)?saldo|trailer|trl|footer|kontrollsumme"
)
_OF_WHAT = r"(?: (?:amount|due|net|gross|general|général|eur|usd|gbp|chf|\(.*\)))?"
LABEL = re.compile(
    rf"\*{{1,9}}|(?:{_WORDS}){_OF_WHAT} ?:?"
    rf"|(?:{_WORDS}|\*{{1,9}}):? (?P<after>.+)|(?P<before>.{{1,80}}) (?:{_WORDS}):?",
    re.IGNORECASE,
)
"""Matches a total's label, such as `Total`, SAP's stars, or `Alder Total`. A regex group captures the name."""

_TOTALS_LOOKED_BACK = 100


class _Prefix(NamedTuple):
    """The row count and column sums from the top of the table down to some row."""

    rows: int
    sums: dict[int, float]
    sums_of_all: dict[int, float]
    """Including the rows that are left out, because a formula may or may not count hidden rows."""


class Sums:
    """Running sums of the columns. It reads the rows a second time, lazily, so most files never pay for it."""

    def __init__(self, rows: Iterator[tuple[int, Sequence[Any]]], no_data: Container[int], left_out: Container[int]):
        self._rows, self._no_data, self._left_out = rows, no_data, left_out
        self._now = _Prefix(0, {}, {})
        self._top, self._starts = self._now, deque[_Prefix](maxlen=_TOTALS_LOOKED_BACK)
        """A total counts from the top, or from an earlier total."""

    def find(self, number: int, row: Sequence[Any]) -> tuple[set[int], int]:
        """The positions at which the row holds the sum of rows above it, and how many rows those are."""
        amounts = _amounts(row)
        if not amounts:
            return set(), 0
        now = self._now = self._read_up_to(number)
        for start in chain(reversed(self._starts), [self._top]):
            found = {
                position
                for position, value in amounts.items()
                for end, begin in ((now.sums, start.sums), (now.sums_of_all, start.sums_of_all))
                if end.get(position, 0) != begin.get(position, 0) or (position in end and len(amounts) == 1)
                if isclose(end.get(position, 0) - begin.get(position, 0), value, abs_tol=0.011)
            }
            if found and now.rows > start.rows:
                return found, now.rows - start.rows
        return set(), 0

    def start_again(self) -> None:
        """Marks the row last passed to `find` as a total, so that the next total may count from there."""
        self._starts.append(self._now)

    def _read_up_to(self, end: int) -> _Prefix:
        count, sums, sums_of_all = self._now.rows, dict(self._now.sums), dict(self._now.sums_of_all)
        for number, row in self._rows:
            if number not in self._no_data and not is_blank(row):
                count += 1
                for position, value in _amounts(row).items():
                    sums_of_all[position] = sums_of_all.get(position, 0) + value
                    if number not in self._left_out:
                        sums[position] = sums.get(position, 0) + value
            if number == end - 1:
                break
        return _Prefix(count, sums, sums_of_all)


def _amounts(row: Sequence[Any]) -> dict[int, float]:
    return {position: number for position, number in enumerate(map(amount, row)) if number is not None}
