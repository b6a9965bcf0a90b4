"""AddQueueItem and BulkAddQueueItems."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from worktray.model.errors import InvalidInput
from worktray.model.items import ImportedItem
from worktray.model.parsing.checked import parse_each
from worktray.model.parsing.text import parse_name_or_guid
from worktray.protocol.operations.items import Add, AddMany
from worktray.server.uipath.errors import DUPLICATE_REFERENCE
from worktray.server.uipath.fields import Fields, new_item, one_of
from worktray.server.uipath.request import Request
from worktray.server.uipath.shapes import Shape, item_shape

_ALL, _UNTIL_FAILURE, _EACH = "AllOrNothing", "StopOnFirstFailure", "ProcessAllIndependently"
_parse_commit_type = one_of(_ALL, _UNTIL_FAILURE, _EACH)


async def add(request: Request) -> Shape:
    return item_shape(*await request.call_on_queue(await request.read(_read_add)))


def _read_add(body: Fields) -> Add:
    data = body.need("itemData", Fields)
    return new_item(data, Add, queue=data.need("Name", parse_name_or_guid))


@dataclass
class Bulk:
    """Rows and failures, by their ordinals."""

    queue: str
    commit_type: str
    rows: dict[int, ImportedItem] = field(default_factory=dict)
    failures: dict[int, tuple[str, str]] = field(default_factory=dict)

    def fail(self, ordinal: int, error: InvalidInput | None = None) -> None:
        """Records a failed row. No `error` means a duplicate."""
        self.rows.pop(ordinal, None)
        self.failures[ordinal] = (
            ("InvalidRequest", str(error)) if error else ("DuplicateReference", DUPLICATE_REFERENCE)
        )

    def fail_duplicates(self, names: list[str]) -> None:
        """Where several rows share a name, the last ones are the duplicates."""
        left: Counter[str | None] = Counter(names)
        for ordinal, row in reversed(list(self.rows.items())):
            if left[row.name]:
                left[row.name] -= 1
                self.fail(ordinal)

    def operation(self) -> AddMany:
        if self.commit_type == _UNTIL_FAILURE and self.failures:
            first = min(self.failures)
            self.failures = {first: self.failures[first]}
            self.rows = {ordinal: row for ordinal, row in self.rows.items() if ordinal < first}
        # After a failure, AllOrNothing adds nothing. A dry run still finds the other failures.
        has_failed = self.commit_type == _ALL and bool(self.failures)
        items = list(self.rows.values())
        return AddMany(queue=self.queue, items=items, dry_run=has_failed, skip_duplicates=self.commit_type == _EACH)


async def add_in_bulk(request: Request) -> Shape:
    """Only one of the calls below adds anything, so an outage never leaves a partial add."""
    bulk = await request.read(_read_bulk)
    bulk.queue = (await request.find_queue(bulk.queue)).id
    try:
        await _add_rows(request, bulk)
    except InvalidInput:
        await _fail_invalid_rows(request, bulk, list(bulk.rows))
        await _add_rows(request, bulk)
    failed = [
        {"Ordinal": ordinal, "ErrorCode": code, "ErrorMessage": message}
        for ordinal, (code, message) in sorted(bulk.failures.items())
    ]
    message = f"{len(failed):,} of the items failed. FailedItems says why." if failed else None
    return {"Success": not failed, "Message": message, "FailedItems": failed}


def _read_bulk(body: Fields) -> Bulk:
    bulk = Bulk(body.need("queueName", parse_name_or_guid), body.need("commitType", _parse_commit_type))
    for ordinal, row in enumerate(body.need("queueItems", _parse_list), 1):
        try:
            bulk.rows[ordinal] = new_item(Fields(row), ImportedItem)
        except InvalidInput as error:
            bulk.fail(ordinal, error)
    return bulk


def _parse_list(value: object) -> list[Any]:
    return parse_each(lambda row: row, value)


async def _add_rows(request: Request, bulk: Bulk) -> None:
    while duplicates := (await request.call(bulk.operation())).duplicates:
        bulk.fail_duplicates(duplicates)
        if bulk.commit_type != _UNTIL_FAILURE:
            return


async def _fail_invalid_rows(request: Request, bulk: Bulk, ordinals: list[int]) -> None:
    """Bisects to find every row that breaks the queue's schema, because an add reports only the first."""
    try:
        await request.call(AddMany(queue=bulk.queue, items=[bulk.rows[each] for each in ordinals], dry_run=True))
    except InvalidInput as error:
        if half := len(ordinals) // 2:
            await _fail_invalid_rows(request, bulk, ordinals[:half])
            await _fail_invalid_rows(request, bulk, ordinals[half:])
        else:
            bulk.fail(ordinals[0], error)
