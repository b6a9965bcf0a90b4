"""The Queue connector's methods of ServiceNow RPA Hub."""

from typing import Any, Unpack
from uuid import UUID

from worktray.blocks.holds import Hold, put_back
from worktray.blocks.inputs import OneOrSeveral, WholeNumber, filled
from worktray.blocks.levels import Levels, block
from worktray.blocks.session import Session
from worktray.blocks.work_item_inputs import (
    LOCKS,
    PRIORITIES,
    STATUS_FILTERS,
    STATUSES,
    item_filters,
    parse_json_content,
    parse_limit,
    read_is_business,
    text_filter,
)
from worktray.blocks.work_item_outputs import (
    FAILED,
    IN_PROGRESS,
    PENDING,
    SUCCESS,
    CreatedWorkItem,
    GotWorkItems,
    PickedWorkItem,
    Released,
    WorkItem,
    show,
)
from worktray.client.item import Item
from worktray.model.enums import Status
from worktray.model.errors import DuplicateName, InvalidInput, NotHolder, shown
from worktray.model.parsing.checked import parse_argument
from worktray.model.parsing.times import TimeLike

_NEW_FIELDS = {"payload": "request_content", "deadline": "sla"}


class WorkItemBlocks(Session):
    @block(**_NEW_FIELDS)
    def create_string_work_item(
        self,
        queue: str | UUID,
        *,
        name: str | int | None = None,
        request_content: str = "",
        type: str | None = None,
        priority: str = "High",
        stage: str | None = None,
        sla: TimeLike | None = None,
        sequence: str | int | None = None,
        **levels: Unpack[Levels],
    ) -> CreatedWorkItem:
        """Adds a work item whose content is text.

        If its name is taken, nothing is added and the id is the existing item's.
        Outputs: `work_item_id`, `is_name_exists`.
        """
        if not isinstance(request_content, str):
            raise InvalidInput(f"request_content: {shown(request_content)} is not text. Use create_json_work_item.")
        fields = filled(name=name, type=type, stage=stage, deadline=sla, sequence=sequence)
        return self._create(queue, request_content, priority, fields)

    @block(**_NEW_FIELDS)
    def create_json_work_item(
        self,
        queue: str | UUID,
        *,
        name: str | int | None = None,
        request_content: Any = None,
        type: str | None = None,
        priority: str = "High",
        stage: str | None = None,
        sla: TimeLike | None = None,
        sequence: str | int | None = None,
        **levels: Unpack[Levels],
    ) -> CreatedWorkItem:
        """Adds a work item whose content is JSON text, a dictionary or a list.

        If its name is taken, nothing is added and the id is the existing item's.
        Outputs: `work_item_id`, `is_name_exists`.
        """
        content = parse_argument("request_content", parse_json_content, request_content)
        fields = filled(name=name, type=type, stage=stage, deadline=sla, sequence=sequence)
        return self._create(queue, content, priority, fields)

    @block()
    def get_work_items(
        self,
        queue: str | UUID,
        *,
        limit: WholeNumber = 20,
        offset: WholeNumber = 0,
        status: str | None = "Pending",
        name: str | int | None = None,
        name_match: str = "Equals",
        type: str | None = None,
        type_match: str = "Equals",
        stage: str | None = None,
        priority: OneOrSeveral | None = None,
        created_from: TimeLike | None = None,
        created_to: TimeLike | None = None,
        **levels: Unpack[Levels],
    ) -> GotWorkItems:
        """Reads up to 100 work items without locking them. The status None means any.

        A match is Equals, Contains, StartsWith or EndsWith. Outputs: `work_items`, `total_count`, `total_matches`.
        """
        texts = {"name": text_filter("name", name, name_match), "type": text_filter("type", type, type_match)}
        filters = item_filters(
            stage, priority, offset=offset, created_from=created_from, created_to=created_to, **texts
        )
        if status is not None:
            filters |= STATUS_FILTERS.read("status", status)
        page = self._queue(queue).find(limit=parse_argument("limit", parse_limit, limit), **filters)
        work_items = [show(item, WorkItem) for item in page]
        return GotWorkItems(work_items=work_items, total_count=len(page), total_matches=page.total)

    @block(id="work_item_id")
    def pick_work_item(
        self,
        queue: str | UUID,
        *,
        status: str = "Pending",
        name: str | int | None = None,
        type: str | None = None,
        stage: str | None = None,
        priority: OneOrSeveral | None = None,
        work_item_id: str | UUID | None = None,
        **levels: Unpack[Levels],
    ) -> PickedWorkItem:
        """Locks the next work item that matches for this robot.

        In Progress picks one that was released for its next stage. Failed adds a retry of a failed item, and picks
        that. Outputs: `found`, `work_item_id`, `name`, `request_content` and the item's other fields.
        """
        wanted = STATUSES.read("status", status)
        if wanted == SUCCESS:
            raise InvalidInput("status: a success is final. Pick one of Pending, In Progress, Failed.")
        filters = item_filters(
            stage, priority, id=work_item_id, name=text_filter("name", name), type=text_filter("type", type)
        )
        if wanted == FAILED:
            item = self._failed_picks.pick(self.tray, self._queue(queue), filters, self._lease)
        else:
            item = self._queue(queue).take(parked=wanted == IN_PROGRESS, lease=self._lease, **filters)
        if item is None:
            return PickedWorkItem()
        # Park it again on release: back in Pending, its first stage would run twice.
        self._holds.keep(item, parks=wanted == IN_PROGRESS)
        picked = show(item, PickedWorkItem)
        picked.found = True
        return picked

    @block(id="work_item_id", deadline="sla", not_before="deferred_till", result="response_content")
    def update_work_item(
        self,
        work_item_id: str | UUID,
        *,
        status: str | None = None,
        exception_type: str | None = None,
        release_mode: str = "Release",
        stage: str | None = None,
        sla: TimeLike | None = None,
        deferred_till: TimeLike | None = None,
        remarks: str | None = None,
        response_content: Any = None,
        **levels: Unpack[Levels],
    ) -> Released:
        """Changes a work item's status and the fields that are given, and releases it unless the mode is Lock.

        Failed needs an `exception_type`: Application is retried automatically, and Business is not. In Progress with
        Release parks the item for its next stage. Outputs: `released`.
        """
        hold = self._holds.find(work_item_id)
        wanted = None if status is None else STATUSES.read("status", status)
        if hold and wanted == SUCCESS:
            hold.is_done = True
        locks, is_business = LOCKS.read("release_mode", release_mode), read_is_business(wanted, exception_type)
        if deferred_till is not None and (wanted := wanted or PENDING) != PENDING:
            raise InvalidInput("deferred_till: it goes only with the status Pending.")
        changes = filled(stage=stage, deadline=sla, not_before=deferred_till, remarks=remarks, result=response_content)
        item = hold.item if hold else self.tray.item(work_item_id)
        try:
            if wanted == SUCCESS:
                item.succeed(**changes)
            elif wanted == FAILED and hold and hold.is_done:
                hold.abandon(f"Its robot then reported a failure. {remarks or ''}".strip())
            elif wanted == FAILED:
                item.fail(remarks or "The robot gave no remarks.", business=is_business, **changes)
            elif hold is None:
                _update_unlocked(item, wanted, locks, changes)
            elif locks:
                _update_locked(hold, wanted, changes)
            else:
                _release(hold, wanted, changes)
        finally:
            self._holds.forget_if_ended(hold)
        return Released(released=not locks)

    @block(id="work_item_id")
    def release_work_item(self, work_item_id: str | UUID, **levels: Unpack[Levels]) -> Released:
        """Unlocks a work item. An unfinished one is Pending again, unless it was picked as or set to In Progress.

        Outputs: `released`, which is false where another robot holds the item.
        """
        hold = self._holds.find(work_item_id)
        if hold is None:
            return Released(released=self.tray.item(work_item_id).status != Status.IN_PROGRESS)
        try:
            _release(hold, None, {})
        except NotHolder:
            return Released(released=False)
        finally:
            self._holds.forget_if_ended(hold)
        return Released(released=True)

    def _create(self, queue: str | UUID, content: Any, priority: str, fields: dict[str, Any]) -> CreatedWorkItem:
        try:
            item = self._queue(queue).add(content, priority=PRIORITIES.read("priority", priority), **fields)
        except DuplicateName as error:
            return CreatedWorkItem(work_item_id=error.item.id if error.item else "", is_name_exists=True)
        return CreatedWorkItem(work_item_id=item.id)


def _update_locked(hold: Hold, status: str | None, changes: dict[str, Any]) -> None:
    """The status takes effect when the item is released."""
    hold.item.update(**changes)
    if status is not None:
        hold.parks = status == IN_PROGRESS
        hold.deferred_till = hold.item.not_before if "not_before" in changes else None


def _release(hold: Hold, status: str | None, changes: dict[str, Any]) -> None:
    if hold.is_done:
        hold.abandon("Its robot then released it.")
    elif status == IN_PROGRESS or (status is None and hold.parks):
        hold.item.postpone(**changes)
    else:
        hold.item.release(**{"not_before": hold.deferred_till, **changes})


def _update_unlocked(item: Item, status: str | None, locks: bool, changes: dict[str, Any]) -> None:
    if locks or (status == IN_PROGRESS and not item.parked):
        raise NotHolder(f"The work item {item.id} is not locked by this robot. Pick it first.")
    if status == PENDING:
        put_back(item, changes)
    else:
        item.update(**changes)
