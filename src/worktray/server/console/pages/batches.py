"""A queue's batches, with their progress."""

from starlette.responses import Response

from worktray.protocol.operations.insights import ListBatches
from worktray.server.console.page_request import PageRequest
from worktray.server.console.pages.item_table import parse_page

_ROWS = 20


def show(request: PageRequest) -> Response:
    queue, page = request.queue(), parse_page(request.query.get("page", "1"))
    found = request.call(ListBatches(queue=queue.id, limit=_ROWS + 1, offset=_ROWS * (page - 1)))
    return request.page("batches.html", queue=queue, batches=found[:_ROWS], page=page, has_more=len(found) > _ROWS)
