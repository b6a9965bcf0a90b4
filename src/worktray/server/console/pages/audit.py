"""The audit trail: who changed what, newest first."""

from msgspec import structs
from starlette.responses import Response

from worktray.client.paging import walk
from worktray.files.exporting.records import write_audit
from worktray.model.errors import InvalidInput, QueueNotFound
from worktray.protocol.operations.records import ListAudit, audit_actions
from worktray.server.console.page_request import PageRequest
from worktray.server.console.pages.exporting import as_download

_PAGE = 50
_LABELS = {
    "since": "From",
    "until": "To",
    "who": "Who",
    "queue": "Queue",
    "name": "Item's name",
    "item": "Item's number",
    "action": "Action",
}


def show(request: PageRequest) -> Response:
    request.require("read audit")
    request.labels = _LABELS
    found = []
    try:
        first_page = structs.replace(_chosen(request, after=request.query.get("after")), newest_first=True, limit=_PAGE)
        found = request.call(first_page)
    except (InvalidInput, QueueNotFound) as error:
        request.error = error
    has_older = found and request.call(structs.replace(first_page, after=found[-1].number, limit=1))
    return request.page(
        "audit.html",
        entries=found,
        has_older=has_older,
        unknown=[] if found or request.error else _on_no_entry(request),
        filters=_filters(request),
        queues=request.queues(),
        actions=audit_actions(),
    )


def _on_no_entry(request: PageRequest) -> list[str]:
    """The filters whose text is on no entry at all. It may be misspelt, which must not read as "nobody did it"."""
    typed = {name: text for name, text in _filters(request).items() if name in ("who", "name")}
    return [name for name, text in typed.items() if not request.call(ListAudit.parse({name: text, "limit": 1}))]


def download(request: PageRequest) -> Response:
    first_page = _chosen(request)
    return as_download(
        request, f"audit {request.clock.stamp}", lambda path: write_audit(path, walk(request.call, first_page))
    )


def _filters(request: PageRequest) -> dict[str, str]:
    return {name: text for name in _LABELS if (text := request.query.get(name, "").strip())}


def _chosen(request: PageRequest, **more: object) -> ListAudit:
    filters = _filters(request)
    times = {name: request.clock.from_field(name, filters[name]) for name in ("since", "until") if name in filters}
    request.clock.require_order(times.get("since"), times.get("until"), "until")
    return ListAudit.parse(dict(filters, **times, **more))
