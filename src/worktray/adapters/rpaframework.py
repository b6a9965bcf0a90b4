"""For `RPA.Robocorp.WorkItems`: set RPA_WORKITEMS_ADAPTER=worktray.adapters.rpaframework.Adapter."""

from robot.running import EXECUTION_CONTEXTS
from RPA.Robocorp import WorkItems as library

from worktray.adapters.work_items import WorkItems

_SIGNAL = "Execution terminated by signal"


class Adapter(WorkItems, library.BaseAdapter):
    def __init__(self) -> None:
        self._suite = EXECUTION_CONTEXTS.top and EXECUTION_CONTEXTS.top.suite
        super().__init__(library.EmptyQueue, library.WorkItems.for_each_input_work_item)

    def add_file(self, item_id: str, name: str, *, original_name: str, content: bytes) -> None:
        self.attach(item_id, name, content)

    def _has_passed(self) -> bool:
        return self._suite is not None and self._suite.end_time is not None and self._suite.passed

    def _stopped_by(self, reported: str) -> str | None:
        return "a signal" if _SIGNAL in reported else super()._stopped_by(reported)
