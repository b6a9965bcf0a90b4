"""Reads a whole file into checked items, before any of them is stored."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import tzinfo
from tempfile import SpooledTemporaryFile

from worktray.files.importing.item_fields import FieldReader
from worktray.files.importing.spool import Spool
from worktray.files.options import ImportOptions
from worktray.files.paths import file_errors, parse_path
from worktray.files.result_columns import rows_with_an_outcome
from worktray.files.sizes import check_row_count
from worktray.files.source import SUFFIXES, Source
from worktray.model import limits
from worktray.model.bad_rows import BadRows, Problems
from worktray.model.items import SkippedRow
from worktray.model.parsing.error_texts import error_text

__all__ = ["SUFFIXES", "BadRows", "read_items"]


@contextmanager
def read_items(
    path: str | os.PathLike[str],
    options: ImportOptions,
    *,
    file_name: str | None = None,
    unique_names: bool = True,
    zone: tzinfo | None = None,
    progress: Callable[[int], object] | None = None,
) -> Iterator[Spool]:
    """The file's items, which can be read until the `with` ends. The file itself is closed by then.

    `file_name` is the original name, if `path` is a copy. `progress` is called with the rows read so far.
    """
    given, problems, skipped = parse_path(path, SUFFIXES), Problems(), dict[int, str]()
    with SpooledTemporaryFile(max_size=4 * limits.MIB) as file:
        # A file's name may hold characters that cannot be stored.
        spool = Spool(file, error_text(file_name or given.name).strip()[: limits.NAME_LENGTH], options)
        with file_errors("read", given), closing(Source(given, options)) as source:
            reader = FieldReader(source, options, zone, problems)
            for chunk in source.chunks(problems, skipped):
                spool.append(reader.read(chunk))
                check_row_count(len(spool))
                if progress:
                    progress(len(spool))
            if source.table and (at := source.table.header.results_at):
                spool.with_outcome = rows_with_an_outcome(source.table.grid, at)
            spool.settle_repeats(unique_names, problems)
        if problems:
            raise problems.error()
        spool.warning, spool.skipped = source.warning, [SkippedRow(*row) for row in sorted(skipped.items())]
        del source, reader  # free a large sheet before the slow step of storing the items
        yield spool
