"""A tray: one database or server, with its queues and workflows."""

import os
from collections.abc import Iterable
from typing import Any, Self, Unpack, overload
from uuid import UUID

from msgspec import structs

from worktray.client import assets, workflow
from worktray.client.applying import Declared, apply_operation
from worktray.client.arguments import merged
from worktray.client.assets import Assets
from worktray.client.backends.base import open_backend, resolve_url
from worktray.client.blocking import off_loop
from worktray.client.held_item import HeldItem
from worktray.client.item import Item
from worktray.client.link import Link
from worktray.client.machines import Machine
from worktray.client.paging import walk
from worktray.client.queue import Queue
from worktray.client.records import Records
from worktray.client.subscribing import Subscribing
from worktray.client.tokens import Grants, People, Tokens
from worktray.client.workflow import MessageType, Workflow
from worktray.model.alerts import Alert
from worktray.model.errors import InvalidInput
from worktray.model.filters import FilterArguments
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import Duration, Label
from worktray.model.parsing.times import DurationLike, TimeLike
from worktray.model.reports import Robot
from worktray.model.setting_arguments import SettingArguments
from worktray.model.workflows import Message, WorkflowInfo
from worktray.protocol.operations import items, moving, queues, work, workflows
from worktray.protocol.operations.alerts import ListAlerts
from worktray.protocol.operations.applying import Change, GetWorkload, Workload
from worktray.protocol.operations.machines import GetMachine, ListMachines
from worktray.protocol.operations.questions import ListQuestions

PathLike = str | os.PathLike[str]


class _Options(Checked, kw_only=True):
    worker: Label | None
    timeout: Duration


def connect(
    url: PathLike | None = None,
    *,
    token: str | None = None,
    worker: str | None = None,
    ca_file: PathLike | None = None,
    create: bool = True,
    timeout: DurationLike = 60,
) -> "Tray":
    """Opens the tray at a file's path, a `postgresql://` or `http(s)://` URL, or `":memory:"`.

    `url` defaults to `WORKTRAY_URL`, and then to `worktray.db`. A server needs a `token` (`WORKTRAY_TOKEN`), and its
    certificate is checked against the system's CAs and `ca_file` (`WORKTRAY_CA_FILE`). `worker` is the caller's
    name in items and their history, by default `user@host:pid`. With `create=False` a missing database is an error.
    `timeout` is how long a call keeps retrying during an outage or while the database is locked.
    """
    options = _Options.parse({"worker": worker, "timeout": timeout})
    token = token or os.environ.get("WORKTRAY_TOKEN")
    trusted = os.fspath(ca_file) if ca_file else os.environ.get("WORKTRAY_CA_FILE")
    return Tray(Link(open_backend(resolve_url(url), token, trusted, create, options.timeout), options.worker))


def asset(name: str) -> Any:
    """An asset's present value. A secret one is from then on hidden in this process's errors and logs.

    In a robot's session or handler it comes from that robot's tray, and elsewhere from `WORKTRAY_URL`.
    """
    if link := assets.robots_link.get():
        return assets.read(link, name)
    with connect(create=False) as tray:
        return assets.read(tray._link, name)


class Tray(Records, Subscribing):
    """One database or server. It is a context manager, and is safe to share between threads."""

    def __init__(self, link: Link) -> None:
        self._link, link.tray = link, self
        self.tokens = Tokens(link)
        self.grants = Grants(link)
        self.people = People(link)
        self.assets = Assets(link)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections, and stops renewing leases."""
        self._link.close()

    @property
    def worker(self) -> str:
        """The name under which this tray takes items."""
        return self._link.worker

    def create_queue(self, name: str, *, exist_ok: bool = True, **settings: Unpack[SettingArguments]) -> Queue:
        """Returns the queue, and creates it if it is missing. The given settings are applied, and others left alone.

        With `exist_ok=False`, a queue that exists raises `WrongStatus` and is not changed.
        """
        operation = queues.CreateQueue.parse(merged(settings, queue=name, exist_ok=exist_ok))
        return Queue(self._link, self._link.call(operation))

    def queue(self, name_or_id: str | UUID) -> Queue:
        """One queue, by its name or id."""
        return Queue(self._link, self._link.call(queues.GetQueue.parse({"queue": name_or_id})))

    def queues(self) -> list[Queue]:
        """Every queue, in the order of their names."""
        return [Queue(self._link, data) for data in self._link.call(queues.ListQueues())]

    @overload
    def item(self, id: str | int | UUID, claim: str) -> HeldItem: ...
    @overload
    def item(self, id: str | int | UUID, claim: str | None = None) -> Item: ...
    def item(self, id: str | int | UUID, claim: str | None = None) -> Item:
        """One item, by its GUID or number. With `claim`, this process acts as its holder."""
        if claim is None:
            return Item(self._link, self._link.call(items.GetItem.parse({"id": id})))
        return HeldItem(self._link, self._link.call(work.Hold.parse({"id": id, "claim": claim})))

    def questions(
        self,
        of: str | Iterable[str] | None = None,
        *,
        queue: str | UUID | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> list[Item]:
        """The items that wait for an approval or a message, oldest first. Each has its `question`.

        With `of`, only the approvals of these groups. An approver's token never gets those of other groups.
        """
        operation = ListQuestions.parse({"of": of, "queue": queue, "limit": limit, "offset": offset})
        return [Item(self._link, data) for data in self._link.call(operation)]

    def robots(self, since: TimeLike | None = None) -> list[Robot]:
        """Each robot's held items, when it was last seen, and how many items it did. By default, the last 24 hours."""
        return self._link.call(queues.ListRobots.parse({"since": since}))

    def machines(self) -> list[Machine]:
        """Every machine on which `worktray up` runs or has run, in the order of their names."""
        return [Machine(self._link, data) for data in self._link.call(ListMachines())]

    def machine(self, name: str) -> Machine:
        """One machine, to give it an order or to read its log."""
        return Machine(self._link, self._link.call(GetMachine.parse({"machine": name})))

    def workload(
        self, *queues: str, parked: bool = False, count_up_to: int = 1000, **filters: Unpack[FilterArguments]
    ) -> list[Workload]:
        """The queues, of those named or of all, from which a take with these filters would get an item."""
        arguments = merged(filters, queues=queues or None, parked=parked, count_up_to=count_up_to)
        return self._link.call(GetWorkload.parse(arguments))

    def apply(
        self, name: str, queues: Declared, *, subscriptions: Declared | None = None, dry_run: bool = False
    ) -> list[Change]:
        """Applies a file's queues as `worktray up` does, in one commit, and returns the changes.

        `queues` maps each queue's name to its settings, among which `schedules` maps names to schedules' arguments.
        `subscriptions` maps each subscription's name to its arguments.
        """
        return self._link.call(apply_operation(name, queues, subscriptions or {}, dry_run))

    def alerts(self) -> list[Alert]:
        """The refused files, stuck inboxes, failing robots and silent machines that need a person, newest first."""
        return self._link.call(ListAlerts())

    def start_workflow(
        self,
        name: str | None = None,
        *,
        id: str | UUID | None = None,
        task_id: str | UUID | None = None,
        step_id: str | UUID | None = None,
        lease: DurationLike = 60,
    ) -> Workflow:
        """Starts a workflow instance, or resumes the one with this `id`."""
        arguments = {"name": name, "task_id": task_id, "step_id": step_id, "lease": lease}
        operation = workflows.StartWorkflow.parse(arguments if id is None else {**arguments, "id": id})
        return Workflow(self._link, self._link.call(operation))

    def workflows(self, name: str | None = None, running: bool | None = None) -> list[WorkflowInfo]:
        """The workflow instances that match, with their ids."""
        operation = workflows.ListWorkflows.parse({"name": name, "running": running})
        found = page = self._link.call(operation)
        while len(page) == operation.limit:
            page = self._link.call(structs.replace(operation, after=page[-1].id))
            found += page
        return found

    def delete_workflow(self, id: str | UUID) -> None:
        """Deletes an instance that is not running, with its mailboxes and messages."""
        self._link.call(workflows.DeleteWorkflow.parse({"workflow": id}))

    def send(
        self,
        mailbox: str | UUID,
        body: Any,
        *,
        to: str | UUID,
        type: MessageType = None,
        ttl: DurationLike | None = None,
    ) -> Message:
        """Sends a message from outside any workflow."""
        return workflow.send(self._link, {"workflow": to, "mailbox": mailbox}, body, type, ttl)

    def messages(self, workflow_id: str | UUID, mailbox: str | UUID | None = None) -> list[Message]:
        """Every message that an instance was sent, with its `state`, in the order sent."""
        operation = workflows.ListMessages.parse({"workflow": workflow_id, "mailbox": mailbox})
        return list(walk(self._link.call, operation))

    def rotate_key(self) -> int:
        """Encrypts every secret again with the first key of `WORKTRAY_KEY`, and returns how many needed that.

        Robots go on working meanwhile. If it was cut off, call it again.
        """
        return assets.rotate_key(self._link)

    @off_loop
    def backup(self, path: PathLike) -> None:
        """Writes a consistent copy into a new SQLite file, while robots work. Its queues are paused."""
        from worktray.client.copying import back_up

        back_up(os.fspath(path), self._link)

    @off_loop
    def copy(self, url: PathLike) -> None:
        """Copies everything into an empty database: a SQLite file or PostgreSQL. The copy's queues are paused."""
        self._link.backend.copy_to(_copy_target(url), self.worker)

    @off_loop
    def move(self, url: PathLike) -> None:
        """Moves everything into an empty database, while robots work. From then on, this tray refuses changes.

        If a move was cut off, calling this again finishes it.
        """
        from worktray.client.copying import move

        move(self._link, _copy_target(url))

    def undo_move(self) -> bool:
        """Lets this tray accept changes again. If its move had finished, this pauses its queues and returns True."""
        return self._link.call(moving.UndoMove())


def _copy_target(url: PathLike) -> str:
    if url == ":memory:":
        raise InvalidInput("A copy in memory would be gone at once. Name a file, or a PostgreSQL database.")
    return os.fspath(url)
