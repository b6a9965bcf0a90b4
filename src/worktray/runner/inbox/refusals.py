"""Why an inbox refuses a file, in words that suit an inbox: its options hold for every file, and not for one."""

import re
from collections import Counter
from contextlib import closing, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from worktray import InvalidInput
from worktray.files.options import ASKED_TO_SKIP, ImportOptions, reword
from worktray.files.paths import file_errors, parse_path
from worktray.files.source import SUFFIXES, Source
from worktray.files.target import ImportedTo
from worktray.model.bad_rows import BadRows, Problems

_FOR_ONE_FILE = r"`(?:skip|keep|again|changed='skip')[^`]*`"
"""Options that would drop or repeat rows of later files, unseen."""
_ALTERNATIVE = re.compile(rf",? or (?:pass )?(?:`header[^`]*` and )?{_FOR_ONE_FILE}[^.]*")
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")
_INSTEAD = (
    "Correct the file, such as by deleting a row that is no work, and put it into the inbox again. "
    "To import it as it is, use 'worktray import', which names the options for this one file."
)


def full_reason(error: InvalidInput) -> str:
    """For the refused file's .txt."""
    lines = [_without_unsafe_advice(line) for line in str(error).split("\n")]
    instead = [_INSTEAD] if re.search(_FOR_ONE_FILE, str(error)) else []
    return reword("\n".join(filter(None, [*lines, *instead])), _as_key)


def without_cells(error: InvalidInput) -> str:
    """For alerts and the log, which reach people who may not see the file. The error's own text quotes cells."""
    if isinstance(error, BadRows) and error.rows:
        first, total = error.rows[0][0], error.total
        return f"Row {first} is bad." if total == 1 else f"{total:,} rows are bad, from row {first} on."
    return "The file cannot be imported as it is."


def _without_unsafe_advice(line: str) -> str:
    """Cuts such an option from a choice of several, and otherwise ends the line before its sentence."""
    sentences = [_ALTERNATIVE.sub("", sentence) for sentence in _SENTENCE_END.split(line)]
    return " ".join(takewhile(lambda sentence: not re.search(_FOR_ONE_FILE, sentence), sentences))


def _as_key(option: str, value: str | None) -> str:
    """Spells an import option as it is written in worktray.toml."""
    if value is None:
        return f"`{option}`"
    return f"`{option} = {value.lower() if value in ('True', 'False') else value}`"


class _Rows(NamedTuple):
    """How a file's rows are read under some options."""

    work: set[int]
    gaps: Counter[int]
    """For each row of work, the columns that it alone leaves empty."""
    columns: set[str]
    skipped: dict[int, str]


def check_row_numbers(path: Path, target: ImportedTo, given: dict[str, Any]) -> None:
    """Refuses a file in which the inbox's `skip` would pass over work, or its `keep` would import a total or a note."""
    options, problems = ImportOptions.parse(given), Problems()
    if not (options.skip or options.keep):
        return
    rows = _read(path, target, options)
    asked_to_skip = {row for row, why in rows.skipped.items() if why == ASKED_TO_SKIP}
    for number in options.skip or ():
        with suppress(InvalidInput):  # without this number the file is refused, so skipping the row is right
            others = [each for each in options.skip or () if each != number]
            without = _read(path, target, structs.replace(options, skip=others))
            # Empty cells mark a title or a trailer, but work may have some too. A row that is counted from the end
            # needs one, and any other must be half empty.
            enough_gaps = 1 if number < 0 else len(without.columns) / 2
            for row in asked_to_skip & without.work:
                if without.gaps[row] < enough_gaps:
                    problems.add(row, f"it looks like work, but the inbox's skip = [{number}] would pass over it.")
    if options.keep:
        with suppress(InvalidInput):
            for row, why in _read(path, target, structs.replace(options, keep=None)).skipped.items():
                if row in rows.work:
                    problems.add(row, f"{why}, but the inbox's keep would import it as work.")
    if problems:
        raise problems.error()


def _read(path: Path, target: ImportedTo, options: ImportOptions) -> _Rows:
    rows = _Rows(set(), Counter(), set(), {})
    with file_errors("read", path), closing(Source(parse_path(path, SUFFIXES), options, target)) as source:
        for chunk in source.chunks(Problems(), rows.skipped):
            rows.work.update(chunk.numbers)
            rows.columns.update(chunk.texts)
            for cells in chunk.texts.values():
                if len(cells) > 1 and cells.count("") == 1:
                    rows.gaps[chunk.numbers[cells.index("")]] += 1
    return rows
