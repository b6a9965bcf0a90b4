"""Recognizes the rows below a header that are not data: ruled lines, repeated headers, totals and notes.

The main signal is a gap: an empty cell in a column that every row of data above has filled.
"""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

from worktray.files.cells import amount, filled_cells, is_number_or_date, is_ruled_line
from worktray.files.tables.grid import Grid, NoData
from worktray.files.tables.header import Header
from worktray.files.tables.totals import LABEL, Sums

_COUNT = re.compile(
    r"\W*(?:\(\d+ (?:rows?|row\(s\))(?: affected)?\)|\d[\d,.]* (?:rows?|records?)(?:\(s\))? (?:selected|found|exported)"
    r"|(?:(?:row |record )?count|(?:total |number of )?(?:rows|records)|anzahl) ?[:=] ?\d[\d,.]*"
    r"|page \d+ (?:of|/) \d+|end of (?:report|list|file|data)|completion time: .+|\d+ rows? in set.*|\x1a)\W*",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"[*#†©¹²³].* .|[^:]+:$|(?:notes?|nb|source|hinweis|quelle|total|applied filters) ?:"
    r"|(?:report )?(?:generated|exported|printed|created) (?:on|by|at)\b|page \d|eof$|\d+ (?:rows?|records?)$",
    re.IGNORECASE,
)
_ALSO_NAMES = ("total", "trailer", "*")
_WORDS_IN_A_SENTENCE = 4
_ONE_DIGIT = str.maketrans("123456789", "0" * 9)
_without_digits = re.compile(r"[\d\s]+").sub


HEADER_AGAIN = NoData("the header again")


class RowClassifier:
    """Classifies the rows one by one, in order, and remembers what the rows of data look like."""

    def __init__(self, grid: Grid, header: Header, sums: Sums) -> None:
        self._grid, self._sums = grid, sums
        self._header, self._width, self._group_line = filled_cells(header.cells), header.width, header.group_line
        self._titles = {_without_digits("", "".join(title.values())) for title in header.titles.values()}
        self._always_filled: set[int] = set()
        self._above: dict[int, str] = {}
        """The last row of data."""
        self._above_number, self._rows_of_data = header.number, 0

    def are_clearly_data(self, columns: list[list[str]]) -> bool:
        """A fast path for many rows, given by column. If it returns False, `classify` decides row by row."""
        if not self._always_filled or not all(all(columns[position]) for position in self._always_filled):
            return False
        firsts = list(chain.from_iterable(columns[: min(self._always_filled) + 1]))
        if not set(self._header.values()).isdisjoint(firsts):
            return False
        # Map all digits to 0, so that a column of running numbers gives only a few distinct texts to match.
        return not any(map(_MARKED.match, set("\0".join(firsts).translate(_ONE_DIGIT).split("\0"))))

    def accept(self, number: int, filled: dict[int, str]) -> None:
        self._always_filled = self._always_filled.intersection(filled) if self._above else set(filled)
        self._above, self._above_number, self._rows_of_data = filled, number, self._rows_of_data + 1

    def classify(self, number: int, row: Sequence[Any], filled: dict[int, str]) -> NoData | None:
        """What the row is, or None if it is data."""
        whole, has_gap = "".join(filled.values()), not self._always_filled <= filled.keys()
        if (declared := self._grid.no_data.get(number)) and declared.is_clear:
            return declared
        if is_ruled_line(whole):
            return NoData("a ruled line")
        if filled == self._header:
            return HEADER_AGAIN._replace(is_clear=len(filled) > 1)
        if has_gap and (title := _without_digits("", whole)) in self._titles and any(map(str.isalpha, title)):
            return NoData("the title again")
        if filled.keys() == self._group_line:
            return NoData("the heading of a group", is_clear=False)
        is_apart = number > self._above_number + 1
        total = self._as_total(number, row, filled, has_gap, is_apart)
        return total or declared or self._as_note(number, filled, has_gap, is_apart)

    def _as_total(
        self, number: int, row: Sequence[Any], filled: dict[int, str], has_gap: bool, is_apart: bool
    ) -> NoData | None:
        first_at, first = next(iter(filled.items()))
        label = LABEL.fullmatch(first)
        name = label and (label["before"] or label["after"])
        if not self._above:  # some reports put their total first
            is_first = label and not name and first[0] != "*" and 1 < len(filled) < len(self._header)
            return NoData("a total", is_clear=False) if is_first else None
        # A total may repeat a currency or its group's key from the row above. Any other value suggests a row of data.
        own = {at for at, text in filled.items() if text != self._above.get(at)} - {first_at if label else -1}
        words = {at for at in own if amount(row[at]) is None}
        if not label and (not has_gap or len(words) > 1):
            return None
        summed, rows = self._sums.find(number, row)
        own -= summed
        if label:
            is_sum = summed or (not name and number in self._grid.faults)
            name_matches = not name or name in self._above.values()
            is_clear = is_sum and name_matches and not words and (has_gap or (rows > 1 and not own))
            # A vendor may be called "Total", and a star may flag a row, so these two labels prove less than others.
            stands_out = has_gap or (not name and not words and (is_apart or first.casefold() not in _ALSO_NAMES))
            is_likely = (summed and (has_gap or rows > 1 or not own)) or (stands_out and name_matches and own)
        else:
            # A running number in the first column can be a sum by chance, as in 1, 2, 3.
            is_likely = rows > (2 if own else 1) and summed != {min(self._always_filled)}
            is_clear = is_likely and not own and first_at > min(self._always_filled)
            # The total of one of several currencies is not the column's sum, and only the first may have a label.
            is_likely |= is_apart and first_at > min(self._always_filled) and amount(first) is not None
        if not (is_clear or is_likely):
            return None
        self._sums.start_again()
        return NoData("a total", bool(is_clear), must_be_last=not label)

    def _as_note(self, number: int, filled: dict[int, str], has_gap: bool, is_apart: bool) -> NoData | None:
        (first_at, first), *others = filled.items()
        above, is_gap_significant = self._above.get(first_at, ""), has_gap and self._rows_of_data > 1
        is_beside = filled.keys().isdisjoint({*self._header, *self._always_filled})
        if self._header and is_beside and (self._above or first_at > max(self._header)):
            return NoData("a remark beside the table")
        if not others and _COUNT.fullmatch(first):
            return NoData("a note")
        if not others and any(2 * len(span) > len(self._header) for span in self._grid.merged_across.get(number, ())):
            return NoData("a note", is_clear=" " in first or not any(map(str.isdigit, first)))
        is_too_wide = max(filled) >= self._width  # a note's own commas may have split it into cells
        if (has_gap or is_too_wide or is_apart) and _NOTE.match(first) and not _NOTE.match(above):
            if first.endswith(":") and len(others) < 2:
                return NoData("a note", is_apart, must_be_last=True)
            if not any(is_number_or_date(text) for _, text in others):
                return NoData("a note", is_gap_significant or is_too_wide or (has_gap and is_apart), must_be_last=True)
        if others or not has_gap:
            return None
        words = len(first.split())
        is_sentence = words >= _WORDS_IN_A_SENTENCE and words > 2 * len(above.split())
        is_clear = (
            is_apart and is_gap_significant and is_sentence and (words > _WORDS_IN_A_SENTENCE + 1 or first[-1] == ".")
        )
        return NoData("a note or a heading", is_clear, must_be_last=True) if is_apart or is_sentence else None


_MARKED = re.compile(rf"(?:{LABEL.pattern})$|{_COUNT.pattern}$|{_NOTE.pattern}|[-=_~+|:\u2500-\u257f]", re.IGNORECASE)
"""A row with no gap can only be something other than data if its first cell matches this."""
