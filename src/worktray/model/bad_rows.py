"""Collects a file's invalid rows, so that one error can list them."""

from worktray.model.errors import InvalidInput

_KEPT = 100
_SHOWN = 10


class BadRows(InvalidInput):
    """Some rows of a file are bad or ambiguous, so none was imported.

    `rows` holds the first hundred as (number in the file, reason). `total` counts them all.
    """

    def __init__(
        self, message: str, rows: list[tuple[int, str]] | None = None, total: int = 0, advice: str = ""
    ) -> None:
        super().__init__(message)
        self.rows = rows or []
        self.total = total
        self.advice = advice


def bad_row(number: int, reason: str) -> BadRows:
    """The error for a bad row after which the rest of the file cannot be read."""
    problems = Problems()
    problems.add(number, reason)
    return problems.error()


class Problems:
    """Collects bad rows in any order, so that one error can list them."""

    def __init__(self) -> None:
        self._first: dict[int, str] = {}
        self._is_bad = bytearray()
        self._advice = ""

    def __bool__(self) -> bool:
        return bool(self._first)

    def add(self, number: int, reason: str, advice: str = "") -> None:
        """`advice` applies to many rows, and is shown once below the list."""
        self._advice = advice or self._advice
        self._is_bad.extend(bytes(max(0, number + 1 - len(self._is_bad))))
        if self._is_bad[number]:
            return
        self._is_bad[number] = True
        self._first[number] = reason
        if len(self._first) > 2 * _KEPT:
            self._first = dict(self._rows())

    def error(self, outcome: str = "Nothing was imported") -> BadRows:
        rows, total = self._rows(), self._is_bad.count(True)
        lines = [f"Row {number}: {reason}" for number, reason in rows[:_SHOWN]]
        if total > _SHOWN:
            lines.append(f"... and {total - _SHOWN:,} more.")
        lines = [f"{outcome}. {lines[0]}"] if total == 1 else [f"{outcome}: {total:,} rows are bad.", *lines]
        return BadRows("\n".join(filter(None, [*lines, self._advice])), rows, total, self._advice)

    def _rows(self) -> list[tuple[int, str]]:
        return sorted(self._first.items())[:_KEPT]
