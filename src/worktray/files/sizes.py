"""Size limits for files."""

from collections.abc import Iterable
from itertools import islice

from worktray.model import limits
from worktray.model.errors import InvalidInput

MOST_COLUMNS = 16_384  # as in Excel
LONGEST_ROW = 8 * limits.JSON_BYTES  # characters: room for the largest payload with all of it escaped


def check_row_count(rows: int) -> None:
    if rows > limits.IMPORT_ROWS:
        raise InvalidInput(f"The file has more than {limits.IMPORT_ROWS:,} rows, the limit. Split it.")


def count_rows(rows: Iterable[object]) -> None:
    """Raises if there are too many rows, without reading beyond the limit."""
    check_row_count(sum(1 for _ in islice(rows, limits.IMPORT_ROWS + 1)))


def check_unpacked_size(size: int) -> None:
    if size > limits.IMPORT_BYTES:
        raise InvalidInput("The file is larger than 1 GiB once unpacked, which is the limit. Split it.")
