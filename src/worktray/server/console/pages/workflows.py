"""Workflow instances, with their mailboxes and messages."""

from starlette.responses import Response

from worktray.model.errors import InvalidInput
from worktray.model.operations.workflows import DeleteWorkflow, ListMessages, ListWorkflows
from worktray.model.workflows import WorkflowInfo
from worktray.server.console.page_request import Visit

_ROWS = 100


def _given(visit: Visit, *names: str) -> dict[str, object]:
    return {name: visit.query[name] for name in names if visit.query.get(name, "").strip()}


def show_all(visit: Visit) -> Response:
    found = visit.call(ListWorkflows.parse(_given(visit, "name", "running", "after") | {"limit": _ROWS + 1}))
    return visit.page("workflows.html", workflows=found[:_ROWS], has_more=len(found) > _ROWS)


def _workflow(visit: Visit) -> WorkflowInfo:
    for workflow in visit.call(ListWorkflows.parse({"id": visit.parts["id"]})):
        return workflow
    raise InvalidInput("There is no such workflow instance. It may have been deleted.")


def show(visit: Visit) -> Response:
    workflow = _workflow(visit)
    page = ListMessages.parse(_given(visit, "mailbox", "after") | {"workflow": workflow.id, "limit": _ROWS})
    messages = visit.call(page)
    # A page of large messages is short, so only a look past it tells whether it is the last.
    page.after, page.limit = messages[-1].number if messages else page.after, 1
    return visit.page("workflow.html", workflow=workflow, messages=messages, has_more=bool(visit.call(page)))


def show_deletion(visit: Visit) -> Response:
    visit.require("delete workflows")
    return visit.page("delete_workflow.html", workflow=_workflow(visit))


def delete(visit: Visit) -> Response:
    visit.change(DeleteWorkflow.parse({"workflow": visit.parts["id"]}))
    return visit.redirect("workflows", "Deleted the workflow instance.")
