"""For `robocorp-workitems`: set RC_WORKITEM_ADAPTER=worktray.adapters.robocorp.Adapter."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any

from robocorp.log import hide_from_output
from robocorp.tasks import get_current_task, task_cache
from robocorp.workitems import BaseAdapter, EmptyQueue, Inputs, State

from worktray.adapters.work_items import WorkItems
from worktray.client.held_item import HeldItem

_PASSWORDS = re.compile(r"://[^:/@]*:([^@]+)@|password=([^&]+)")
_LEFT_LOOP = "The robot left its loop, by break or by an exception, without releasing it."


class Adapter(WorkItems, BaseAdapter):
    def __init__(self) -> None:
        _hide_secrets()
        self._task = get_current_task()
        self._left_in_loop: set[str] = set()
        super().__init__(EmptyQueue, Inputs.__iter__)
        task_cache(self._around_task)()

    def reserve_input(self) -> str:
        while self._left_in_loop:
            super().release_input(self._left_in_loop.pop(), State.FAILED, {"message": _LEFT_LOOP})
        return super().reserve_input()

    def release_input(self, item_id: str, state: Enum, exception: Mapping[str, Any] | None = None) -> None:
        if isinstance(sys.exception(), GeneratorExit):
            # The library reports a failure however its loop ended. Only the run's end shows whether it was Ctrl-C.
            self._left_in_loop.add(item_id)
        else:
            super().release_input(item_id, state, exception)

    def add_file(self, item_id: str, name: str, content: bytes) -> None:
        self.attach(item_id, name, content)

    def _end_unreported(self, item: HeldItem) -> None:
        error = self._task.exc_info[1] if self._task and self._task.exc_info else getattr(sys, "last_value", None)
        if item.id not in self._left_in_loop:
            super()._end_unreported(item)
        elif isinstance(error, Exception):
            self._end(item, lambda: item.fail(error))
        elif self._has_passed():
            self._end(item, lambda: item.fail(_LEFT_LOOP))
        else:
            super()._end_unreported(item)

    def _has_passed(self) -> bool:
        return self._task is not None and self._task.status == "PASS"

    def _around_task(self) -> Iterator[None]:
        """Each task has its own adapter. The part after `yield` runs once the library has reported a failed task."""
        yield
        self._finish_run()


def _hide_secrets() -> None:
    """Masks worktray's secrets in Robocorp's log, which prints the values of all variables."""
    token, keys, url = (os.environ.get(f"WORKTRAY_{name}", "") for name in ("TOKEN", "KEY", "URL"))
    passwords = ("".join(found) for found in _PASSWORDS.findall(url))
    for secret in filter(None, (token, *re.split(r"[\s,]+", keys), *passwords)):
        hide_from_output(secret)
