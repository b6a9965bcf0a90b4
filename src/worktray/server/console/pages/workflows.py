"""Workflow instances, with their mailboxes and messages."""

from starlette.responses import Response

from worktray.model.errors import InvalidInput
from worktray.model.workflows import WorkflowInfo
from worktray.protocol.operations.workflows import DeleteWorkflow, ListMessages, ListWorkflows
from worktray.server.console.page_request import PageRequest

_ROWS = 100


def _given(request: PageRequest, *names: str) -> dict[str, object]:
    return {name: request.query[name] for name in names if request.query.get(name, "").strip()}


def show_all(request: PageRequest) -> Response:
    found = request.call(ListWorkflows.parse(_given(request, "name", "running", "after") | {"limit": _ROWS + 1}))
    return request.page("workflows.html", workflows=found[:_ROWS], has_more=len(found) > _ROWS)


def _workflow(request: PageRequest) -> WorkflowInfo:
    for workflow in request.call(ListWorkflows.parse({"id": request.parts["id"]})):
        return workflow
    raise InvalidInput("There is no such workflow instance. It may have been deleted.")


def show(request: PageRequest) -> Response:
    workflow = _workflow(request)
    page = ListMessages.parse(_given(request, "mailbox", "after") | {"workflow": workflow.id, "limit": _ROWS})
    messages = request.call(page)
    # A page of large messages may be short, so only a query past it tells whether it is the last.
    page.after, page.limit = messages[-1].number if messages else page.after, 1
    sender_ids = {message.sender for message in messages if message.sender}
    senders = {each.id: each for sender in sender_ids for each in request.call(ListWorkflows(id=sender))}
    return request.page(
        "workflow.html", workflow=workflow, messages=messages, senders=senders, has_more=bool(request.call(page))
    )


def show_deletion(request: PageRequest) -> Response:
    request.require("delete workflows")
    return request.page("delete_workflow.html", workflow=_workflow(request))


def delete(request: PageRequest) -> Response:
    request.change(DeleteWorkflow.parse({"workflow": request.parts["id"]}))
    return request.redirect("workflows", "Deleted the workflow instance.")
