"""UiPath Orchestrator's queue routes, as a translation onto the dispatch."""

from worktray.server.uipath.routing import PREFIX, OData

__all__ = ["PREFIX", "OData"]
