"""A work queue."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from datetime import datetime, time
from typing import Any, Self, Unpack

from worktray.client import assets, supervised
from worktray.client.arguments import each_with_files, merged, with_files
from worktray.client.batch import Batch
from worktray.client.blocking import off_loop
from worktray.client.evidence.screenshots import Screenshots, require_possible
from worktray.client.held_item import HeldItem, succeed_many
from worktray.client.item import Item, call_for_items
from worktray.client.link import Link
from worktray.client.paging import walk
from worktray.client.queue_files import QueueFiles
from worktray.client.robot import Counts, Limits, RobotLoop, run
from worktray.model.alerts import AlertKind
from worktray.model.calendar.fields import HolidaysLike
from worktray.model.filters import FilterArguments, FiltersButStatus
from worktray.model.items import Added
from worktray.model.keyword_arguments import ChangeArguments, NewItemArguments, ScheduleArguments, SingleAddArguments
from worktray.model.parsing.times import DurationLike, TimeLike
from worktray.model.reports import BatchProgress, Explanation, Forecast, SequenceData, Stats
from worktray.model.schedules import Missed, Schedule
from worktray.model.setting_arguments import SettingArguments
from worktray.model.settings import QueueData, Settings
from worktray.protocol.operations import bulk, insights, queues, schedules, work
from worktray.protocol.operations import items as item_ops
from worktray.protocol.operations.alerts import DismissAlert, RaiseAlert
from worktray.protocol.operations.applying import GetOwners


class Page(list[Item]):
    """One page of the matching items. `total` counts all matches."""

    total: int


class Queue(QueueFiles):
    """A work queue. Its attributes are as they were when it was last read or changed."""

    id: str
    name: str
    settings: Settings
    paused: bool
    paused_until: datetime | None
    breaker_open_until: datetime | None

    def __init__(self, link: Link, data: QueueData) -> None:
        self._link = link
        self._show(data)

    def __repr__(self) -> str:
        return f"<Queue {self.name!r}>"

    def add(self, payload: Any = None, **fields: Unpack[SingleAddArguments]) -> Item:
        """Adds an item. Raises `DuplicateName` if its name is taken. A `draft` waits for its `release()`."""
        operation = item_ops.Add.parse(self._with(with_files(fields) if "files" in fields else fields, payload=payload))
        return Item(self._link, call_for_items(self._link, operation))

    @off_loop
    def add_many(self, items: Iterable[NewItemArguments]) -> Added:
        """Adds all of the items or none, and skips duplicates. Each is a dictionary of `add`'s arguments."""
        return self._link.call(item_ops.AddMany.parse({"queue": self.name, "items": each_with_files(items)}))

    def take(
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
        take = work.Take.parse(self._with(filters, wait=wait, lease=lease, offset=offset, parked=parked))
        data = self._link.call(take) if supervised.may_take(self.id) else None
        return HeldItem(self._link, data) if data else None

    def take_many(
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
        arguments = self._with(filters, n=n, wait=wait, lease=lease, offset=offset, parked=parked)
        if not supervised.may_take(self.id):
            return []
        return [HeldItem(self._link, data) for data in self._link.call(work.TakeMany.parse(arguments))]

    def succeed_many(self, items: Iterable[HeldItem], results: Iterable[Any] | None = None) -> None:
        """Ends all of the items as successes in one step, or none. `results` has one value for each."""
        succeed_many(self._link, self.name, list(items), None if results is None else list(results))

    def process(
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
        take = work.Take.parse(self._with(filters, wait=wait, lease=lease, parked=parked))
        limits = Limits.parse(
            {"until": until, "limit": limit, "max_failures": max_failures, "concurrency": concurrency}
        )
        stop = supervised.stop_check(self.id, stop)
        require_possible(screenshots, has_session=session is not None)
        from worktray.client.evidence.recording import recorded  # imports `logging`, which slows every start

        robot = RobotLoop(self._link, take, limits, handler, session, stop, on_take, on_item)
        with assets.read_from(self._link), recorded(robot, screenshots):
            return run(robot)

    def find(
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
        arguments = self._with(filters, limit=limit, offset=offset, order=order, count_up_to=count_up_to)
        found = self._link.call(item_ops.Find.parse(arguments))
        page = Page(Item(self._link, data) for data in found.items)
        page.total = found.total
        return page

    def scan(self, **filters: Unpack[FilterArguments]) -> Iterator[Item]:
        """Every match, oldest first, in constant memory."""
        return (Item(self._link, data) for data in walk(self._link.call, item_ops.Scan.parse(self._with(filters))))

    def count(self, **filters: Unpack[FilterArguments]) -> int:
        """How many items match."""
        return self._link.call(item_ops.CountItems.parse(self._with(filters)))

    def retry_all(
        self, status: str | Iterable[str], *, note: str | None = None, **filters: Unpack[FiltersButStatus]
    ) -> int:
        """Retries every failed or abandoned match that has no retry yet, and returns how many."""
        return self._link.call(bulk.RetryAll.parse(self._with(filters, status=status, note=note)))

    def settle_all(
        self, status: str | Iterable[str], outcome: str, *, note: str | None = None, **filters: Unpack[FiltersButStatus]
    ) -> int:
        """Settles every failed or abandoned match with `outcome`, and returns how many.

        `outcome` is `success`, `failed_business` or `failed_application`.
        """
        return self._link.call(bulk.SettleAll.parse(self._with(filters, status=status, outcome=outcome, note=note)))

    def release_all(self, *, note: str | None = None, **filters: Unpack[FilterArguments]) -> int:
        """Releases every parked match, and returns how many."""
        return self._link.call(bulk.ReleaseAll.parse(self._with(filters, note=note)))

    def update_all(
        self, changes: ChangeArguments, *, note: str | None = None, **filters: Unpack[FilterArguments]
    ) -> int:
        """Changes every match that nobody holds, and returns how many. `changes` holds `Item.update`'s fields."""
        return call_for_items(self._link, bulk.UpdateAll.parse(self._with(filters, changes=changes, note=note)))

    def delete_all(self, *, note: str | None = None, **filters: Unpack[FilterArguments]) -> int:
        """Deletes every match that nobody holds or waits for, and returns how many. It needs a filter."""
        return self._link.call(bulk.DeleteAll.parse(self._with(filters, note=note)))

    def forget(self, names: str | Iterable[str]) -> int:
        """Frees the names of deleted items for reuse, and returns how many."""
        return self._link.call(queues.Forget.parse({"queue": self.name, "names": names}))

    def stats(self) -> Stats:
        """The counts by status, and how long items wait and take."""
        return self._link.call(queues.GetStats(queue=self.name))

    def explain(self, **filters: Unpack[FilterArguments]) -> Explanation:
        """Why a take with these filters would get nothing."""
        return self._link.call(queues.Explain.parse(self._with(filters)))

    def forecast(self, *, count_up_to: int | None = None) -> Forecast:
        """When the backlog will be done, which deadlines will be missed, and how many robots would meet them."""
        return self._link.call(queues.GetForecast.parse({"queue": self.name, "count_up_to": count_up_to}))

    def batch(self, label: str) -> Batch:
        """The items that share this label. An unknown label raises `InvalidInput`."""
        return Batch(self._link, self.name, label)

    def batches(self, *, limit: int = 100, offset: int = 0) -> list[BatchProgress]:
        """The progress of each batch, the latest first."""
        return self._link.call(insights.ListBatches.parse({"queue": self.name, "limit": limit, "offset": offset}))

    def sequences(
        self, *, limit: int = 100, count_up_to: int | None = None, **filters: Unpack[FilterArguments]
    ) -> list[SequenceData]:
        """The sequences in which a matching item has the turn. Those in which most items wait come first."""
        return self._link.call(queues.ListSequences.parse(self._with(filters, limit=limit, count_up_to=count_up_to)))

    def failures(self, *, limit: int = 10) -> insights.Failures:
        """The failed and abandoned items that wait for a person, with up to `limit` causes for each status."""
        return self._link.call(insights.GetFailures.parse({"queue": self.name, "limit": limit}))

    def numbers(
        self, *, cause: str | None = None, at_risk: bool = False, **filters: Unpack[FilterArguments]
    ) -> list[int]:
        """The numbers of the first million matches, for the `id` filter of another call.

        `cause` is the `key` of a cause in `failures()`. `at_risk` keeps the items that miss their deadline, or will.
        """
        by_status = self._link.call(insights.ListNumbers.parse(self._with(filters, cause=cause, at_risk=at_risk)))
        return sorted(number for numbers in by_status.values() for number in numbers)

    def configure(self, **settings: Unpack[SettingArguments]) -> Self:
        """Changes the settings that are given."""
        return self._show(self._link.call(queues.Configure.parse(self._with(settings))))

    def pause(self, until: TimeLike | None = None) -> Self:
        """Stops handing items out. Items can still be added. With `until`, the queue resumes by itself at that time."""
        return self._show(self._link.call(queues.Pause.parse({"queue": self.name, "until": until})))

    def resume(self) -> Self:
        """Hands items out again. This also closes an open breaker."""
        return self._show(self._link.call(queues.Resume(queue=self.name)))

    def schedule(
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
        timing = {"cron": cron, "time_zone": time_zone, "holidays": holidays, "missed": missed, "overlap": overlap}
        arguments = self._with(with_files(fields), schedule=name, payload=payload, **timing)
        return self._link.call(schedules.SetSchedule.parse(arguments))

    def unschedule(self, name: str) -> None:
        """Removes a schedule. The items that it has added stay."""
        self._link.call(schedules.Unschedule.parse({"queue": self.name, "schedule": name}))

    def schedules(self) -> list[Schedule]:
        """The queue's schedules, in the order of their names."""
        return self._link.call(schedules.ListSchedules(queue=self.name))

    def owners(self) -> dict[str, str]:
        """The settings that a `worktray.toml` owns, each with that file's name."""
        return self._link.call(GetOwners(queue=self.name))

    def alert(self, kind: AlertKind, subject: str, text: str) -> None:
        """Raises an alert for a person, as `worktray up` does. If it is already open, only its text changes."""
        self._link.call(RaiseAlert.parse({"queue": self.name, "kind": kind, "subject": subject, "text": text}))

    def dismiss(self, kind: AlertKind, subject: str) -> bool:
        """Dismisses an alert, and returns whether there was one."""
        return self._link.call(DismissAlert.parse({"queue": self.name, "kind": kind, "subject": subject}))

    def refresh(self) -> Self:
        """Reads the attributes again."""
        return self._show(self._link.call(queues.GetQueue(queue=self.name)))

    def delete(self, force: bool = False) -> None:
        """Deletes the queue. One that has items needs `force`."""
        self._link.call(queues.DeleteQueue.parse({"queue": self.name, "force": force}))

    def _with(self, given: Mapping[str, object], **own: object) -> dict[str, object]:
        return merged(given, queue=self.name, **own)

    def _show(self, data: QueueData) -> Self:
        self.id, self.name, self.settings = data.id, data.name, data.settings
        self.paused, self.paused_until = data.paused, data.paused_until
        self.breaker_open_until = data.breaker_open_until
        return self
