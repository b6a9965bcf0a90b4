"""Rates, such as "30/m" or "5/2s"."""

import re
from functools import lru_cache
from typing import NamedTuple

from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.times import parse_positive_duration

_RATE = re.compile(r"(\d{1,9}) ?/ ?(\d{1,6}(?:\.\d{1,3})?)? ?([a-z]*)", re.ASCII)
_UNITS = ("second", "minute", "hour", "day")


class Rate(NamedTuple):
    starts: int
    window: float
    """Seconds."""


def parse_rate(value: object) -> str:
    if not isinstance(value, str):
        raise _not_a_rate(value)
    read_rate(text := value.strip().lower())
    return text


@lru_cache(maxsize=256)
def read_rate(text: str) -> Rate:
    found = _RATE.fullmatch(text)
    if not found:
        raise _not_a_rate(text)
    starts, count, unit = found.groups("")
    if unit not in ("s", "m", "h", "d"):
        meant = [name[0] for name in _UNITS if unit[:2] == name[:2] or unit.startswith(f"{name[0]}r")]
        raise _not_a_rate(text, f" Did you mean '{starts}/{count}{meant[0]}'?" if meant else "")
    if not int(starts):
        raise InvalidInput("a rate needs at least one start. To hand nothing out, pause the queue.")
    return Rate(int(starts), parse_positive_duration(f"{count or 1}{unit}"))


def _not_a_rate(value: object, hint: str = "") -> InvalidInput:
    return InvalidInput(f"{shown(value)} is not a rate. Write it as 30/m, 5/2s, 100/h or 1000/d.{hint}")
