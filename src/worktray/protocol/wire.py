"""Operations and answers as JSON."""

import json
import re
from functools import cache
from typing import Any

import msgspec

from worktray.model.parsing.digits import ExactFloat, is_keeping_digits, read_float
from worktray.model.parsing.json_text import JsonText
from worktray.model.parsing.times import When


def _plain(value: object) -> object:
    if isinstance(value, JsonText):
        return msgspec.Raw(value.encode())
    if isinstance(value, ExactFloat):
        return msgspec.Raw(value.text)
    if isinstance(value, When):
        return value.to_value()
    if isinstance(value, str):
        return str.__str__(value)
    raise NotImplementedError(type(value))


encode = msgspec.json.Encoder(enc_hook=_plain).encode


def decoder(answer_type: Any, keeps_digits: bool = False) -> msgspec.json.Decoder[Any]:
    return _decoder(answer_type, keeps_digits or is_keeping_digits())


@cache
def _decoder(answer_type: Any, keeps_digits: bool) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(answer_type, float_hook=read_float if keeps_digits else None)


def ascii_json(data: object) -> str:
    """JSON with everything outside ASCII escaped, so that it reads the same in every encoding."""
    return re.sub(r"[^ -~]+", lambda letters: json.dumps(letters[0])[1:-1], spaced_json(data))


def spaced_json(data: object) -> str:
    return msgspec.json.format(encode(data), indent=0).decode()
