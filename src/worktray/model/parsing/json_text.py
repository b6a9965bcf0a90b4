"""Payloads, results and message bodies, checked once and kept as JSON text from then on."""

import math
import operator
import re
from itertools import accumulate
from typing import Any

import msgspec

from worktray.model import limits
from worktray.model.errors import InvalidInput
from worktray.model.parsing import pydantic_models
from worktray.model.parsing.digits import ExactFloat, decode_input


def _plain(value: Any) -> object:
    """The `enc_hook` for `ExactFloat`, Pydantic models, and the text and number types of numpy, lxml and the like."""
    if isinstance(value, ExactFloat):
        return msgspec.Raw(value.text)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float):
        return float(value)
    if hasattr(value, "__index__"):
        return operator.index(value)
    if pydantic_models.is_model(type(value)):
        return pydantic_models.dump(value)
    raise TypeError(f"It holds a {type(value).__name__}")


_encode = msgspec.json.Encoder(enc_hook=_plain).encode
_encode_sorted = msgspec.json.Encoder(enc_hook=_plain, order="deterministic").encode
decode = msgspec.json.Decoder().decode

_STRINGS = re.compile(rb'"[^"]*"')
_NON_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_TOO_DEEP = f"it is nested more than {limits.JSON_DEPTH} levels deep."


class JsonText(str):
    """JSON that has passed `parse_json`."""

    __slots__ = ()

    def value(self) -> Any:
        return decode(self.encode())


NULL = JsonText("null")


def parse_json(value: object) -> JsonText:
    if type(value) is JsonText:
        return value
    try:
        encoded = _encode(value)
    except RecursionError:
        raise InvalidInput(_TOO_DEEP) from None
    except UnicodeEncodeError:
        raise InvalidInput("it holds a lone surrogate, which cannot be stored. Remove it.") from None
    except (TypeError, ValueError, OverflowError, msgspec.EncodeError) as error:
        raise InvalidInput(f"it is not a JSON value. {error}.") from None
    if len(encoded) > limits.JSON_BYTES:
        raise InvalidInput(f"it has {len(encoded):,} bytes as JSON, and the limit is 4 MiB. Attach a file.")
    text = JsonText(encoded, "utf-8")
    # Each check starts with a cheap test, so that most values skip the exact one.
    if "\\" in text and "\\u0000" in text.replace("\\\\", ""):
        raise InvalidInput("it holds a NUL character, which cannot be stored. Remove it.")
    has_inner_object = text.rfind("{") > 0
    is_nested = has_inner_object or "[" in text
    if is_nested and text.count("[") + text.count("{") > limits.JSON_DEPTH and _depth(encoded) > limits.JSON_DEPTH:
        raise InvalidInput(_TOO_DEEP)
    if "null" in text and decode(encoded) != value:
        _refuse_nan(msgspec.to_builtins(value, builtin_types=[ExactFloat], enc_hook=_plain))
    if not _has_only_text_keys(value, has_inner_object):
        try:
            decode_input(encoded)
        except msgspec.DecodeError as error:
            raise InvalidInput(f"JSON turns every key into text, and then {error}.") from None
    return text


def _has_only_text_keys(value: object, has_inner_object: bool) -> bool:
    """Keys become text in JSON, so 1 and "1" would collide. Both calls below quickly raise on a non-text key."""
    try:
        if has_inner_object:
            _encode_sorted(value)
        elif isinstance(value, dict):
            "".join(value)
    except TypeError:
        return False
    return True


def _depth(encoded: bytes) -> int:
    unescaped = encoded.replace(b"\\\\", b"").replace(b'\\"', b"")
    brackets = _STRINGS.sub(b"", unescaped).translate(None, _NON_BRACKETS)
    return max(accumulate(1 if bracket in b"[{" else -1 for bracket in brackets), default=0)


def _refuse_nan(value: object) -> None:
    """msgspec writes NaN and infinity as null, which would lose them silently."""
    if isinstance(value, float) and not math.isfinite(value):
        raise InvalidInput(f"it holds {value}, and JSON has no NaN or infinity. Use None or text.")
    if isinstance(value, dict | list | tuple):
        for member in value.values() if isinstance(value, dict) else value:
            _refuse_nan(member)
