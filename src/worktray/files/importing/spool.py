"""Checked items, kept in a temporary file until they are stored."""

import pickle
from array import array
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, compress, repeat
from typing import IO

from worktray.files.importing.item_fields import Fields
from worktray.files.options import ImportOptions
from worktray.model import limits
from worktray.model.bad_rows import Problems
from worktray.model.errors import InvalidInput, shown
from worktray.model.imports import Reading
from worktray.model.items import ImportedItem, SkippedRow
from worktray.model.parsing.json_text import JsonText
from worktray.model.rows import naming_advice
from worktray.protocol.operations.items import AddMany

_LARGEST = 8 * limits.IMPORT_BYTES


class Spool(Collection[ImportedItem]):
    """Filled with `append`, closed with `settle_repeats`, and then read any number of times."""

    def __init__(self, file: IO[bytes], file_name: str, options: ImportOptions) -> None:
        self._file, self._file_name, self._options = file, file_name, options
        self.warning: str | None = None
        """A warning for the user, although every row is valid."""
        self.skipped: list[SkippedRow] = []
        self.reading: Reading | None = None
        self._end = 0
        self._repeats = Repeats()
        self._has_two_orders = False  # whether its names' dates may also be read with the month first
        self._with_no_id: list[tuple[str, int]] = []
        self._is_made = bytearray()
        self._counts = array("I")  # each unnamed row's ordinal among identical ones; empty if none repeats

    def __len__(self) -> int:
        return len(self._is_made)

    def __contains__(self, item: object) -> bool:
        return any(item == mine for mine in self)

    def __iter__(self) -> Iterator[ImportedItem]:
        return chain.from_iterable(self._items(first, fields) for first, fields in self._read())

    def operation(self, queue: str, dry_run: bool = False, key: str | None = None) -> AddMany:
        """The call that adds these items."""
        how = {"again": self._options.again, "changed": self._options.changed, "dry_run": dry_run, "key": key}
        operation = AddMany.parse({"queue": queue, "file": self._file_name, **how})
        operation.items, operation.reading = self, self.reading
        return operation

    def append(self, fields: Fields) -> None:
        names = _names_to_compare(fields, day_first=self._options.day_first is not False)
        indexes = range(len(self), len(self) + len(names))
        self._has_two_orders |= bool(fields.readings) and self._options.day_first is None
        if fields.marks:
            # A row that was added to returned results is numbered after its twins with an id, wherever it stands.
            has_id = [bool(mark.id) for mark in fields.marks]
            self._repeats.add(compress(names, has_id), compress(indexes, has_id))
            self._with_no_id += [(name, at) for name, at, has in zip(names, indexes, has_id, strict=True) if not has]
        else:
            self._repeats.add(names, indexes)
        self._is_made.extend(fields.is_made)
        pickle.dump(tuple(fields), self._file, pickle.HIGHEST_PROTOCOL)
        self._end = self._file.tell()
        if self._end > _LARGEST:
            raise InvalidInput("The items would be far over 1 GiB, because each repeats the headers. Split the file.")

    def settle_repeats(self, unique_names: bool, problems: Problems) -> None:
        """Numbers identical rows that have no name, and reports rows that share a given name."""
        firsts = array("I")
        self._repeats.add((name for name, _ in self._with_no_id), (at for _, at in self._with_no_id))
        month_first = Repeats()
        for start, fields in self._read() if self._has_two_orders else ():
            month_first.add(_names_to_compare(fields, day_first=False), range(start, start + len(fields.names)))
        with_given_name = (each for each in month_first if not self._is_made[each[0]])
        for index, first, count in chain(self._repeats, with_given_name):
            if self._is_made[index] and self._is_made[first]:
                self._counts = self._counts or array("I", [0]) * len(self)
                self._counts[index] = count
            elif unique_names:
                firsts = firsts or array("I", range(len(self)))
                firsts[index] = first
        self._repeats, self._with_no_id = Repeats(), []
        if firsts:
            self._report_shared(firsts, problems)

    def _report_shared(self, firsts: "array[int]", problems: Problems) -> None:
        numbers, advice = array("I", chain.from_iterable(fields.numbers for _, fields in self._read())), ""
        for start, fields in self._read():
            advice = advice or (
                "If rows with one name are separate work, pass `plain=True` to name rows by their content, or "
                f"{naming_advice(JsonText(fields.payloads[0]))}, or give the queue the setting `unique_names=False`. "
                "If a row is there twice by mistake, pass its number to `skip`."
            )
            for index, name in enumerate(fields.names, start):
                if (first := firsts[index]) != index:
                    problems.add(numbers[index], f"it has the name {shown(name)}, as row {numbers[first]} has.", advice)

    def _read(self) -> Iterator[tuple[int, Fields]]:
        """Each chunk, with the index of its first row."""
        first = position = 0
        while position < self._end:
            self._file.seek(position)
            fields = Fields(*pickle.load(self._file))  # only `append` ever wrote to this file
            position = self._file.tell()
            yield first, fields
            first += len(fields.names)

    def _items(self, first: int, fields: Fields) -> list[ImportedItem]:
        names, batch = fields.names, self._options.batch
        if counts := self._counts[first : first + len(names)]:
            names = [f"{name}-{count}" if count else name for name, count in zip(names, counts, strict=True)]
        optional = (
            fields.former_names,
            fields.former_fingerprints,
            fields.priorities,
            fields.deadlines,
            fields.not_befores,
            fields.tags,
        )
        rows = zip(
            fields.numbers,
            map(JsonText, fields.payloads),
            names,
            fields.is_made,
            fields.fingerprints,
            *(column or repeat(None) for column in optional),
            strict=False,
        )
        items = [
            ImportedItem(
                payload=payload,
                name=name,
                priority=priority,
                tags=tags,
                deadline=deadline,
                not_before=not_before,
                batch=batch,
                row=row,
                name_is_made=is_made,
                fingerprint=fingerprint,
                former_name=was_named,
                former_fingerprint=was,
            )
            for row, payload, name, is_made, fingerprint, was_named, was, priority, deadline, not_before, tags in rows
        ]
        for item, sequence in zip(items, fields.sequences or (), strict=False):
            item.sequence = sequence
        for item, usual in zip(items, fields.usual_names or (), strict=False):
            item.usual_name = usual if usual and usual != item.name else None
        for item, readings in zip(items, fields.readings or (), strict=False):
            item.readings = readings or None
        for item, mark in zip(items, fields.marks or (), strict=False):
            # With no id, a corrected row may not find its failed item, which may have been retried.
            is_lost_failure = mark.has_failed and not mark.id
            item.row_id, item.has_outcome = mark.id, mark.is_done_or_waits or is_lost_failure
        return items


def _names_to_compare(fields: Fields, day_first: bool) -> list[str]:
    """The rows' names in one spelling."""
    names = fields.names
    if fields.usual_names:
        names = [usual or name for usual, name in zip(fields.usual_names, names, strict=True)]
    if fields.readings:
        order = 0 if day_first else 1
        names = [each[order] if each else name for each, name in zip(fields.readings, names, strict=True)]
    return names


_BUCKETS = 256


class Repeats:
    """Finds the repeated names among millions, in 12 bytes for each where a set would take 100."""

    def __init__(self) -> None:
        self._hashes = [array("q") for _ in range(_BUCKETS)]
        self._indexes = [array("I") for _ in range(_BUCKETS)]

    def add(self, names: Iterable[str], at: Iterable[int]) -> None:
        """`at` has the index of each name."""
        hashes, indexes = self._hashes, self._indexes
        for index, hashed in zip(at, map(hash, names), strict=True):
            bucket = hashed % _BUCKETS
            hashes[bucket].append(hashed)
            indexes[bucket].append(index)

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        """For each repeat: its index, the index of the first with its name, and its ordinal among them."""
        for hashes, indexes in zip(self._hashes, self._indexes, strict=True):
            if len(set(hashes)) == len(hashes):
                continue
            seen: dict[int, tuple[int, int]] = {}
            for hashed, index in zip(hashes, indexes, strict=True):
                first, count = seen.get(hashed, (index, 0))
                seen[hashed] = first, count + 1
                if count:
                    yield index, first, count + 1
