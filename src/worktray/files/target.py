"""The queue that a file is imported to, and what the readers of files ask it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from worktray.model.imports import PastImports
from worktray.protocol.operations.base import Operation
from worktray.protocol.operations.queues import GetQueue
from worktray.protocol.operations.results import GetPastImports, GetRowOutcomes, RowOutcome


class ImportedTo:
    def __init__(self, queue: str, call: Callable[[Operation[Any]], Any]) -> None:
        self._queue, self._call = queue, call

    @cached_property
    def has_unique_names(self) -> bool:
        return bool(self._call(GetQueue(queue=self._queue)).settings.unique_names)

    def past_imports(self, **about: Any) -> PastImports:
        found: PastImports = self._call(GetPastImports(queue=self._queue, **about))
        return found

    def outcomes(self, **wanted: Any) -> list[RowOutcome]:
        return list(self._call(GetRowOutcomes(queue=self._queue, **wanted)))
