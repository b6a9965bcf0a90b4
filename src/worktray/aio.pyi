# Generated from the plain classes by `python -m tests.aio_stub`. Do not edit.
import builtins
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from datetime import datetime, time
from types import TracebackType
from typing import Any, Self, Unpack, overload
from uuid import UUID
from zoneinfo import ZoneInfo

from msgspec import UNSET, UnsetType

from worktray import (
    Added,
    Alert,
    Answer,
    Asset,
    AssetNotFound,
    AuditEntry,
    BatchProgress,
    BusinessError,
    Change,
    Counts,
    DuplicateName,
    Error,
    Event,
    EventType,
    Explanation,
    FailureCause,
    Failures,
    Forecast,
    Grant,
    InvalidInput,
    ItemNotFound,
    LogLine,
    MachineNotFound,
    MachineQueue,
    MachineRobot,
    MailboxNotFound,
    Message,
    MessageState,
    NotAllowed,
    NotDone,
    NotHolder,
    PersonInfo,
    Priority,
    Question,
    QueueNotFound,
    ReportRow,
    Robot,
    Role,
    Schedule,
    SequenceData,
    Settings,
    SkippedRow,
    Stats,
    Status,
    Subscription,
    TokenInfo,
    TooManyFailures,
    TrayMoved,
    Unavailable,
    WorkflowInfo,
    WorkflowNotRunning,
    Workload,
    WrongMessageType,
    WrongStatus,
)
from worktray.client.applying import Declared
from worktray.client.awaiting.views import Opening
from worktray.client.evidence.screenshots import Screenshots
from worktray.client.item import _Fields
from worktray.client.machines import _MachineFields
from worktray.client.queue_files import Progress
from worktray.client.tray import PathLike
from worktray.client.workflow import MessageType
from worktray.model.alerts import AlertKind
from worktray.model.attachments import FileInfo
from worktray.model.calendar.fields import HolidaysLike
from worktray.model.filters import FilterArguments, FiltersButStatus
from worktray.model.keyword_arguments import (
    ChangeArguments,
    ForcedChanges,
    ImportArguments,
    NewItemArguments,
    PostponeArguments,
    ScheduleArguments,
    SingleAddArguments,
    SucceedArguments,
)
from worktray.model.parsing.times import DurationLike, TimeLike
from worktray.model.records import PeriodLength
from worktray.model.schedules import Missed
from worktray.model.setting_arguments import SettingArguments
from worktray.protocol.operations import insights

__all__ = [
    "Added",
    "Alert",
    "Answer",
    "Asset",
    "AssetNotFound",
    "AuditEntry",
    "Batch",
    "BatchProgress",
    "BusinessError",
    "Change",
    "Counts",
    "DuplicateName",
    "Error",
    "Event",
    "EventType",
    "Explanation",
    "FailureCause",
    "Failures",
    "Forecast",
    "Grant",
    "HeldItem",
    "InvalidInput",
    "Item",
    "ItemNotFound",
    "LogLine",
    "Machine",
    "MachineNotFound",
    "MachineQueue",
    "MachineRobot",
    "MailboxNotFound",
    "Message",
    "MessageState",
    "NotAllowed",
    "NotDone",
    "NotHolder",
    "Page",
    "PersonInfo",
    "Priority",
    "Question",
    "Queue",
    "QueueNotFound",
    "ReportRow",
    "Robot",
    "Role",
    "Schedule",
    "SequenceData",
    "Settings",
    "SkippedRow",
    "Stats",
    "Status",
    "Subscription",
    "TokenInfo",
    "TooManyFailures",
    "Tray",
    "TrayMoved",
    "Unavailable",
    "Workflow",
    "WorkflowInfo",
    "WorkflowNotRunning",
    "Workload",
    "WrongMessageType",
    "WrongStatus",
    "asset",
    "connect",
]

def connect(
    url: PathLike | None = None,
    *,
    token: str | None = None,
    worker: str | None = None,
    ca_file: PathLike | None = None,
    create: bool = True,
    timeout: DurationLike = 60,
) -> Opening[Tray]:
    """Opens the tray at a file's path, a `postgresql://` or `http(s)://` URL, or `":memory:"`.

    `url` defaults to `WORKTRAY_URL`, and then to `worktray.db`. A server needs a `token` (`WORKTRAY_TOKEN`), and its
    certificate is checked against the system's CAs and `ca_file` (`WORKTRAY_CA_FILE`). `worker` is the caller's
    name in items and their history, by default `user@host:pid`. With `create=False` a missing database is an error.
    `timeout` is how long a call keeps retrying during an outage or while the database is locked.
    """

async def asset(name: str) -> Any:
    """An asset's present value. A secret one is from then on hidden in this process's errors and logs.

    In a robot's session or handler it comes from that robot's tray, and elsewhere from `WORKTRAY_URL`.
    """

class Tray:
    """One database or server. It is a context manager, and is safe to share between threads."""

    async def __aenter__(self) -> Self: ...
    async def __aexit__(self, *_: object) -> None: ...
    async def close(self) -> None:
        """Closes the connections, and stops renewing leases."""

    @property
    def worker(self) -> str:
        """The name under which this tray takes items."""

    async def create_queue(self, name: str, *, exist_ok: bool = True, **settings: Unpack[SettingArguments]) -> Queue:
        """Returns the queue, and creates it if it is missing. The given settings are applied, and others left alone.

        With `exist_ok=False`, a queue that exists raises `WrongStatus` and is not changed.
        """

    async def queue(self, name_or_id: str | UUID) -> Queue:
        """One queue, by its name or id."""

    async def queues(self) -> list[Queue]:
        """Every queue, in the order of their names."""

    @overload
    async def item(self, id: str | int | UUID, claim: str) -> HeldItem: ...
    @overload
    async def item(self, id: str | int | UUID, claim: str | None = None) -> Item: ...
    async def questions(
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

    async def robots(self, since: TimeLike | None = None) -> list[Robot]:
        """Each robot's held items, when it was last seen, and how many items it did. By default, the last 24 hours."""

    async def machines(self) -> list[Machine]:
        """Every machine on which `worktray up` runs or has run, in the order of their names."""

    async def machine(self, name: str) -> Machine:
        """One machine, to give it an order or to read its log."""

    async def workload(
        self, *queues: str, parked: bool = False, count_up_to: int = 1000, **filters: Unpack[FilterArguments]
    ) -> list[Workload]:
        """The queues, of those named or of all, from which a take with these filters would get an item."""

    async def apply(
        self, name: str, queues: Declared, *, subscriptions: Declared | None = None, dry_run: bool = False
    ) -> list[Change]:
        """Applies a file's queues as `worktray up` does, in one commit, and returns the changes.

        `queues` maps each queue's name to its settings, among which `schedules` maps names to schedules' arguments.
        `subscriptions` maps each subscription's name to its arguments.
        """

    async def alerts(self) -> list[Alert]:
        """The refused files, stuck inboxes, failing robots and silent machines that need a person, newest first."""

    def start_workflow(
        self,
        name: str | None = None,
        *,
        id: str | UUID | None = None,
        task_id: str | UUID | None = None,
        step_id: str | UUID | None = None,
        lease: DurationLike = 60,
    ) -> Opening[Workflow]:
        """Starts a workflow instance, or resumes the one with this `id`."""

    async def workflows(self, name: str | None = None, running: bool | None = None) -> list[WorkflowInfo]:
        """The workflow instances that match, with their ids."""

    async def delete_workflow(self, id: str | UUID) -> None:
        """Deletes an instance that is not running, with its mailboxes and messages."""

    async def send(
        self,
        mailbox: str | UUID,
        body: Any,
        *,
        to: str | UUID,
        type: MessageType = None,
        ttl: DurationLike | None = None,
    ) -> Message:
        """Sends a message from outside any workflow."""

    async def messages(self, workflow_id: str | UUID, mailbox: str | UUID | None = None) -> list[Message]:
        """Every message that an instance was sent, with its `state`, in the order sent."""

    async def rotate_key(self) -> int:
        """Encrypts every secret again with the first key of `WORKTRAY_KEY`, and returns how many needed that.

        Robots go on working meanwhile. If it was cut off, call it again.
        """

    async def backup(self, path: PathLike) -> None:
        """Writes a consistent copy into a new SQLite file, while robots work. Its queues are paused."""

    async def copy(self, url: PathLike) -> None:
        """Copies everything into an empty database: a SQLite file or PostgreSQL. The copy's queues are paused."""

    async def move(self, url: PathLike) -> None:
        """Moves everything into an empty database, while robots work. From then on, this tray refuses changes.

        If a move was cut off, calling this again finishes it.
        """

    async def undo_move(self) -> bool:
        """Lets this tray accept changes again. If its move had finished, this pauses its queues and returns True."""

    def audit(
        self,
        *,
        since: TimeLike | None = None,
        until: TimeLike | None = None,
        who: str | None = None,
        queue: str | UUID | None = None,
        item: Item | str | int | UUID | None = None,
        name: str | None = None,
        action: str | Iterable[str] | None = None,
    ) -> AsyncIterator[AuditEntry]:
        """Who changed what, oldest first. Deleted queues and items work too.

        `who` is a worker's or token's name. `item` is an item's number or GUID, and `name` is an item's name.
        """

    async def prune_audit(self, before: TimeLike, *, note: str | None = None) -> int:
        """Removes the audit entries from before this time, and returns how many. The removal is itself recorded."""

    async def blank_audit(self, item: Item | str | int | UUID, *, note: str | None = None) -> int:
        """Removes one item's old and new values from the audit trail and its history. The removal is itself recorded.

        It returns how many entries had such values.
        """

    async def report(
        self,
        *,
        since: TimeLike | None = None,
        until: TimeLike | None = None,
        by: PeriodLength = "week",
        time_zone: str | ZoneInfo | None = None,
        queues: str | Iterable[str] | None = None,
    ) -> list[ReportRow]:
        """Outcomes and hours saved, for each queue and each day, week or month in which an item ended.

        The periods, and a `since` or `until` that names no zone, are in `time_zone`, by default UTC.
        """

    async def subscribe(
        self,
        name: str,
        to: str,
        *,
        on: str | Iterable[str] | None = None,
        queues: str | Iterable[str] | None = None,
        of: str | Iterable[str] | None = None,
        secret: str | None = None,
    ) -> Subscription:
        """Makes or replaces a subscription. `to` is `queue:NAME`, a webhook's URL or an Apprise URL.

        With `of`, its only questions are the approvals asked of these groups, and `on` is `asking` by default.
        A new webhook gets a signing secret, unless you give one. Only this answer shows it, as `.secret`.
        """

    async def edit_subscription(
        self,
        name: str,
        *,
        to: str | None = None,
        on: str | Iterable[str] | None = None,
        queues: str | Iterable[str] | UnsetType | None = UNSET,
        of: str | Iterable[str] | UnsetType | None = UNSET,
        secret: str | None = None,
        new_secret: bool = False,
    ) -> Subscription:
        """Changes what is given, and keeps the rest, the signing secret and the events that wait.

        `queues=None` is all queues, and `of=None` is every question.
        `new_secret` gives a webhook a new signing secret, as the answer's `.secret`.
        """

    async def subscriptions(self) -> list[Subscription]:
        """Every subscription, with its delivery status."""

    async def unsubscribe(self, name: str) -> None:
        """Removes a subscription, with the events that wait for it."""

    async def send_test(self, name: str) -> Subscription:
        """Sends an event of the type `test`, which is tried once. `tried_at` and `error` then tell how it went."""

    async def resend(self, name: str) -> int:
        """Retries a subscription's undelivered events for another three days, and returns how many."""

class Tokens:
    async def create(
        self,
        name: str,
        role: str,
        *,
        queues: str | Iterable[str] | None = None,
        groups: str | Iterable[str] | None = None,
        expires: TimeLike | DurationLike | None = None,
        person: str | None = None,
    ) -> str:
        """Makes a token and returns it. It cannot be shown again: only its hash is stored.

        `groups` are the groups whose approvals it may give. `expires` is a time, or a duration such as "90d".
        With a `person`, given by their verified email or their subject, the token counts as them.
        """

    async def update(
        self,
        name: str,
        *,
        role: str | UnsetType = UNSET,
        queues: str | Iterable[str] | UnsetType | None = UNSET,
        groups: str | Iterable[str] | UnsetType | None = UNSET,
        expires: TimeLike | DurationLike | UnsetType | None = UNSET,
        person: str | UnsetType | None = UNSET,
    ) -> TokenInfo:
        """Changes the token with this name or id, at once. What is left out stays, and None removes a value."""

    async def list(self) -> builtins.list[TokenInfo]:
        """Every token, revoked ones too."""

    async def current(self) -> TokenInfo | None:
        """The token with which this tray is connected, or None if it has opened the database itself."""

    async def revoke(self, name: str) -> TokenInfo:
        """Revokes the token with this name or id, at once and on every server."""

class Grants:
    async def set(
        self,
        member: str,
        role: str,
        *,
        queues: str | Iterable[str] | None = None,
        groups: str | Iterable[str] | None = None,
    ) -> Grant:
        """Gives these rights to everybody who signs in with `member` in their claim. It replaces the member's grant."""

    async def list(self) -> builtins.list[Grant]:
        """Every grant."""

    async def delete(self, member: str) -> Grant:
        """Deletes the member's grant, at once and on every server."""

class People:
    async def list(self) -> builtins.list[PersonInfo]:
        """Everybody who has signed in at the provider."""

    async def sign_out(self, person: str) -> PersonInfo:
        """Ends all sessions of the person with this email, subject, id or name."""

class Assets:
    async def set(
        self,
        name: str,
        value: Any,
        *,
        secret: bool = True,
        queues: str | Iterable[str] | None = None,
        machine: str | None = None,
        description: str = "",
        merge: bool = False,
    ) -> Asset:
        """Creates an asset, or changes its value: any JSON of up to 64 KiB. Robots get it at their next read.

        `queues` are those whose robots may read it, which a secret asset must name. For another, `[]` means all.
        Left out, `queues` and `description` stay as they are. With `machine`, the value replaces the general one there.
        With `merge`, `value` has only the fields to change.
        """

    async def get(self, name: str) -> Any:
        """The present value, for the machine in `WORKTRAY_MACHINE`. Raises `AssetNotFound` if there is none."""

    async def list(self) -> builtins.list[Asset]:
        """Every value of every asset, by name. A secret's `value` is None."""

    async def delete(self, name: str, *, machine: str | None = None) -> None:
        """Deletes the asset with all its values, or with `machine` only that machine's own."""

class Queue:
    """A work queue. Its attributes are as they were when it was last read or changed."""

    id: str
    name: str
    settings: Settings
    paused: bool
    paused_until: datetime | None
    breaker_open_until: datetime | None

    async def add(self, payload: Any = None, **fields: Unpack[SingleAddArguments]) -> Item:
        """Adds an item. Raises `DuplicateName` if its name is taken. A `draft` waits for its `release()`."""

    async def add_many(self, items: Iterable[NewItemArguments]) -> Added:
        """Adds all of the items or none, and skips duplicates. Each is a dictionary of `add`'s arguments."""

    async def take(
        self,
        *,
        wait: DurationLike | None = 0,
        lease: DurationLike | None = 60,
        offset: int = 0,
        parked: bool = False,
        **filters: Unpack[FilterArguments],
    ) -> HeldItem | None:
        """Claims the next new item that matches, or with `parked` the next parked one.

        It skips the first `offset` matches. With `lease=None` the item is held until the queue's `time_limit`.
        """

    async def take_many(
        self,
        n: int,
        *,
        wait: DurationLike | None = 0,
        lease: DurationLike | None = 60,
        offset: int = 0,
        parked: bool = False,
        **filters: Unpack[FilterArguments],
    ) -> list[HeldItem]:
        """Claims up to `n` items in one step."""

    async def succeed_many(self, items: Iterable[HeldItem], results: Iterable[Any] | None = None) -> None:
        """Ends all of the items as successes in one step, or none. `results` has one value for each."""

    async def process(
        self,
        handler: Callable[..., Any],
        *,
        session: Callable[[], AbstractContextManager[Any] | AbstractAsyncContextManager[Any]] | None = None,
        concurrency: int = 1,
        wait: DurationLike | None = 0,
        until: TimeLike | time | None = None,
        limit: int | None = None,
        max_failures: int | None = 10,
        lease: DurationLike | None = 60,
        parked: bool = False,
        screenshots: Screenshots | None = None,
        stop: Callable[[], bool] | None = None,
        on_take: Callable[[Any], object] | None = None,
        on_item: Callable[[HeldItem], object] | None = None,
        **filters: Unpack[FilterArguments],
    ) -> Counts:
        """Calls `handler(item)` for each item, and ends the item as `with item:` does. The handler may be async.

        It works on up to `concurrency` items at once. It calls `stop()` between items, and ends if that returns true.
        It calls `on_take(item)` after each take and before any login, and `on_item(item)` once the item has ended.
        With `screenshots`, a failure keeps a picture of the session's browser or of the desktop.
        """

    async def find(
        self,
        *,
        limit: int = 100,
        offset: int = 0,
        order: str = "queue",
        count_up_to: int | None = None,
        **filters: Unpack[FilterArguments],
    ) -> Page:
        """Reads a page of items without claiming them. With `count_up_to`, its total stops there.

        `order` is `queue` (the order in which robots get them), `newest` or `oldest`, or a value to sort by: `name`,
        `status`, `deadline`, `error`, `changed` or `payload.KEY`. A minus before a value reverses the order.
        """

    def scan(self, **filters: Unpack[FilterArguments]) -> AsyncIterator[Item]:
        """Every match, oldest first, in constant memory."""

    async def count(self, **filters: Unpack[FilterArguments]) -> int:
        """How many items match."""

    async def retry_all(
        self, status: str | Iterable[str], *, note: str | None = None, **filters: Unpack[FiltersButStatus]
    ) -> int:
        """Retries every failed or abandoned match that has no retry yet, and returns how many."""

    async def settle_all(
        self, status: str | Iterable[str], outcome: str, *, note: str | None = None, **filters: Unpack[FiltersButStatus]
    ) -> int:
        """Settles every failed or abandoned match with `outcome`, and returns how many.

        `outcome` is `success`, `failed_business` or `failed_application`.
        """

    async def release_all(self, *, note: str | None = None, **filters: Unpack[FilterArguments]) -> int:
        """Releases every parked match, and returns how many."""

    async def update_all(
        self, changes: ChangeArguments, *, note: str | None = None, **filters: Unpack[FilterArguments]
    ) -> int:
        """Changes every match that nobody holds, and returns how many. `changes` holds `Item.update`'s fields."""

    async def delete_all(self, *, note: str | None = None, **filters: Unpack[FilterArguments]) -> int:
        """Deletes every match that nobody holds or waits for, and returns how many. It needs a filter."""

    async def forget(self, names: str | Iterable[str]) -> int:
        """Frees the names of deleted items for reuse, and returns how many."""

    async def stats(self) -> Stats:
        """The counts by status, and how long items wait and take."""

    async def explain(self, **filters: Unpack[FilterArguments]) -> Explanation:
        """Why a take with these filters would get nothing."""

    async def forecast(self, *, count_up_to: int | None = None) -> Forecast:
        """When the backlog will be done, which deadlines will be missed, and how many robots would meet them."""

    async def batch(self, label: str) -> Batch:
        """The items that share this label. An unknown label raises `InvalidInput`."""

    async def batches(self, *, limit: int = 100, offset: int = 0) -> list[BatchProgress]:
        """The progress of each batch, the latest first."""

    async def sequences(
        self, *, limit: int = 100, count_up_to: int | None = None, **filters: Unpack[FilterArguments]
    ) -> list[SequenceData]:
        """The sequences in which a matching item has the turn. Those in which most items wait come first."""

    async def failures(self, *, limit: int = 10) -> insights.Failures:
        """The failed and abandoned items that wait for a person, with up to `limit` causes for each status."""

    async def numbers(
        self, *, cause: str | None = None, at_risk: bool = False, **filters: Unpack[FilterArguments]
    ) -> list[int]:
        """The numbers of the first million matches, for the `id` filter of another call.

        `cause` is the `key` of a cause in `failures()`. `at_risk` keeps the items that miss their deadline, or will.
        """

    async def configure(self, **settings: Unpack[SettingArguments]) -> Self:
        """Changes the settings that are given."""

    async def pause(self, until: TimeLike | None = None) -> Self:
        """Stops handing items out. Items can still be added. With `until`, the queue resumes by itself at that time."""

    async def resume(self) -> Self:
        """Hands items out again. This also closes an open breaker."""

    async def schedule(
        self,
        name: str,
        cron: str,
        *,
        time_zone: str,
        payload: Any = None,
        holidays: HolidaysLike | None = None,
        missed: Missed = "latest",
        overlap: bool = False,
        **fields: Unpack[ScheduleArguments],
    ) -> Schedule:
        """Makes or replaces a schedule, which adds an item with these fields at each time of `cron`."""

    async def unschedule(self, name: str) -> None:
        """Removes a schedule. The items that it has added stay."""

    async def schedules(self) -> list[Schedule]:
        """The queue's schedules, in the order of their names."""

    async def owners(self) -> dict[str, str]:
        """The settings that a `worktray.toml` owns, each with that file's name."""

    async def alert(self, kind: AlertKind, subject: str, text: str) -> None:
        """Raises an alert for a person, as `worktray up` does. If it is already open, only its text changes."""

    async def dismiss(self, kind: AlertKind, subject: str) -> bool:
        """Dismisses an alert, and returns whether there was one."""

    async def refresh(self) -> Self:
        """Reads the attributes again."""

    async def delete(self, force: bool = False) -> None:
        """Deletes the queue. One that has items needs `force`."""

    async def import_file(
        self,
        path: str | os.PathLike[str],
        *,
        dry_run: bool = False,
        progress: Progress | None = None,
        key: str | None = None,
        before_commit: Callable[[], object] | None = None,
        **options: Unpack[ImportArguments],
    ) -> Added:
        """Adds an item for each row of a CSV, TSV, Excel, ODS, JSON or JSON Lines file: all of them or none.

        A second import with the same `key` changes nothing. `before_commit` is called once the file is read and closed.
        If it raises, nothing is imported.
        """

    async def export_results(
        self, source: str | os.PathLike[str], path: str | os.PathLike[str], **options: Unpack[ImportArguments]
    ) -> dict[Status, int]:
        """Writes a copy of an imported file with each row's outcome beside it.

        It is read as its import read it, so it needs no options. Returns how many rows have an item in each status.
        """

    async def export_file(
        self, path: str | os.PathLike[str], *, progress: Progress | None = None, **filters: Unpack[FilterArguments]
    ) -> int:
        """Writes the matches to a CSV, Excel, JSON or JSON Lines file, and returns how many."""

class Batch:
    """The items of a queue that share a label. `counts` and `done` are read afresh on each access."""

    @property
    def counts(self) -> Coroutine[Any, Any, dict[Status, int]]:
        """Every status, with the number of items whose last attempt has it."""

    @property
    def done(self) -> Coroutine[Any, Any, bool]:
        """Whether every item has succeeded or failed for good. An abandoned item has not."""

    async def wait(self, wait: DurationLike | None = None) -> Batch | None:
        """Waits until the batch is done, and returns it. Returns None if `wait` runs out."""

class Item(_Fields):
    """One attempt at a piece of work, as it was when it was last read. Each call refreshes the fields."""

    @property
    def parked(self) -> bool:
        """Whether it is postponed until somebody releases it, rather than until a time or for other items."""

    @property
    def tray(self) -> Tray:
        """The tray that it came from."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as a dictionary, without the claim and the secret."""

    async def succeed(
        self,
        result: Any = UNSET,
        *,
        then: Mapping[str, Iterable[NewItemArguments]] | None = None,
        **fields: Unpack[SucceedArguments],
    ) -> Self:
        """Ends the item as a success. Without `result`, one stored by an earlier `update` is kept.

        `then` maps queues to follow-on items, which the same commit adds.
        """

    async def fail(self, error: object, *, business: bool = False, **fields: Unpack[ForcedChanges]) -> Self:
        """Ends the item as a failure, and adds a retry if one is due. `error` is text or an exception."""

    async def postpone(self, not_before: TimeLike | None = None, **fields: Unpack[PostponeArguments]) -> Self:
        """Puts the item back until a time. With no time it is parked until somebody releases it."""

    async def release(self, **fields: Unpack[ForcedChanges]) -> Self:
        """Puts the item back as new, in its old place. A parked item or a draft needs no claim."""

    async def abandon(self, reason: object, *, retry: bool = True, **fields: Unpack[ForcedChanges]) -> Self:
        """Ends the item with its outcome unknown. With `retry=False`, it is never retried automatically."""

    async def update(self, **fields: Unpack[ForcedChanges]) -> Self:
        """Changes fields. Its holder uses this as a checkpoint.

        `None` clears a field. On an attempt that was retried, only `remarks` can change.
        """

    async def retry(
        self, *, note: str | None = None, done: Mapping[str, Any] | None = None, **fields: Unpack[ChangeArguments]
    ) -> Item:
        """Adds and returns a retry of this failed or abandoned item, with corrections.

        Each of its `open_steps` must be in `redo`, to run again, or in `done`, with the result that it had.
        """

    async def cancel(self, note: str) -> Item:
        """Ends a waiting item as a settled business failure, and returns its last attempt.

        It is refused if a `once` of the item is done or open, or if the item was ever abandoned.
        """

    async def delete(self, *, force: bool = False, note: str | None = None) -> None:
        """Deletes the item with all its attempts, files and history. The audit trail keeps the `note`."""

    async def refresh(self) -> Self:
        """Reads the fields again."""

    async def history(self) -> list[Event]:
        """Who did what and when, across all attempts."""

    async def wait(self, wait: DurationLike | None = None) -> Item | None:
        """Waits until it has succeeded or failed for good. Returns its last attempt, or None if `wait` runs out."""

    async def inputs(self) -> list[Item]:
        """The last attempts of the items that this one waited for."""

    async def attach(
        self, path: str | os.PathLike[str], *, content: bytes | None = None, redo: str | Iterable[str] | None = None
    ) -> FileInfo:
        """Attaches a file, or replaces one with the same name. With `content`, `path` is only the name.

        A person who replaces a file of an item with finished steps must say in `redo` which to run again.
        """

    async def detach(self, name: str, *, redo: str | Iterable[str] | None = None) -> None:
        """Removes an attached file. `redo` is as for `attach`."""

    async def files(self) -> list[str]:
        """The names of the attached files."""

    async def read_file(self, name: str) -> bytes:
        """The content of an attached file."""

    async def read_log(self, *, after: int = 0) -> list[LogLine]:
        """This attempt's log. To follow it, give the `number` of the last line that you have as `after`."""

    async def evidence(self) -> list[str]:
        """The names of this attempt's files of evidence."""

    async def read_evidence(self, name: str) -> bytes:
        """The content of one of this attempt's files of evidence."""
    id: str
    question: Question | None

    async def ask_approval(
        self, name: str, text: str, *, of: str, form: Any = None, timeout: DurationLike | None = None
    ) -> Self:
        """Postpones the held item until a member of the group `of` decides. An approval is then in `approvals[name]`.

        `form` is a JSON Schema for the approval's value. At the `timeout` the item ends as a business failure.
        """

    async def ask(
        self, name: str, *, form: Any = None, timeout: DurationLike | None = None, default: Any = UNSET
    ) -> Self:
        """Postpones the held item until somebody calls `answer`. The answer is then in `answers[name]`.

        `form` is a JSON Schema for its value. At the `timeout` the answer is `default`. Without one, the item ends as a
        business failure.
        """

    async def answer(self, name: str, value: Any, *, note: str | None = None) -> Self:
        """Answers the message `name`. An answer that comes early is kept until the item asks."""

    async def approve(
        self, value: Any = None, *, note: str | None = None, version: int | UnsetType | None = UNSET
    ) -> Self:
        """Gives the approval that the item waits for. Refused if the item has changed since `question` was read.

        If the approver saw the question earlier than that, as in a form of your own, pass its `version`.
        """

    async def reject(self, note: str, *, version: int | UnsetType | None = UNSET) -> Self:
        """Refuses the approval, for this reason. The item is then a settled business failure."""

class HeldItem(Item):
    """An item that you hold. Its lease is renewed until it ends. `with item:` ends it, unless the block did."""

    claim: str
    lease: float | None
    secret: Any

    @property
    def is_held(self) -> bool:
        """False once this process has ended the item, or has learnt that it lost it."""

    async def succeed(
        self,
        result: Any = UNSET,
        *,
        then: Mapping[str, Iterable[NewItemArguments]] | None = None,
        **fields: Unpack[SucceedArguments],
    ) -> Self: ...
    async def once(self, name: str, function: Callable[[], Any], *, check: Callable[[], Any] | None = None) -> Any:
        """Calls the function at most once for this item, stores its JSON result as the step `name`, and returns it.

        A later run gets the stored result. If the function raises `NotDone` or `BusinessError`, it may run again.
        If it raises anything else or is cut off, the step stays open until a person says whether it was done, or
        `check` does in a retry: that returns the step's result, or raises `NotDone`.
        """

    async def remember(self, name: str, function: Callable[[], Any]) -> Any:
        """Like `once`, for work that is safe to repeat. It is never open, and a correction drops its result."""

    async def add_evidence(self, path: str | os.PathLike[str], *, content: bytes | None = None) -> FileInfo:
        """Keeps a file with this attempt, or replaces one with the same name. With `content`, `path` is only the name.

        It is no part of the item: it voids no approval, and a retry starts with none.
        """

    async def refresh(self) -> Self: ...
    async def __aenter__(self) -> Self: ...
    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool: ...

class Workflow:
    """A workflow instance that runs in this process, until `close()` or the end of its `with` block."""

    async def __aenter__(self) -> Self: ...
    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None: ...
    async def close(self) -> None:
        """Stops running. The mailboxes and their unread messages stay, for when it is resumed."""

    async def create_mailbox(self, name: str | UUID) -> None:
        """Makes a mailbox of this instance, if it is missing."""

    async def delete_mailbox(self, name: str | UUID) -> None:
        """Deletes a mailbox. Its unread messages become `undelivered`, and its receivers get `MailboxNotFound`."""

    async def send(
        self,
        mailbox: str | UUID,
        body: Any,
        *,
        to: str | UUID | None = None,
        type: MessageType = None,
        ttl: DurationLike | None = None,
    ) -> Message:
        """Sends to a mailbox of the instance `to`, by default this one. If not read within `ttl`, it expires."""

    async def receive(
        self, mailbox: str | UUID, *, type: MessageType = None, wait: DurationLike | None = 0
    ) -> Message | None:
        """Receives the oldest unread message, which nobody else then gets. A Python `type` converts the body to it."""

class Machine(_MachineFields):
    """One running `worktray up`, as it was when it was last read. An order takes effect within five seconds."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as a dictionary."""

    async def refresh(self) -> Self:
        """Reads the machine again."""

    async def drain(self) -> Self:
        """Lets its robots finish their items, and starts none until `resume`. That outlasts a reboot."""

    async def resume(self) -> Self:
        """Lets a drained machine start robots again."""

    async def restart(self) -> Self:
        """Has it read its file again, and replace each robot after its item. A file with a mistake changes nothing."""

    async def remove(self) -> None:
        """Forgets a machine that is stopped or silent, with its orders and its log."""

    async def read_log(self) -> list[str]:
        """The last 200 lines of its log, redacted."""

class Page(list[Item]):
    """One page of the matching items. `total` counts all matches."""

    total: int
