"""The API's description, made from the operations' declarations."""

import inspect
from collections.abc import Collection
from functools import cache
from importlib.metadata import version
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin
from uuid import UUID

import msgspec

from worktray.model.evidence import LogPart
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.json_text import JsonText
from worktray.model.parsing.text import parse_guid
from worktray.model.parsing.times import When
from worktray.protocol.http_format import (
    BACKUP_PATH,
    HEALTH_PATH,
    KEY_HEADER,
    TOGETHER_PATH,
    WORKER_HEADER,
    Problem,
    path_fields,
)
from worktray.protocol.operations import all_operations
from worktray.server.api.problems import MEDIA_TYPE

Schema = dict[str, Any]

BACKUP_TYPE = "application/vnd.sqlite3"

_SCHEMAS = "#/components/schemas/{name}"
_ABOUT_WORKER = "The robot's name, percent-encoded. By default it is the token's name."
_ABOUT_KEY = "A repeat with the same key within 24 hours gets the first answer, and changes nothing."
_TIME = msgspec.Meta(description="An ISO 8601 time, or a duration from now (PT15M).", examples=["2027-02-28T10:00:00Z"])
_LOG = msgspec.Meta(description="Text, or a list of texts or of objects with `text`, `level` and `at`.")
_AS_SENT = {JsonText: Any, LogPart: Annotated[Any, _LOG], When: Annotated[str, _TIME]}
_REFUSAL = {
    "description": "The call was refused, or the database cannot be used.",
    "content": {MEDIA_TYPE: {"schema": {"$ref": _SCHEMAS.format(name="Problem")}}},
}


def summary(operation: type[Any]) -> str:
    return " ".join((inspect.getdoc(operation) or "").split())


@cache
def description() -> bytes:
    operations: list[Any] = all_operations()
    types = [*(operation.answer_type for operation in operations), *map(_as_sent, operations), Problem]
    references, schemas = msgspec.json.schema_components(types, ref_template=_SCHEMAS)
    paths = _other_paths()
    for operation, answer in zip(operations, references, strict=False):
        entry = _entry(operation, schemas[operation.__name__], answer)
        paths.setdefault(operation.path, {})[operation.method.lower()] = entry
    document = {
        "openapi": "3.1.0",
        "info": {"title": "worktray", "version": version("worktray")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }
    return msgspec.json.encode(document)


@cache
def _as_sent(kind: Any) -> Any:
    """Maps a field's parsed type to its type in JSON."""
    origin, members = get_origin(kind), get_args(kind)
    if origin is Annotated and callable(members[1]):
        return UUID if members[1] is parse_guid else _as_sent(members[0])
    if origin in (Union, UnionType):
        return Union[tuple(map(_as_sent, members))]  # noqa: UP007
    if origin in (list, Collection, dict):
        return origin[tuple(map(_as_sent, members))]
    if isinstance(kind, type) and issubclass(kind, Checked):
        fields = [(field.name, _as_sent(field.type), _default(field)) for field in msgspec.structs.fields(kind)]
        return msgspec.defstruct(kind.__name__, fields, kw_only=True, forbid_unknown_fields=True)
    return _AS_SENT.get(kind, kind)


def _default(field: msgspec.structs.FieldInfo) -> Any:
    if isinstance(field.default, JsonText):
        return field.default.value()
    return msgspec.UNSET if field.default_factory is not msgspec.NODEFAULT else field.default


def _entry(operation: type[Any], arguments: Schema, answer: Schema) -> Schema:
    in_path = path_fields(operation.path)
    others = {name: schema for name, schema in arguments["properties"].items() if name not in in_path}
    required = [name for name in arguments["required"] if name in others]
    parameters = [_parameter(name, "path", arguments["properties"][name], True) for name in in_path]
    parameters.append(_header(WORKER_HEADER, _ABOUT_WORKER))
    if operation.writes:
        parameters.append(_header(KEY_HEADER, _ABOUT_KEY))
    entry = {
        "operationId": operation.__name__,
        "summary": summary(operation),
        "description": f"Least role: {operation.lowest_role}."
        + " Also open to a dispatcher." * operation.for_dispatchers,
        "tags": [operation.__module__.rpartition(".")[2]],
        "parameters": parameters,
        "responses": {**_successes(operation, answer), "default": _REFUSAL},
    }
    if operation.method in ("GET", "DELETE"):
        parameters += [_parameter(name, "query", schema, name in required) for name, schema in others.items()]
    elif others:
        body = {"type": "object", "properties": others, "required": required, "additionalProperties": False}
        entry["requestBody"] = {"required": bool(required), "content": {"application/json": {"schema": body}}}
    return entry


def _parameter(name: str, place: str, schema: Schema, required: bool) -> Schema:
    return {"name": name, "in": place, "required": required, "schema": schema}


def _header(name: str, about: str) -> Schema:
    return {**_parameter(name, "header", {"type": "string"}, False), "description": about}


def _successes(operation: type[Any], answer: Schema) -> Schema:
    kind, nothing = operation.answer_type, {"204": {"description": "No content."}}
    if kind in (None, NoneType):
        return nothing
    content = {"application/octet-stream": {}} if kind is bytes else {"application/json": {"schema": answer}}
    done = {"201" if operation.created else "200": {"description": "Done.", "content": content}}
    return done | nothing if NoneType in get_args(kind) else done


def _other_paths() -> dict[str, Schema]:
    def get(name: str, about: str, media_type: str, **more: object) -> Schema:
        responses = {"200": {"description": "Done.", "content": {media_type: {}}}, "default": _REFUSAL}
        return {"get": {"operationId": name, "summary": about, "tags": ["server"], "responses": responses, **more}}

    text = {"type": "string"}
    call = {"method": text, "path": text, "body": {"type": "object"}, "key": text}
    calls = {"type": "array", "items": {"type": "object", "properties": call, "required": ["method", "path"]}}
    body = {"required": True, "content": {"application/json": {"schema": calls}}}
    about = "Make several calls in one commit. It answers with each one's status and body."
    return {
        TOGETHER_PATH: {"post": get("CallTogether", about, "application/json", requestBody=body)["get"]},
        HEALTH_PATH: get("GetHealth", "Whether the server can use its database.", "application/json", security=[]),
        "/metrics": get("GetMetrics", "Figures about the token's queues, for Prometheus.", "text/plain"),
        BACKUP_PATH: get("GetBackup", "The whole tray as a SQLite file. It needs an admin of all queues.", BACKUP_TYPE),
    }
