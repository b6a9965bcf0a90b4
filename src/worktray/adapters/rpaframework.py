"""For `RPA.Robocorp.WorkItems`: set RPA_WORKITEMS_ADAPTER=worktray.adapters.rpaframework.Adapter."""

from typing import Any

from robot.running import EXECUTION_CONTEXTS
from RPA.Robocorp import WorkItems as library

from worktray.adapters import call_stack
from worktray.adapters.work_items import WorkItems

_SIGNAL = "Execution terminated by signal"


class Adapter(WorkItems, library.BaseAdapter):
    def __init__(self) -> None:
        self._suite = EXECUTION_CONTEXTS.top and EXECUTION_CONTEXTS.top.suite
        super().__init__(library.EmptyQueue, library.WorkItems.for_each_input_work_item)
        if owner := call_stack.calling_instance(library.WorkItems):
            self._watch_loop(owner._under_iteration)

    def _watch_loop(self, is_looping: Any) -> None:
        """The loop's first input was taken when the suite started. If the loop leaves it open, its work failed."""
        clear = is_looping.clear

        def end_loop() -> None:
            self._from_loop.update(self._open)
            clear()

        is_looping.clear = end_loop

    def add_file(self, item_id: str, name: str, *, original_name: str, content: bytes) -> None:
        self.attach(item_id, name, content)

    def _has_passed(self) -> bool:
        return self._suite is not None and self._suite.end_time is not None and self._suite.passed

    def _stopped_by(self, reported: str) -> str | None:
        return "a signal" if _SIGNAL in reported else super()._stopped_by(reported)
