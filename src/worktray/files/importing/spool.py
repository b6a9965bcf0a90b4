"""Checked items, kept in a temporary file until they are stored."""

import pickle
from array import array
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, repeat
from typing import IO

from worktray.files.bad_rows import Problems
from worktray.files.importing.item_fields import Fields
from worktray.model import limits
from worktray.model.errors import InvalidInput, shown
from worktray.model.items import ImportedItem
from worktray.model.parsing.json_text import JsonText

_LARGEST = 8 * limits.IMPORT_BYTES


class Spool(Collection[ImportedItem]):
    """Filled with `append`, closed with `settle_repeats`, and then read any number of times."""

    def __init__(self, file: IO[bytes], batch: str | None) -> None:
        self._file, self._batch = file, batch
        self.doubt: str | None = None
        """What a person should check, although every row is good."""
        self._end = 0
        self._repeats = Repeats()
        self._is_made = bytearray()
        self._counts = array("I")  # of each row among identical ones with no name; empty if none repeats

    def __len__(self) -> int:
        return len(self._is_made)

    def __contains__(self, item: object) -> bool:
        return any(item == mine for mine in self)

    def __iter__(self) -> Iterator[ImportedItem]:
        return chain.from_iterable(self._items(first, fields) for first, fields in self._read())

    def append(self, fields: Fields) -> None:
        self._repeats.add(fields.names, len(self))
        self._is_made.extend(fields.is_made)
        pickle.dump(tuple(fields), self._file, pickle.HIGHEST_PROTOCOL)
        self._end = self._file.tell()
        if self._end > _LARGEST:
            raise InvalidInput("The rows are far over 1 GiB, as each repeats the headers. Split the file.")

    def settle_repeats(self, unique_names: bool, problems: Problems) -> None:
        """Counts off identical rows that have no name, and reports different rows that share one."""
        firsts = array("I")
        for index, first, count in self._repeats:
            if self._is_made[index] and self._is_made[first]:
                self._counts = self._counts or array("I", [0]) * len(self)
                self._counts[index] = count
            elif unique_names:
                firsts = firsts or array("I", range(len(self)))
                firsts[index] = first
        self._repeats = Repeats()
        if firsts:
            self._report_different(firsts, problems)

    def _report_different(self, firsts: "array[int]", problems: Problems) -> None:
        numbers, contents = array("I"), array("q")
        for start, fields in self._read():
            numbers.extend(fields.numbers)
            contents.extend(map(hash, fields.payloads))
            for index, name in enumerate(fields.names, start):
                if contents[index] != contents[firsts[index]]:
                    problems.add(
                        numbers[index],
                        f"it has the name {shown(name)}, as row {numbers[firsts[index]]} has, but other "
                        'values. Pass a `name` pattern that tells them apart, such as "{Reference}/{ID}", '
                        "or give the queue the setting unique_names=False.",
                    )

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
        names, batch = fields.names, self._batch
        if counts := self._counts[first : first + len(names)]:
            names = [f"{name}-{count}" if count else name for name, count in zip(names, counts, strict=True)]
        optional = (fields.priorities, fields.deadlines, fields.not_befores, fields.tags)
        rows = zip(
            fields.numbers,
            map(JsonText, fields.payloads),
            names,
            fields.is_made,
            *(column or repeat(None) for column in optional),
            strict=False,
        )
        return [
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
            )
            for row, payload, name, is_made, priority, deadline, not_before, tags in rows
        ]


_BUCKETS = 256


class Repeats:
    """Finds the names that repeat among millions, in twelve bytes for each: a set would take a hundred."""

    def __init__(self) -> None:
        self._hashes = [array("q") for _ in range(_BUCKETS)]
        self._indexes = [array("I") for _ in range(_BUCKETS)]

    def add(self, names: Sequence[str], first_index: int) -> None:
        hashes, indexes = self._hashes, self._indexes
        for index, hashed in enumerate(map(hash, names), first_index):
            bucket = hashed % _BUCKETS
            hashes[bucket].append(hashed)
            indexes[bucket].append(index)

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        """For each repeat: its index, the index of the first with its name, and its count among them."""
        for hashes, indexes in zip(self._hashes, self._indexes, strict=True):
            if len(set(hashes)) == len(hashes):
                continue
            seen: dict[int, tuple[int, int]] = {}
            for hashed, index in zip(hashes, indexes, strict=True):
                first, count = seen.get(hashed, (index, 0))
                seen[hashed] = first, count + 1
                if count:
                    yield index, first, count + 1
