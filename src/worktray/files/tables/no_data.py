"""Tells the rows below a header that are no data: ruled lines, repeated headers, totals and notes.

Much rests on a gap: an empty cell in a column that every row of data above has filled.
"""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from worktray.files.cells import filled_cells, is_number_or_date, is_ruled_line
from worktray.files.tables.grid import Grid
from worktray.files.tables.header import Header
from worktray.files.tables.totals import LABEL, Sums

_COUNT = re.compile(
    r"\W*(?:\(\d+ (?:rows?|row\(s\))(?: affected)?\)|\d[\d,.]* (?:rows?|records?)(?:\(s\))? (?:selected|found|exported)"
    r"|page \d+ (?:of|/) \d+|end of (?:report|list|file|data)|completion time: .+)\W*",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"[*#†©¹²³].* .|[^:]+:$|(?:notes?|nb|source|hinweis|quelle|total|applied filters) ?:"
    r"|(?:report )?(?:generated|exported|printed|created) (?:on|by|at)\b|page \d|\d+ (?:rows?|records?)$",
    re.IGNORECASE,
)
_WORDS_IN_A_SENTENCE = 4
_ONE_DIGIT = str.maketrans("123456789", "0" * 9)
_without_digits = re.compile(r"[\d\s]+").sub


class NoData(NamedTuple):
    what: str
    is_clear: bool = True


class Judge:
    """Is shown each row in order, and remembers what the rows of data look like."""

    def __init__(self, grid: Grid, header: Header, sums: Sums) -> None:
        self._grid, self._sums = grid, sums
        self._header, self._width = filled_cells(header.cells), header.width
        self._titles = {_without_digits("", "".join(title.values())) for title in header.titles.values()}
        self._always_filled: set[int] = set()
        self._above: dict[int, str] = {}
        """The last row of data."""
        self._above_number = header.number

    def are_plainly_data(self, columns: list[list[str]]) -> bool:
        """A quick test of many rows, given by column. Where it fails, `judge` decides."""
        if not self._always_filled or not all(all(columns[position]) for position in self._always_filled):
            return False
        firsts = list(chain.from_iterable(columns[: min(self._always_filled) + 1]))
        if not set(self._header.values()).isdisjoint(firsts):
            return False
        # With all digits alike, a column of running numbers is only a few different texts.
        return not any(map(_MARKED.match, set("\0".join(firsts).translate(_ONE_DIGIT).split("\0"))))

    def accept(self, number: int, filled: dict[int, str]) -> None:
        self._always_filled = self._always_filled.intersection(filled) if self._above else set(filled)
        self._above, self._above_number = filled, number

    def judge(self, number: int, row: Sequence[Any], filled: dict[int, str]) -> NoData | None:
        """What the row is, or None if it is data."""
        whole, has_gap = "".join(filled.values()), not self._always_filled <= filled.keys()
        if is_ruled_line(whole):
            return NoData("a ruled line")
        if filled == self._header:
            return NoData("the header again", is_clear=len(filled) > 1)
        if has_gap and (title := _without_digits("", whole)) in self._titles and any(map(str.isalpha, title)):
            return NoData("the title again")
        return self._as_total(number, row, filled, has_gap) or self._as_note(number, filled, has_gap)

    def _as_total(self, number: int, row: Sequence[Any], filled: dict[int, str], has_gap: bool) -> NoData | None:
        first_at = next(iter(filled))
        label = LABEL.fullmatch(filled[first_at])
        if not self._above or not (label or has_gap):
            return None
        # A total may repeat a currency or its group's key. What else it holds speaks for a row of data.
        own = {at for at, text in filled.items() if text != self._above.get(at)} - {first_at if label else -1}
        words = {at for at in own if not is_number_or_date(filled[at])}
        if not label and len(words) > 1:
            return None
        summed, rows = self._sums.find(number, row)
        own -= summed
        if label:
            name = label["before"] or label["after"]
            is_sum = summed or (not name and number in self._grid.faults)
            is_named_rightly = not name or name in self._above.values()
            is_clear = is_sum and is_named_rightly and not words and (has_gap or (rows > 1 and not own))
            is_likely = (summed and (has_gap or rows > 1 or not own)) or (
                has_gap and is_named_rightly and len(filled) > 1
            )
        else:
            # A running number in the first column is a sum by chance, as in 1, 2, 3.
            is_likely = rows > (2 if own else 1) and summed != {min(self._always_filled)}
            is_clear = is_likely and not own and first_at > min(self._always_filled)
        if not (is_clear or is_likely):
            return None
        self._sums.start_again()
        return NoData("a total", bool(is_clear))

    def _as_note(self, number: int, filled: dict[int, str], has_gap: bool) -> NoData | None:
        (first_at, first), *others = filled.items()
        above, is_apart = self._above.get(first_at, ""), number > self._above_number + 1
        if not others and _COUNT.fullmatch(first):
            return NoData("a note")
        if not others and any(2 * len(span) > len(self._header) for span in self._grid.merged_across.get(number, ())):
            return NoData("a note", is_clear=" " in first or not any(map(str.isdigit, first)))
        # A note's own commas may have split it into cells.
        is_ragged = has_gap or max(filled) >= self._width
        if (is_ragged or is_apart) and _NOTE.match(first) and not _NOTE.match(above):
            has_values = any(is_number_or_date(text) for _, text in others)
            if not has_values or (first.endswith(":") and len(others) == 1):
                return NoData("a note", is_clear=is_ragged or first.endswith(":"))
        if others or not has_gap:
            return None
        words = len(first.split())
        is_sentence = words >= _WORDS_IN_A_SENTENCE and words > 2 * len(above.split())
        is_clear = is_apart and is_sentence and (words > _WORDS_IN_A_SENTENCE + 1 or first.endswith("."))
        return NoData("a note or a heading", is_clear) if is_apart or is_sentence else None


_MARKED = re.compile(rf"(?:{LABEL.pattern})$|{_COUNT.pattern}$|{_NOTE.pattern}|[-=_~+|:\u2500-\u257f]", re.IGNORECASE)
"""What the first cell of a row with no gap must look like, for the row to be no data."""
