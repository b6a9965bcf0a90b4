"""UiPath Orchestrator's queue routes, translated into worktray's operations."""

from worktray.server.uipath.routing import PREFIX, OData

__all__ = ["PREFIX", "OData"]
