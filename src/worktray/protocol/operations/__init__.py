"""Every call that worktray answers, declared once with its arguments, answer, route and least role."""

from typing import Any

from worktray.protocol.operations.base import OPERATIONS, Operation


def all_operations() -> list[type[Operation[Any]]]:
    from importlib import import_module
    from pkgutil import iter_modules

    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return OPERATIONS
