"""The web console. It holds no rules: each page builds operations, and sends them through the dispatch."""

from starlette.routing import Route

from worktray.server.console import static_files
from worktray.server.console.pages import (
    alerts,
    approvals,
    assets,
    audit,
    batches,
    bulk,
    evidence,
    exporting,
    importing,
    item,
    item_table,
    overview,
    queue,
    report,
    results,
    robots,
    schedules,
    settings,
    signing_in,
    subscriptions,
    tokens,
    workflows,
)
from worktray.server.console.serving import Page, Pages

PAGES = [
    Page("", overview.show),
    Page("sign-in", signing_in.show, signing_in.sign_in, is_public=True),
    Page("sign-out", signing_in.go_home, signing_in.sign_out),
    Page("new-queue", settings.show_new, settings.create),
    Page("queues/{queue}", queue.show, queue.pause_or_resume),
    Page("queues/{queue}/items", item_table.show),
    Page("queues/{queue}/alerts", alerts.show, alerts.dismiss),
    Page("queues/{queue}/batches", batches.show),
    Page("queues/{queue}/bulk/{action}", bulk.show, bulk.carry_out),
    Page("queues/{queue}/import", importing.show, importing.preview_or_add, takes_file=True),
    Page("queues/{queue}/results", results.show, results.download, takes_file=True),
    Page("queues/{queue}/export", exporting.download),
    Page("queues/{queue}/pause", queue.show_pause, queue.pause_or_resume),
    Page("queues/{queue}/schedules", schedules.show),
    Page("queues/{queue}/schedule", schedules.show_form, schedules.save),
    Page("queues/{queue}/remove-schedule", schedules.show_removal, schedules.remove),
    Page("queues/{queue}/settings", settings.show, settings.save),
    Page("queues/{queue}/delete", settings.show_deletion, settings.delete),
    Page("items/{id}", item.show),
    Page("items/{id}/file", item.download),
    Page("items/{id}/log", evidence.show_log),
    Page("items/{id}/evidence", evidence.download),
    Page("items/{id}/{action}", item.show_action, item.carry_out),
    Page("approvals", approvals.show, approvals.decide),
    Page("approvals/{id}", approvals.show_one, approvals.decide),
    Page("report", report.show),
    Page("report/export", report.download),
    Page("audit", audit.show),
    Page("audit/export", audit.download),
    Page("robots", robots.show),
    Page("workflows", workflows.show_all),
    Page("workflows/{id}", workflows.show),
    Page("workflows/{id}/delete", workflows.show_deletion, workflows.delete),
    Page("subscriptions", subscriptions.show, subscriptions.submit),
    Page("edit-subscription", subscriptions.show_edit, subscriptions.edit),
    Page("remove-subscription", subscriptions.show_removal, subscriptions.remove),
    Page("assets", assets.show),
    Page("assets/edit", assets.show_form, assets.save),
    Page("assets/delete", assets.show_deletion, assets.delete),
    Page("tokens", tokens.show, tokens.create),
    Page("tokens/{id}/revoke", tokens.show_revocation, tokens.revoke),
]


def routes(pages: Pages) -> list[Route]:
    return [Route("/static/{name}", static_files.serve), *map(pages.route, PAGES)]
