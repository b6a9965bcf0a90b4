"""Reading the values of options from text, as it comes from the command line or worktray.toml."""

import sys
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec

from worktray.model import limits
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.digits import decode_input
from worktray.model.parsing.times import TimeLike, When, parse_duration, parse_stop_time, parse_time

# Indented JSON is longer than its stored form, so the tray checks the exact limit.
READ_LIMIT = 4 * limits.JSON_BYTES

_LAST_PORT = 65_535
_SWITCH_WORDS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_NOT_JSON = (msgspec.DecodeError, RecursionError, UnicodeError)


class Value(NamedTuple):
    """A kind of value. `read` raises `InvalidInput` for text that is not one."""

    name: str
    """Stands for the value in help texts."""
    read: Callable[[str], object]
    is_json: bool = False
    """In worktray.toml, it may also be written as a table."""

    def or_none(self, word: str = "none") -> "Value":
        return Value(
            f"{self.name}|{word}", lambda text: None if text.lower() == word else self.read(text), self.is_json
        )


def json_or_text(text: str) -> Any:
    try:
        return decode_input(text)
    except _NOT_JSON:
        return text


def _read_value(text: str) -> Any:
    return _parse_value(_read_file(text) if text == "-" else text)


def _parse_value(text: str) -> Any:
    """JSON, or else text. What starts like JSON must be valid JSON, because shells often strip its quotes."""
    try:
        return decode_input(text)
    except _NOT_JSON as error:
        if isinstance(error, RecursionError):
            raise InvalidInput(f"it is nested more than {limits.JSON_DEPTH} levels deep.") from None
        if text.lstrip().startswith(("{", "[")):
            raise InvalidInput(f"{error}. Check your shell's quoting, or give - and use standard input.") from None
        return text


def _read_value_file(path: str) -> Any:
    return _parse_value(_read_file(path))


def _read_file(path: str) -> str:
    """No error quotes the path or the content, because either may be a secret."""
    try:
        if path == "-":
            return _read_text(sys.stdin.buffer)
        with Path(path).open("rb") as file:
            return _read_text(file)
    except OSError as error:
        raise InvalidInput(f"{error.strerror}. Give a file's path, or - for standard input.") from None


def _read_text(file: BinaryIO) -> str:
    content = file.read(READ_LIMIT + 1)
    if len(content) > READ_LIMIT:
        raise InvalidInput("it is over the limit of 4 MiB.")
    try:
        return content.decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise InvalidInput("it is not UTF-8 text.") from None


def _read_time(text: str, looks_back: bool = False, parse: Callable[[str], When] = parse_time) -> TimeLike:
    """A span with no sign lies in the future, or with `looks_back` in the past.

    Other text is only validated, because the argument that gets it decides whether a date means its start or end.
    """
    try:
        if text.lower().endswith(("s", "m", "h", "d")) and not text.startswith(("P", "-P")):
            span = timedelta(seconds=parse_duration(text.lstrip("+-")))
            return -span if text.startswith("-") or (looks_back and not text.startswith("+")) else span
        parse(text)
        return text
    except InvalidInput:
        raise InvalidInput(
            f"{shown(text)} is not a time. Use 2027-02-28T10:00, '28.02.2027 10:00:00', or a span such as 15m or 7d."
        ) from None


def _read_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise InvalidInput(f"{shown(text)} is not a whole number.")
    return int(text)


def _read_switch(text: str) -> bool:
    if (found := _SWITCH_WORDS.get(text.strip().lower())) is None:
        raise InvalidInput(f"{shown(text)} is neither true nor false.")
    return found


def _read_header(text: str) -> object:
    return _read_number(text) if text.isdigit() or text.lower() not in _SWITCH_WORDS else _read_switch(text)


def _read_port(text: str) -> int:
    if (port := _read_number(text)) > _LAST_PORT:
        raise InvalidInput(f"{port} is not a port. Use 0 to {_LAST_PORT}.")
    return port


def _read_path(text: str) -> str:
    if not Path(text).is_file():
        raise InvalidInput(f"there is no file {shown(text)}.")
    return text


def one_of(*words: str) -> Value:
    def read(text: str) -> str:
        if text not in words:
            raise InvalidInput(f"{shown(text)} is not one of {', '.join(words)}.")
        return text

    return Value("|".join(words), read)


TEXT = Value("TEXT", str)
SWITCH = Value("true|false", _read_switch)
HEADER = Value("yes|no|ROW", _read_header)
PORT = Value("PORT", _read_port)
EXISTING_FILE = Value("FILE", _read_path)
VALUE = Value("VALUE", _read_value, is_json=True)
VALUE_FILE = Value("FILE", _read_value_file, is_json=True)
TIME = Value("TIME", _read_time)
STOP_TIME = Value("TIME", lambda text: _read_time(text, parse=parse_stop_time))
# Spans count backwards here: nothing ends in the future, and `delete --finished-to 90d` must not match everything.
PAST_TIME = Value("PAST", lambda text: _read_time(text, looks_back=True))
NUMBER = Value("N", _read_number)
DURATION = Value("DURATION", parse_duration)
WAIT = DURATION.or_none("forever")
