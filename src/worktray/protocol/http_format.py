"""The HTTP encoding of operations and errors, which the client and the server share."""

from functools import cache
from string import Formatter
from typing import Any
from urllib.parse import quote, urlencode

import msgspec

from worktray.model import errors
from worktray.model.items import ItemData
from worktray.model.parsing.digits import decode_stored
from worktray.protocol import wire
from worktray.protocol.operations.base import Operation

WORKER_HEADER = "Worktray-Worker"
TIMEOUT_HEADER = "Worktray-Timeout"
KEY_HEADER = "Idempotency-Key"
METHOD_HEADER = "X-HTTP-Method-Override"
HEALTH_PATH, HEALTHY = "/healthz", b'{"worktray":"ok"}'
VERSION_PATH, VERSION_ANSWER = f"{HEALTH_PATH}?version", b'{"worktray":"ok","api":3}'
"""A server before 0.3 ignores the query, and answers with `HEALTHY`."""
USER_AGENT, USER_AGENT_OF_0_2 = "worktray/3", b"worktray"
BACKUP_PATH = "/v1/backup"
TOGETHER_PATH = "/v1/together"
PROBLEM_TYPE = "urn:worktray:"

ERRORS = {
    name: kind for name, kind in vars(errors).items() if isinstance(kind, type) and issubclass(kind, errors.Error)
}

_LONGEST_QUERY = 1500  # IIS takes 2,048 characters


class Problem(msgspec.Struct, kw_only=True, omit_defaults=True):
    """An error in the format of RFC 9457. `title` is the name of its Python class."""

    type: str
    title: str
    status: int
    detail: str
    item: ItemData | None = None
    outcome_unknown: bool | None = None


class Request(msgspec.Struct, gc=False):
    method: str
    target: str
    headers: dict[str, str]
    body: bytes = b""


class CallPart(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """One of the calls in a request to `TOGETHER_PATH`. `key` is its Idempotency-Key."""

    method: str
    path: str
    body: msgspec.Raw = msgspec.Raw(b"{}")
    key: str | None = None


class AnswerPart(msgspec.Struct, gc=False):
    status: int
    body: msgspec.Raw


def request_for(operation: Operation[Any], headers: dict[str, str]) -> Request:
    in_path = {name: _segment(getattr(operation, name)) for name in path_fields(operation.path)}
    method, path, body = operation.method, operation.path.format_map(in_path), wire.encode(operation)
    if method not in ("GET", "DELETE"):
        return Request(method, path, headers, body)
    arguments = {name: value for name, value in decode_stored(body).items() if name not in in_path}
    query = urlencode({name: _as_text(value) for name, value in arguments.items()}, doseq=True)
    # Use a body if the query is too long, cannot express an empty list, or would put a claim into proxies' logs.
    if len(query) > _LONGEST_QUERY or [] in arguments.values() or "claim" in arguments:
        return Request("POST", path, {**headers, METHOD_HEADER: method}, body)
    return Request(method, f"{path}?{query}" if query else path, headers)


@cache
def path_fields(path: str) -> list[str]:
    return [name for _, name, _, _ in Formatter().parse(path) if name]


def _segment(value: object) -> str:
    segment = str(value)
    if not (segment.isascii() and segment.isalnum()):
        segment = quote(segment, safe="")
    return segment.replace(".", "%2E") if segment in (".", "..") else segment


def _as_text(value: object) -> object:
    return value if isinstance(value, str | list) else wire.encode(value)


def error_in(body: bytes) -> errors.Error | None:
    """The error that a worktray server answered with. None if something else answered."""
    try:
        problem = wire.decoder(Problem).decode(body)
    except (msgspec.DecodeError, UnicodeError):
        return None
    if not problem.type.startswith(PROBLEM_TYPE):
        return None
    kind = ERRORS.get(problem.title, errors.Error)
    if kind is errors.DuplicateName:
        return errors.DuplicateName(problem.detail, problem.item)
    if kind is errors.Unavailable:
        return errors.Unavailable(problem.detail, bool(problem.outcome_unknown))
    return kind(problem.detail)
