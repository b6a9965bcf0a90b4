"""Finding an operation's handler. Any module of the engine can declare one with `@handles`."""

from importlib import import_module
from pathlib import Path
from typing import Any

from worktray.engine.context import HANDLERS, Handler
from worktray.model.operations.base import Operation

_FOLDER = Path(__file__).parent


def handler_for(operation: Operation[Any]) -> Handler:
    if type(operation) not in HANDLERS:
        # Import the modules that robots need first and stop early, to keep their start fast.
        for path in sorted(_FOLDER.rglob("[!_]*.py"), key=lambda path: (path.parent.name != "items", path)):
            import_module(".".join((__package__, *path.relative_to(_FOLDER).with_suffix("").parts)))
            if type(operation) in HANDLERS:
                break
    return HANDLERS[type(operation)]
