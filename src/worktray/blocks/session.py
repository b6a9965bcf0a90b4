"""What the blocks of one `Start` share: the tray, the levels, the held items and the workflow instance."""

import threading
from contextlib import ExitStack
from typing import ClassVar
from uuid import UUID

from worktray.blocks.failed_picks import FailedPicks
from worktray.blocks.holds import Holds
from worktray.blocks.levels import read_ignores, read_message_level
from worktray.blocks.log_lines import MessageLevel
from worktray.client.queue import Queue
from worktray.client.tray import PathLike, Tray, connect
from worktray.client.workflow import Workflow
from worktray.model.errors import InvalidInput
from worktray.model.parsing.checked import parse_argument
from worktray.model.parsing.times import DurationLike, parse_positive_duration


class Session:
    _connects_at_once: ClassVar[bool] = True

    def __init__(
        self,
        url: PathLike | Tray | None = None,
        *,
        error_handling_level: str = "Handle",
        message_level: str = "Release",
        token: str | None = None,
        worker: str | None = None,
        lease: DurationLike = 60,
        workflow_name: str | None = None,
        workflow_instance_id: str | UUID | None = None,
        task_instance_id: str | UUID | None = None,
        task_step_instance_id: str | UUID | None = None,
    ) -> None:
        """`url`, `token` and `worker` are as in `worktray.connect`. A `Tray` given as `url` is used and left open.

        The two levels apply to every block whose own is `Default`. If this process dies, its items are abandoned
        and its workflow instance stops once `lease` seconds have passed. With `workflow_instance_id`, that instance
        is resumed if it exists. Others can find the instance by its `workflow_name`.
        """
        self._ignores = read_ignores(error_handling_level, default=False)
        self._message_level = read_message_level(message_level, default=MessageLevel.RELEASE)
        self._lease = parse_argument("lease", parse_positive_duration, self._read_time(lease))
        self.task_instance_id, self.task_step_instance_id = task_instance_id, task_step_instance_id
        self._url, self._token, self._worker = url, token, worker
        self._workflow_name, self._workflow_id = workflow_name, workflow_instance_id
        self._holds, self._failed_picks = Holds(), FailedPicks()
        self._queues: dict[str, Queue] = {}
        self._tray: Tray | None = None
        self._workflow: Workflow | None = None
        self._is_closed = False
        self._opening = threading.RLock()
        self._opened = ExitStack()
        if self._connects_at_once:
            self._open_tray()

    @property
    def tray(self) -> Tray:
        """The underlying `Tray`, for anything that the blocks do not cover."""
        return self._tray or self._open_tray()

    @property
    def workflow_instance_id(self) -> str:
        """The id to which others send their messages. Reading it starts the workflow instance."""
        return self._flow.id

    @property
    def _flow(self) -> Workflow:
        return self._workflow or self._start_workflow()

    def _read_time(self, value: object, is_moment: bool = False) -> object:
        """A hook for hosts with their own syntax for durations."""
        return value

    def _queue(self, name_or_id: str | UUID) -> Queue:
        key = repr(name_or_id)  # bad input need not be hashable
        if key not in self._queues:
            self._queues[key] = self.tray.queue(name_or_id)
        return self._queues[key]

    def _open_tray(self) -> Tray:
        with self._opening:
            if self._is_closed:
                raise InvalidInput("This Start is closed. Make a new one.")
            if self._tray is None:
                with ExitStack() as opened:
                    tray = self._url
                    if not isinstance(tray, Tray):
                        tray = opened.enter_context(connect(tray, token=self._token, worker=self._worker))
                    # Start at once: others may look the instance up by its name or id.
                    if self._workflow_name is not None or self._workflow_id is not None:
                        self._workflow = opened.enter_context(self._new_workflow(tray))
                    self._tray, self._opened = tray, opened.pop_all()
            return self._tray

    def _start_workflow(self) -> Workflow:
        with self._opening:
            tray = self.tray
            if self._workflow is None:
                self._workflow = self._opened.enter_context(self._new_workflow(tray))
            return self._workflow

    def _new_workflow(self, tray: Tray) -> Workflow:
        ids = {"id": self._workflow_id, "task_id": self.task_instance_id, "step_id": self.task_step_instance_id}
        return tray.start_workflow(self._workflow_name, lease=self._lease, **ids)

    def _close(self, reason: str) -> None:
        with self._opening, self._opened:
            self._is_closed, self._tray, self._workflow = True, None, None
            self._queues.clear()
            self._holds.abandon_all(reason)
