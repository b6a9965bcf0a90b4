"""Finding an operation's handler. Any module of the engine can declare one with `@handles`."""

from importlib import import_module
from pkgutil import walk_packages
from typing import Any

from worktray import engine
from worktray.engine.context import HANDLERS, Handler
from worktray.model.operations.base import Operation


def handler_for(operation: Operation[Any]) -> Handler:
    """Loads modules only until one declares the handler, so that a robot starts quickly."""
    modules = walk_packages(engine.__path__, f"{engine.__name__}.")
    while type(operation) not in HANDLERS:
        import_module(next(modules).name)
    return HANDLERS[type(operation)]
