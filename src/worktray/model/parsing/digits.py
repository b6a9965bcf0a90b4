"""Reading JSON text without changing a number's digits, so that 10.10 and 12345678901234567.89 are written as given.

Python programs get ordinary floats. The server, the command line and exports only pass JSON on, and keep the digits.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import msgspec

from worktray.model.errors import shown

_LONGEST_NUMBER = 1000  # with an exponent of three digits, PostgreSQL can still compare it
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode
_is_keeping = ContextVar("is_keeping_digits", default=False)
is_keeping_digits = _is_keeping.get


@contextmanager
def keeping_digits() -> Iterator[None]:
    """The items and messages that this thread or task reads inside the block hold `ExactFloat`s."""
    before = _is_keeping.set(True)
    try:
        yield
    finally:
        _is_keeping.reset(before)


class ExactFloat(float):
    """A float that remembers the text it was read from. `wire.encode` and `parse_json` write that text."""

    __slots__ = ("text",)
    text: str

    def __repr__(self) -> str:
        return self.text


def read_float(text: str) -> float:
    """Returns a plain float if it round-trips to the same digits, and otherwise an `ExactFloat`."""
    number = float(text)
    if _encode(number) == text.encode():
        return number
    exact = ExactFloat(number)
    exact.text = text
    return exact


_decode_with_digits = msgspec.json.Decoder(float_hook=read_float).decode


def decode_stored(text: str | bytes) -> Any:
    """Decodes JSON that was validated when it was stored."""
    value = _decode(text)
    return value if _round_trips(value, text) else _decode_with_digits(text)


def decode_input(text: str | bytes) -> Any:
    """Raises `msgspec.DecodeError` if it is not JSON, or if reading it would lose a value."""
    value = _decode(text)
    if _round_trips(value, text):
        return value
    return _strict_decoder()(text if isinstance(text, str) else text.decode())


@cache
def _strict_decoder() -> Callable[[str], Any]:
    import json  # only this parser can detect duplicate keys

    return json.JSONDecoder(parse_float=read_input_float, object_pairs_hook=refuse_conflicting_keys).decode


def _round_trips(value: object, text: str | bytes) -> bool:
    """Whether the value encodes back to this text, so nothing was lost. A fast path that most JSON takes."""
    return _encode(value) == (text.encode() if isinstance(text, str) else text)


def read_input_float(text: str) -> float:
    """The `parse_float` hook for the json module."""
    exponent = text.lower().partition("e")[2].lstrip("+-0")
    if len(text) > _LONGEST_NUMBER or len(exponent) > 3:
        raise msgspec.DecodeError(f"the number {shown(text)} has too many digits")
    return read_float(text)


def refuse_conflicting_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` for the json module that refuses a duplicate key with different values."""
    members = dict(pairs)
    if len(members) < len(pairs):
        for key, value in pairs:
            if value is not members[key] and repr(value) != repr(members[key]):
                raise msgspec.DecodeError(f"the key {shown(key)} is there twice, with different values")
    return members
