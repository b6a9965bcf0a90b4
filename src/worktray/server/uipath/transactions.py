"""StartTransaction, SetTransactionProgress and SetTransactionResult."""

from typing import Any

from msgspec import UNSET, structs

from worktray.model import limits
from worktray.model.enums import Role, Status
from worktray.model.errors import InvalidInput, NotHolder, WrongStatus
from worktray.model.ids import new_claim
from worktray.model.items import ItemData
from worktray.model.parsing.error_texts import error_text
from worktray.model.parsing.fields import parse_item_id
from worktray.model.parsing.patterns import escape
from worktray.model.parsing.text import parse_label, parse_name_or_guid
from worktray.protocol import wire
from worktray.protocol.operations.items import GetItem, Update
from worktray.protocol.operations.work import AddAndTake, Fail, Postpone, Succeed, Take
from worktray.server.uipath.fields import (
    Fields,
    new_item,
    one_of,
    parse_content,
    parse_date,
    parse_flag,
    parse_reference,
)
from worktray.server.uipath.request import Request
from worktray.server.uipath.shapes import BEFORE_DETAILS, Shape, item_shape

_parse_option = one_of("Equals", "StartsWith")


async def start(request: Request) -> Shape | None:
    operation, robot = await request.read(_read_start)
    if robot:
        request.caller = structs.replace(request.caller, worker=robot)
    item, queue = await request.call_on_queue(operation)
    return item_shape(item, queue) if item else None


def _read_start(body: Fields) -> tuple[Take | AddAndTake, str | None]:
    data = body.need("transactionData", Fields)
    queue, robot = data.need("Name", parse_name_or_guid), data.get("RobotIdentifier", parse_label)
    if data.get("SpecificContent", bool) is not None:
        return new_item(data, AddAndTake, queue=queue), robot
    reference = data.get("Reference", parse_reference)
    rest = "*" if data.get("ReferenceFilterOption", _parse_option) == "StartsWith" else ""
    return Take(queue=queue, name=reference and escape(reference) + rest), robot


async def set_progress(request: Request) -> Shape:
    stage = await request.read(lambda body: parse_label(body.need("progress", _parse_progress)))
    item_id = parse_item_id(request.key)
    try:
        await request.call(Update(id=item_id, stage=stage, by_token=True))
    except NotHolder:
        raise _refusal(await request.call(GetItem(id=item_id))) from None
    return {}


async def set_result(request: Request) -> Shape:
    ending = await request.read(lambda body: _read_result(body.need("transactionResult", Fields), request.key))
    try:
        await request.call(ending)
    except NotHolder:
        item = await request.call(GetItem(id=ending.id))
        if item.status != Status.IN_PROGRESS or not request.caller.has_role(Role.OPERATOR):
            raise _refusal(item) from None
        await request.call(structs.replace(ending, claim=None, by_token=False, force=True))
    return {}


def _refusal(item: ItemData) -> Exception:
    if item.status == Status.IN_PROGRESS:
        return NotHolder(f"Item {item.number} was taken with another token.")
    return WrongStatus(f"Item {item.number} is not in progress. It is {item.status}.")


def _read_result(result: Fields, key: str) -> Succeed | Fail | Postpone:
    progress, analytics = result.get("Progress", _parse_progress), result.get("Analytics", parse_content)
    common: dict[str, Any] = {
        "id": parse_item_id(key),
        "claim": new_claim(),
        "by_token": True,
        "result": result.get("Output", parse_content) or UNSET,
        "stage": UNSET if progress is None else parse_label(progress),
        "deadline": result.get("DueDate", parse_date) or UNSET,
        "note": error_text(f"Analytics: {analytics}") if analytics not in (None, "{}") else None,
    }
    is_successful, deferred = result.get("IsSuccessful", parse_flag), result.get("DeferDate", parse_date)
    if is_successful:
        return Succeed(**common)
    common["not_before"] = deferred or UNSET
    if exception := result.get("ProcessingException", _parse_exception):
        return Fail(**common, error=exception[0], business=exception[1])
    if deferred:
        return Postpone(**common)
    if is_successful is None:
        raise InvalidInput("transactionResult: give IsSuccessful, a ProcessingException or a DeferDate.")
    return Fail(**common, error="The robot gave no reason.")


def _parse_exception(value: object) -> tuple[str, bool] | None:
    """Returns the text, and whether it is a business exception. Accepts anything, since the SDK validates nothing."""
    if not value:
        return None
    fields = Fields(value if isinstance(value, dict) else {})
    reason, details = fields.get("Reason", _as_text) or "", fields.get("Details", _as_text)
    text = f"{reason}{BEFORE_DETAILS}{details}" if details else reason or _as_text(value)
    return error_text(text), fields.get("Type", lambda kind: _as_text(kind).lower()) == "businessexception"


def _parse_progress(value: object) -> str:
    """Orchestrator's progress is free text and a stage is a label. Truncate it, so that it never fails a result."""
    if isinstance(value, dict | list):
        raise InvalidInput("it must be text.")
    text = error_text(_as_text(value))
    return text if len(text) <= limits.NAME_LENGTH else f"{text[: limits.NAME_LENGTH - 1]}…"


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else wire.encode(value).decode()
