"""`Start`, which has every block."""

from contextlib import suppress
from typing import Any, Self, Unpack

from worktray.blocks.inputs import WholeNumber, filled
from worktray.blocks.levels import Levels, Outputs, block
from worktray.blocks.messages import MessageBlocks
from worktray.blocks.questions import QuestionBlocks
from worktray.blocks.tasks import TaskBlocks
from worktray.blocks.work_items import WorkItemBlocks
from worktray.model.errors import Error, QueueNotFound, WrongStatus
from worktray.model.parsing.error_texts import error_text

_NEW_QUEUE: dict[str, Any] = {"unique_names": True, "max_retries": 1}


class CreatedQueue(Outputs, kw_only=True):
    queue_guid: str = ""


class Start(TaskBlocks, WorkItemBlocks, MessageBlocks, QuestionBlocks):
    """One run of a robot. It is a context manager, and is safe to share between threads."""

    @block(queue="name", unique_names="is_work_item_name_unique")
    def create_queue(
        self,
        name: str,
        *,
        is_work_item_name_unique: bool | None = None,
        max_retries: WholeNumber | None = None,
        **levels: Unpack[Levels],
    ) -> CreatedQueue:
        """Makes a work queue if it is missing: by default with unique names and one automatic retry.

        A queue that exists changes only in the settings that are given. Outputs: `queue_guid`.
        """
        given = filled(unique_names=is_work_item_name_unique, max_retries=max_retries)
        try:
            queue = self.tray.queue(name)
        except QueueNotFound:
            with suppress(WrongStatus):  # another robot has just created it: keep its settings
                return CreatedQueue(queue_guid=self.tray.create_queue(name, exist_ok=False, **_NEW_QUEUE | given).id)
            queue = self.tray.queue(name)
        return CreatedQueue(queue_guid=(queue.configure(**given) if given else queue).id)

    def close(self) -> None:
        """Abandons the items that are still held, stops the workflow instance, and disconnects."""
        self._close("Its robot closed without saying how the item ended.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, *_: object) -> None:
        if error is None:
            self.close()
            return
        with suppress(Error):  # the robot's own error matters more, and the leases will lapse
            self._close(f"Its robot stopped with {error_text(error)}")
