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
from worktray.files.sizes import check_row_count
from worktray.files.source import SUFFIXES, Source, stored_file_name
from worktray.files.target import ImportedTo
from worktray.model import limits
from worktray.model.bad_rows import BadRows, Problems
from worktray.model.items import SkippedRow

__all__ = ["SUFFIXES", "BadRows", "read_items"]


@contextmanager
def read_items(
    path: str | os.PathLike[str],
    options: ImportOptions,
    queue: ImportedTo,
    *,
    file_name: str | None = None,
    zone: tzinfo | None = None,
    progress: Callable[[int], object] | None = None,
) -> Iterator[Spool]:
    """The file's items, which can be read until the `with` ends. The file itself is closed by then.

    `file_name` is the original name, if `path` is a copy. `progress` is called with the rows read so far.
    """
    given, problems, skipped = parse_path(path, SUFFIXES), Problems(), dict[int, str]()
    with SpooledTemporaryFile(max_size=4 * limits.MIB) as file:
        spool = Spool(file, stored_file_name(file_name or given.name), options)
        with file_errors("read", given), closing(Source(given, options, queue)) as source:
            reader = FieldReader(source, zone, problems)
            for chunk, marks in source.marked_chunks(problems, skipped):
                spool.append(reader.read(chunk, marks))
                check_row_count(len(spool))
                if progress:
                    progress(len(spool))
            spool.reading = source.reading(list(reader.columns), list(reader.named_by), skipped)
            spool.settle_repeats(queue.has_unique_names, problems)
        if problems:
            raise problems.error()
        spool.warning, spool.skipped = source.warning, [SkippedRow(*row) for row in sorted(skipped.items())]
        del source, reader  # free a large sheet before the slow step of storing the items
        yield spool
