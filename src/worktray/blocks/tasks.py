"""The queue blocks of Sherpa RPA."""

import time
from collections.abc import Iterable
from typing import Any, Unpack
from uuid import UUID

from worktray.blocks.holds import put_back
from worktray.blocks.inputs import OneOrSeveral, WholeNumber, filled, flag
from worktray.blocks.levels import Levels, Outputs, block
from worktray.blocks.session import Session
from worktray.blocks.task_outputs import PRIORITIES, STATUSES, AddedTask, GotTask, got_task
from worktray.client.item import Item
from worktray.client.queue import Queue
from worktray.model.enums import Priority, Status
from worktray.model.errors import ItemNotFound, NotHolder
from worktray.model.parsing.checked import parse_argument
from worktray.model.parsing.times import DurationLike, TimeLike, parse_duration

_LOOK_AGAIN_SECONDS = 0.25
_FIELDS = {"id": "task_guid", "payload": "parameters", "not_before": "postpone", "remarks": "comment"}


class TaskBlocks(Session):
    @block(id="task_guid", name="task_name", tags="tag_filter", created_from="created_later", wait="timeout")
    def get_task_from_queue(
        self,
        queue: str | UUID,
        *,
        task_guid: str | UUID | None = None,
        task_name: str | None = None,
        task_status: OneOrSeveral | None = None,
        task_priority: OneOrSeveral | None = None,
        offset: WholeNumber = 0,
        tag_filter: str | None = None,
        created_later: TimeLike | None = None,
        take_to_work: bool = True,
        parameter_object: Any = None,
        overwrite_parameter_object: bool = False,
        error_on_no_tasks: bool = False,
        timeout: DurationLike = 0,
        **levels: Unpack[Levels],
    ) -> GotTask:
        """Gets the first task that matches, and waits `timeout` seconds for one.

        With `take_to_work` only a New task is found, and it becomes InProgress. Without it, a task of any status is
        read and left as it is. Outputs: `task_guid`, `name`, `parameters`, and `task_object`, which is empty text
        if there is no task.
        """
        overwrites = flag("overwrite_parameter_object", overwrite_parameter_object)
        must_find = flag("error_on_no_tasks", error_on_no_tasks)
        filters = filled(
            id=task_guid, name=task_name, tags=tag_filter, created_from=created_later, offset=offset or None
        )
        if task_status is not None:
            filters["status"] = STATUSES.read_several("task_status", task_status) or None
        if task_priority is not None:
            wanted = PRIORITIES.read_several("task_priority", task_priority)
            filters["priority"] = [*wanted, Priority.CRITICAL] if Priority.HIGH in wanted else wanted or None
        item: Item | None
        if not flag("take_to_work", take_to_work):
            item = _look_for(self._queue(queue), filters, parse_argument("timeout", parse_duration, timeout))
        elif item := self._queue(queue).take(wait=timeout, lease=self._lease, **filters):
            self._holds.keep(item)
        if item is not None:
            return got_task(item, _refilled(parameter_object, item.payload) if overwrites else item.payload)
        if must_find:
            raise ItemNotFound(f"Task not found in the queue {self._queue(queue).name!r}.")
        return GotTask()

    @block(**_FIELDS)
    def add_task(
        self,
        queue: str | UUID,
        *,
        name: str | int | None = None,
        parameters: Any = None,
        priority: str = "Normal",
        tags: str | Iterable[str] | None = None,
        deadline: TimeLike | None = None,
        postpone: TimeLike | None = None,
        comment: str | None = None,
        sequence: str | int | None = None,
        **levels: Unpack[Levels],
    ) -> AddedTask:
        """Adds a task, whose `parameters` are text, a table or a dictionary. Outputs: `task_guid`."""
        fields = filled(
            name=name, tags=tags, deadline=deadline, not_before=postpone, remarks=comment, sequence=sequence
        )
        item = self._queue(queue).add(parameters, priority=PRIORITIES.read("priority", priority), **fields)
        return AddedTask(task_guid=item.id)

    @block(**_FIELDS)
    def modify_task(
        self,
        task_guid: str | UUID,
        *,
        status: str | None = None,
        comment: str | None = None,
        name: str | int | None = None,
        parameters: Any = None,
        priority: str | None = None,
        tags: str | Iterable[str] | None = None,
        deadline: TimeLike | None = None,
        postpone: TimeLike | None = None,
        force: bool = False,
        **levels: Unpack[Levels],
    ) -> Outputs:
        """Changes a task's status and the fields that are given. The `comment` of a failure is also its error.

        Only the robot that took a task to work can end it, unless `force` is set.
        """
        hold = self._holds.find(task_guid)
        wanted = None if status is None else STATUSES.read("status", status)
        if wanted is None and postpone is not None:
            wanted = Status.POSTPONED
        if hold and wanted == Status.SUCCESS:
            hold.is_done = True
        changes = filled(
            name=name, payload=parameters, tags=tags, deadline=deadline, not_before=postpone, remarks=comment
        )
        if priority is not None:
            changes["priority"] = PRIORITIES.read("priority", priority)
        if flag("force", force) and not hold:
            changes.update(force=True, note=comment)
        item = hold.item if hold else self.tray.item(task_guid)
        if wanted == Status.IN_PROGRESS and not hold:
            raise NotHolder("Only taking a task makes it InProgress. Get it by its task_guid, with take_to_work.")
        try:
            if hold and hold.is_done and wanted not in (None, Status.IN_PROGRESS, Status.SUCCESS):
                hold.abandon(f"Its robot then reported the status {wanted}. {comment or ''}".strip())
            else:
                _modify(item, wanted, changes)
        finally:
            self._holds.forget_if_ended(hold)
        return Outputs()

    @block(id="task_guid")
    def delete_task(self, task_guid: str | UUID, **levels: Unpack[Levels]) -> Outputs:
        """Deletes a task with all its attempts, unless another robot holds it."""
        hold = self._holds.find(task_guid)
        (hold.item if hold else self.tray.item(task_guid)).delete()
        self._holds.forget_if_ended(hold)
        return Outputs()


def _modify(item: Item, status: Status | None, changes: dict[str, Any]) -> None:
    error = changes.get("remarks", "The robot gave no comment.")
    match status:
        case Status.SUCCESS:
            item.succeed(**changes)
        case Status.FAILED_APPLICATION | Status.FAILED_BUSINESS:
            item.fail(error, business=status == Status.FAILED_BUSINESS, **changes)
        case Status.ABANDONED:
            item.abandon(error, **changes)
        case Status.POSTPONED if "not_before" not in changes or item.status == Status.IN_PROGRESS:
            item.postpone(**changes)
        case Status.POSTPONED | Status.NEW:
            put_back(item, changes)
        case _:
            item.update(**changes)


def _look_for(queue: Queue, filters: dict[str, Any], timeout: float) -> Item | None:
    """Polls for a matching item, because reads get no wake-ups."""
    deadline = time.monotonic() + timeout
    while not (page := queue.find(limit=1, count_up_to=1, all_attempts=True, **filters)):
        left = deadline - time.monotonic()
        if left <= 0:
            return None
        time.sleep(min(left, _LOOK_AGAIN_SECONDS))
    return page[0]


def _refilled(given: Any, parameters: Any) -> Any:
    """Overwrites `given` in place if both are lists or both are dictionaries. Otherwise returns `parameters`."""
    if isinstance(given, list) and isinstance(parameters, list):
        given[:] = parameters
    elif isinstance(given, dict) and isinstance(parameters, dict):
        given.clear()
        given.update(parameters)
    else:
        return parameters
    return given
