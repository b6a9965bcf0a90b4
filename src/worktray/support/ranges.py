"""Ranges of whole numbers."""

from collections.abc import Iterable
from operator import attrgetter


def merge_ranges(ranges: Iterable[range]) -> list[range]:
    """Merges ranges that overlap or touch."""
    merged: list[range] = []
    for each in sorted(ranges, key=attrgetter("start")):
        if merged and each.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, each.stop))
        else:
            merged.append(each)
    return merged


def numbers_in_words(numbers: Iterable[int]) -> str:
    """Formats numbers as `1 to 3; 7`, which no spreadsheet mistakes for a date or a decimal."""
    ranges = merge_ranges(range(number, number + 1) for number in numbers)
    return "; ".join(f"{each[0]} to {each[-1]}" if len(each) > 1 else str(each[0]) for each in ranges)
