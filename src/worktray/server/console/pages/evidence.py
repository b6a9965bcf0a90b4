"""What an item's robots logged and saw."""

from starlette.responses import Response

from worktray.model.evidence import AttemptEvidence, LogLine
from worktray.model.items import ItemData
from worktray.protocol.operations.evidence import ListEvidence, ReadEvidence, ReadLog
from worktray.server.console import attached_files
from worktray.server.console.page_request import PageRequest

_LAST_LINES = 15
_ATTEMPTS_WITH_LINES = 5


def of_attempts(request: PageRequest, item: ItemData) -> list[tuple[AttemptEvidence, list[LogLine]]]:
    """The item's own attempt, and then the others from the latest. The first few come with their last lines."""
    attempts = sorted(request.call(ListEvidence(id=item.id)), key=lambda each: (each.id != item.id, -each.attempt))
    return [
        (each, request.call(ReadLog(id=each.id, last=_LAST_LINES)) if place < _ATTEMPTS_WITH_LINES else [])
        for place, each in enumerate(attempts)
    ]


def show_log(request: PageRequest) -> Response:
    item = request.item()
    return request.page("log.html", item=item, queue=request.queue(item.queue), lines=request.call(ReadLog(id=item.id)))


def download(request: PageRequest) -> Response:
    operation = ReadEvidence.parse({"id": request.parts["id"], "name": request.query.get("name", "")})
    to_view = "view" in request.query and attached_files.shown_as(operation.name) == "picture"
    return attached_files.send(operation.name, request.call(operation), to_view)
