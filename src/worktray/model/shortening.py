"""Shortens an error or a line of a log, without leaving a piece of a secret."""

import re

from worktray.model import limits

_MARGIN = 8192  # more than a piece of a secret takes: see `hiding.spellings`
_CUT = re.compile(r"\[\.\.\. (\d[\d,]{0,20}) characters are missing \.\.\.\]")


def shortened(text: str, limit: int = limits.LOG_LINE_LENGTH) -> str:
    """Takes the middle out of a very long text. Hide secrets first, or a piece of one could remain."""
    if len(text) <= limit:
        return text
    half = limit // 2 - 50
    return _cut_out(text, half, len(text) - half)


def with_wider_cut(text: str) -> str:
    """For a text that was shortened before all secrets were known. A piece of one may border on the cut."""
    if not (cuts := list(_CUT.finditer(text))):
        return text
    return _cut_out(text, max(cuts[0].start() - _MARGIN, 0), cuts[-1].end() + _MARGIN)


def _cut_out(text: str, start: int, end: int) -> str:
    middle = text[start:end]
    missing = len(middle) + sum(int(earlier[1].replace(",", "")) - len(earlier[0]) for earlier in _CUT.finditer(middle))
    return f"{text[:start]}[... {missing:,} characters are missing ...]{text[end:]}"
