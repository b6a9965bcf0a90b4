"""Finds the names that occur more than once in a file."""

from array import array
from collections.abc import Iterable, Iterator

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
