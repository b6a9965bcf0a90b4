"""A queue's methods that import and export files."""

import os
from collections.abc import Callable
from typing import Unpack

from msgspec import structs

from worktray.client.arguments import merged
from worktray.client.blocking import off_loop
from worktray.client.link import Link
from worktray.client.paging import walk
from worktray.model.enums import Status
from worktray.model.filters import FilterArguments
from worktray.model.items import Added
from worktray.model.keyword_arguments import ImportArguments
from worktray.protocol.operations import items as item_ops
from worktray.support.log import log

Progress = Callable[[int], object]


class QueueFiles:
    """A part of `Queue`."""

    _link: Link
    name: str

    @off_loop
    def import_file(
        self,
        path: str | os.PathLike[str],
        *,
        dry_run: bool = False,
        progress: Progress | None = None,
        key: str | None = None,
        before_commit: Callable[[], object] | None = None,
        **options: Unpack[ImportArguments],
    ) -> Added:
        """Adds an item for each row of a CSV, TSV, Excel, ODS, JSON or JSON Lines file: all of them or none.

        A second import with the same `key` changes nothing. `before_commit` is called once the file is read and closed.
        If it raises, nothing is imported.
        """
        from worktray.files.importing import read_items
        from worktray.files.options import ImportOptions
        from worktray.files.target import ImportedTo

        parsed, queue = ImportOptions.parse(options), ImportedTo(self.name, self._link.call)
        with read_items(path, parsed, queue, progress=progress) as rows:
            if rows.warning:
                log().warning("%s", rows.warning)
            operation = rows.operation(self.name, dry_run=dry_run, key=key)
            if before_commit:
                before_commit()
            return structs.replace(self._link.call(operation), skipped=rows.skipped)

    @off_loop
    def export_results(
        self, source: str | os.PathLike[str], path: str | os.PathLike[str], **options: Unpack[ImportArguments]
    ) -> dict[Status, int]:
        """Writes a copy of an imported file with each row's outcome beside it.

        It is read as its import read it, so it needs no options. Returns how many rows have an item in each status.
        """
        from worktray.files.options import ImportOptions
        from worktray.files.results import write_results
        from worktray.files.target import ImportedTo

        return write_results(source, path, ImportOptions.parse(options), ImportedTo(self.name, self._link.call)).counts

    @off_loop
    def export_file(
        self, path: str | os.PathLike[str], *, progress: Progress | None = None, **filters: Unpack[FilterArguments]
    ) -> int:
        """Writes the matches to a CSV, Excel, JSON or JSON Lines file, and returns how many."""
        from worktray.files.exporting import write_items

        first_page = item_ops.Scan.parse(merged(filters, queue=self.name))
        return write_items(path, lambda: walk(self._link.call, first_page), progress=progress)
