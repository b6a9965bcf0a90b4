"""Routes a request to its operation. A name may hold a slash, so the path is split before it is decoded."""

from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, NamedTuple, get_args, get_origin
from urllib.parse import unquote

import msgspec

from worktray.model import limits
from worktray.model.errors import InvalidInput
from worktray.model.evidence import LogPart
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.json_text import JsonText
from worktray.protocol.http_format import path_fields
from worktray.protocol.operations import all_operations
from worktray.server.api.problems import NoRoute, OldClient, WrongMethod

_BYTES_FOR_TEXT = 8 * limits.MIB
_BYTES_FOR_JSON = 6 * limits.JSON_BYTES  # at worst, each byte is written as \u00XX
_BYTES_FOR_FILE = 88 * limits.MIB  # base64
LARGEST_BODY = _BYTES_FOR_TEXT + 2 * _BYTES_FOR_JSON + _BYTES_FOR_FILE


class Route(NamedTuple):
    operation: type[Any]
    body_limit: int
    nullable: frozenset[str]
    """The arguments for which null is not the same as leaving them out."""


@cache
def route_of(operation: Any) -> Route:
    fields = msgspec.structs.fields(operation)
    nullable = (field.name for field in fields if type(None) in get_args(field.type) and field.default is not None)
    return Route(operation, min(_BYTES_FOR_TEXT + sum(_body_size(operation)), LARGEST_BODY), frozenset(nullable))


def _body_size(annotation: Any) -> Iterator[int]:
    if annotation is JsonText or annotation is LogPart:
        yield _BYTES_FOR_JSON
    elif annotation is bytes:
        yield _BYTES_FOR_FILE
    elif isinstance(annotation, type) and issubclass(annotation, Checked):
        for field in msgspec.structs.fields(annotation):
            yield from _body_size(field.type)
    else:
        members = get_args(annotation)[: 1 if get_origin(annotation) is Annotated else None]
        room = sum(each for member in members for each in _body_size(member))
        yield LARGEST_BODY if room and get_origin(annotation) is list else room


class Router:
    def __init__(self) -> None:
        by_path: dict[str, dict[str, Any]] = {}
        for operation in all_operations():
            by_path.setdefault(operation.path, {})[operation.method] = operation
        # For each path length, the sets of positions that hold arguments. There are few, and each costs one look-up.
        self._places: dict[int, set[tuple[int, ...]]] = {}
        self._by_shape: dict[tuple[str | None, ...], tuple[list[str], dict[str, Any]]] = {}
        for path, methods in by_path.items():
            shape = tuple(None if part.startswith("{") else part for part in path.split("/"))
            self._places.setdefault(len(shape), set()).add(tuple(at for at, part in enumerate(shape) if part is None))
            self._by_shape[shape] = path_fields(path), methods

    def find(self, method: str, raw_path: str) -> tuple[Route, dict[str, str]]:
        """The route, and the arguments in the path."""
        parts = raw_path.split("/")
        for places in self._places.get(len(parts), ()):
            shape: list[str | None] = [*parts]
            for at in places:
                shape[at] = None
            if found := self._by_shape.get(tuple(shape)):
                names, methods = found
                if method not in methods:
                    raise WrongMethod(", ".join(methods))
                return route_of(methods[method]), dict(zip(names, [decoded(parts[at]) for at in places], strict=True))
        if parts[-1] in ("succeed-and-take", "fail-and-take"):
            raise OldClient("This route is gone. Upgrade worktray on this machine, or use the route 'exchange'.")
        raise NoRoute("There is no such route. /openapi.json lists them. A slash in a name is written %2F.")


def decoded(text: str) -> str:
    try:
        return unquote(text, errors="strict")
    except UnicodeError:
        raise InvalidInput("The request holds percent-encoded text that is not UTF-8.") from None
