"""Reading a request's arguments, from its path, its query and its JSON body."""

import codecs
from typing import Any
from urllib.parse import parse_qs

import msgspec
from starlette.types import Receive

from worktray.engine.receipts import Receipt
from worktray.model import limits
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.digits import decode_input
from worktray.protocol.operations.base import Operation
from worktray.protocol.operations.tokens import CreateToken
from worktray.server.api.problems import TooLarge
from worktray.server.api.routing import Route
from worktray.server.calls.bearer import Bearer

_KEY_LENGTH = 255
_MOST_VALUES = 20_000_000  # more than one item, or one part of an upload, can have


async def read_body(receive: Receive, declared: bytes, limit: int) -> bytes:
    pieces: list[bytes] = []
    size, announced = 0, int(declared) if declared.isdigit() else 0
    while max(size, announced) <= limit:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise InvalidInput("The connection closed before the whole body arrived.")
        pieces.append(message.get("body", b""))
        size += len(pieces[-1])
        if not message.get("more_body") and size <= limit:
            return b"".join(pieces)
    raise TooLarge(
        f"The body is over this call's limit of {limit // limits.MIB} MiB. Send fewer items or files at a time."
    )


class Request(msgspec.Struct, gc=False):
    route: Route
    caller: Bearer
    in_path: dict[str, str]
    query: bytes
    body: bytes
    key: bytes | None

    def parse(self) -> tuple[Operation[Any], Receipt | None]:
        arguments = in_body(self.body)
        for others in (self._in_query(), self.in_path):
            for name, value in others.items():
                if name in arguments and str(arguments[name]) != value:
                    raise InvalidInput(f"{shown(name)} is given twice, with different values.")
                arguments[name] = value
        receipt = self._receipt(self.key) if self.key is not None and self.route.operation.writes else None
        if receipt and self.route.operation is CreateToken:
            arguments.setdefault("token", self.caller.new_token(receipt.key))
        return self.route.operation.parse(arguments), receipt

    def _in_query(self) -> dict[str, Any]:
        if not self.query:
            return {}
        return {
            name: None if values == ["null"] and name in self.route.nullable else values if values[1:] else values[0]
            for name, values in in_query(self.query).items()
        }

    def _receipt(self, key: bytes) -> Receipt:
        text = key.decode("latin-1")
        if not (0 < len(text) <= _KEY_LENGTH and text.isascii() and text.isprintable()):
            raise InvalidInput(f"Idempotency-Key: use 1 to {_KEY_LENGTH} ASCII characters, such as a new GUID.")
        target = msgspec.json.encode([self.route.operation.method, self.route.operation.path, self.in_path])
        return Receipt(text, self.caller.sign(target, self.query, self.body))


def in_query(query: bytes) -> dict[str, list[str]]:
    try:
        return parse_qs(query.decode(), keep_blank_values=True, errors="strict")
    except UnicodeError:
        raise InvalidInput("The query holds percent-encoded text that is not UTF-8.") from None


def in_body(body: bytes) -> dict[str, Any]:
    # Limit the number of values too: a three-byte value takes twenty times that in memory.
    if len(body) > _MOST_VALUES and sum(map(body.count, (b",", b"[", b"{"))) > _MOST_VALUES:
        raise TooLarge(f"The body has over {_MOST_VALUES:,} commas and brackets. Send less at a time.")
    try:
        arguments = decode_input(body.removeprefix(codecs.BOM_UTF8)) if body else {}
    except msgspec.DecodeError as error:
        raise InvalidInput(f"The body cannot be read: {error}.") from None
    except UnicodeError:
        raise InvalidInput("The body is not UTF-8.") from None
    except RecursionError:
        raise InvalidInput(f"The body is nested more than {limits.JSON_DEPTH} levels deep.") from None
    if type(arguments) is not dict:
        raise InvalidInput('The body must be a JSON object of arguments, such as {"payload": …}.')
    return arguments
