"""Operations and answers as JSON."""

from functools import cache
from typing import Any

import msgspec

from worktray.model.parsing.json_text import JsonText
from worktray.model.parsing.times import When


def _plain(value: object) -> object:
    if isinstance(value, JsonText):
        return msgspec.Raw(value.encode())
    if isinstance(value, When):
        return value.to_value()
    if isinstance(value, str):
        return str.__str__(value)
    raise NotImplementedError(type(value))


encode = msgspec.json.Encoder(enc_hook=_plain).encode


@cache
def decoder(answer_type: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(answer_type)
