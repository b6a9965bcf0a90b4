"""An item's data: the input for adding or changing it, and the fields that are returned."""

from collections.abc import Mapping
from datetime import datetime
from operator import attrgetter
from typing import Annotated, Any, Literal

from msgspec import UNSET, Struct, UnsetType

from worktray.model.attachments import NewFile
from worktray.model.enums import Priority, Status
from worktray.model.errors import InvalidInput
from worktray.model.parsing.checked import Checked
from worktray.model.parsing.fields import (
    Count,
    EndTime,
    ItemIds,
    Json,
    Label,
    Name,
    NameOrGuid,
    Names,
    Tags,
    Text,
    Time,
)
from worktray.model.parsing.json_text import NULL, JsonText, parse_json
from worktray.model.progress import Progress
from worktray.support.redacted_repr import RedactedRepr


class BatchAddress(Checked, kw_only=True):
    label: Name
    queue: NameOrGuid | None = None
    """By default, the queue of the item that waits."""


def _parse_batch_address(value: object) -> BatchAddress:
    """A label, a dictionary of the fields, or a `Batch`."""
    if isinstance(value, Mapping | BatchAddress):
        return BatchAddress.parse(value)
    return BatchAddress.parse({"label": getattr(value, "label", value), "queue": getattr(value, "queue", None)})


def _parse_secret(value: object) -> JsonText:
    try:
        return parse_json(value)
    except InvalidInput:
        # The usual message might quote a part of it.
        raise InvalidInput("it must be a JSON value of at most 4 MiB, with no NaN or NUL.") from None


class NewItem(RedactedRepr, Checked, kw_only=True):
    payload: Json = NULL
    name: Label | None = None
    type: Label | None = None
    priority: Priority | None = None
    stage: Label | None = None
    tags: Tags | None = None
    deadline: EndTime | None = None
    not_before: Time | None = None
    remarks: Text | None = None
    batch: Label | None = None
    sequence: Label | None = None
    secret: Annotated[JsonText, _parse_secret] | None = None
    files: list[NewFile] | None = None
    after: ItemIds | None = None
    after_batch: Annotated[BatchAddress, _parse_batch_address] | None = None


class ImportedItem(NewItem, kw_only=True):
    """A new item that may have come from a row of a file."""

    row: Count | None = None
    """Its number in the file, for errors."""
    name_is_made: bool = False
    """Whether the name was generated from the row's content, because the row had none."""
    fingerprint: Label | None = None
    """A hash of the row's cells. By default it is computed from the payload."""
    usual_name: Label | None = None
    """Its name with amounts, dates and accents in their usual spelling, if that differs."""
    readings: list[Label] | None = None
    """Its usual name with the day first, and with the month first, if it holds a date such as 03/04/27."""
    row_id: Label | None = None
    """Its `worktray ID`, in results that have come back."""
    has_outcome: bool = False
    """Whether its Outcome, in results that have come back, says that it must not become a new item."""
    former_name: Label | None = None
    former_fingerprint: Label | None = None
    """Its name and fingerprint as worktray 0.1 or a wrong encoding read it, if that differs."""


OnChange = Literal["skip", "update"]


class Changes(Checked, kw_only=True):
    payload: Json | UnsetType = UNSET
    result: Json | UnsetType = UNSET
    name: Label | UnsetType | None = UNSET
    type: Label | UnsetType | None = UNSET
    priority: Priority | UnsetType = UNSET
    stage: Label | UnsetType | None = UNSET
    tags: Tags | UnsetType | None = UNSET
    deadline: EndTime | UnsetType | None = UNSET
    not_before: Time | UnsetType | None = UNSET
    remarks: Text | UnsetType | None = UNSET
    redo: Names | UnsetType | None = UNSET
    """The steps to run again. A person who changes the payload of an item with finished steps must give it."""

    def changed(self) -> dict[str, Any]:
        return self.given(CHANGEABLE)

    def changes_more_than_result(self) -> bool:
        return _all_but_result(self) != _NOTHING_BUT_RESULT

    def is_by_holder(self) -> bool:
        has_proof = getattr(self, "claim", None) or getattr(self, "by_token", False)
        return bool(has_proof) and not getattr(self, "force", False)


CHANGEABLE = tuple(name for name in Changes.__struct_fields__ if name != "redo")
_all_but_result = attrgetter(*(name for name in Changes.__struct_fields__ if name != "result"))
_NOTHING_BUT_RESULT = _all_but_result(Changes())


class ItemData(Progress, kw_only=False, gc=False):
    id: str
    number: int
    queue: str
    name: str | None
    type: str | None
    priority: Priority
    status: Status
    stage: str | None
    tags: list[str]
    payload: Any
    result: Any
    error: str | None
    remarks: str | None
    deadline: datetime | None
    not_before: datetime | None
    attempt: int
    retry_of: str | None
    retried_as: str | None
    parent: str | None
    batch: str | None
    sequence: str | None
    worker: str | None
    code_version: str | None
    """That of its robot, under `run` or `up`. The answer to a take or an ending leaves it out."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    blocked: bool
    """It waits until other items are done, its turn comes, its draft is released, or its question is answered."""
    draft: bool
    settled: bool
    """Whether a person set its outcome."""

    @property
    def parked(self) -> bool:
        return is_parked(self.status, self.not_before, self.blocked)


OWN_FIELDS = tuple(name for name in ItemData.__struct_fields__ if name not in Progress.__struct_fields__)
"""The fields that belong to one attempt."""


def is_parked(status: Status, not_before: datetime | None, blocked: bool) -> bool:
    return status == Status.POSTPONED and not_before is None and not blocked


class HeldData(RedactedRepr, ItemData, gc=False):
    claim: str
    lease: float | None
    secret: Any = None


class ItemPage(Struct):
    items: list[ItemData]
    total: int


class SkippedRow(Struct, gc=False):
    """A row of a file that was skipped because it is not data."""

    row: int
    """Its number, as a spreadsheet shows it."""
    reason: str


class Added(Struct):
    """The result of adding many items. The fields after `duplicates` are for imports."""

    added: int
    duplicates: list[str]
    """The names that were skipped because the queue already had them."""
    batch: str | None = None
    """The batch label of the added rows, or None if none was added."""
    updated: list[str] = []
    """The names of the changed rows whose items were updated."""
    changed: list[str] = []
    """The names of the changed rows whose items were left as they were."""
    skipped: list[SkippedRow] = []
    why_left: dict[str, str] = {}
    """With `changed="update"`: why each of the `changed` rows could not be corrected, by its name."""


class Event(Struct):
    """One line of an item's history."""

    at: datetime
    attempt: int
    action: str
    """`added`, `taken`, a status that the item was given, or another short phrase."""
    who: str | None
    """None for an automatic change, such as a lapsed lease."""
    note: str | None = None
    forced: bool = False
    before: dict[str, Any] = {}
    """The values that an edit replaced. A holder's own changes have none."""
    after: dict[str, Any] = {}
