"""QueueDefinitions."""

from contextlib import suppress

from worktray.model.errors import QueueNotFound, WrongStatus, shown
from worktray.model.parsing.text import parse_name_or_guid, parse_text
from worktray.model.settings import SettingChanges
from worktray.protocol.operations.queues import CreateQueue, ListQueues
from worktray.server.uipath.errors import QueueExists
from worktray.server.uipath.fields import Fields, parse_flag
from worktray.server.uipath.options import DEFINITIONS, FOR_LISTS, FOR_ONE, read_options
from worktray.server.uipath.request import Request
from worktray.server.uipath.shapes import Shape, definition_shape, list_shape


async def create_definition(request: Request) -> Shape:
    operation = await request.read(_read_definition)
    if not await request.queues_named_like(operation.queue):
        with suppress(WrongStatus):  # another caller has just made it
            return definition_shape(await request.call(operation))
    raise QueueExists(f"The name {operation.queue!r} is already used.")


def _read_definition(body: Fields) -> CreateQueue:
    """References are unique by default, because nothing else can tell a resent add from a new one."""
    retries = body.get("MaxNumberOfRetries", _parse_retries) or 0
    return CreateQueue.parse(
        {
            "queue": body.need("Name", parse_name_or_guid),
            "exist_ok": False,
            "description": body.get("Description", parse_text) or "",
            "max_retries": retries if body.get("AcceptAutomaticallyRetry", parse_flag) else 0,
            "unique_names": body.get("EnforceUniqueReference", parse_flag) is not False,
        }
    )


def _parse_retries(value: object) -> object:
    return SettingChanges.parse({"max_retries": value}).given(["max_retries"])["max_retries"]


async def get_definition(request: Request) -> Shape:
    options = read_options(request.query, DEFINITIONS, FOR_ONE)
    for queue in await request.call(ListQueues()):
        if request.key.lower() in (str(queue.number), queue.id):
            return options.selected(definition_shape(queue))
    raise QueueNotFound(f"There is no queue with the Id {shown(request.key)}.")


async def list_definitions(request: Request) -> Shape:
    options = read_options(request.query, DEFINITIONS, FOR_LISTS)
    found = list(filter(options.condition.holds, map(definition_shape, await request.call(ListQueues()))))
    for order in reversed(options.orders):
        found.sort(key=order.field.of, reverse=order.is_descending)
    return list_shape("QueueDefinitions", map(options.selected, found[options.skip : options.end]), len(found))
