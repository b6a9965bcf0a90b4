"""An item, and all that can be done with it. `HeldItem` adds the claim."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, Unpack

from msgspec import UNSET, structs

from worktray.client.arguments import each_with_files, merged
from worktray.client.blocking import off_loop
from worktray.client.link import Link
from worktray.client.paging import walk
from worktray.client.questions import Questions
from worktray.model.attachments import FileInfo, read_attachment
from worktray.model.errors import DuplicateName
from worktray.model.evidence import LogLine
from worktray.model.items import Event, ItemData, is_parked
from worktray.model.keyword_arguments import (
    ChangeArguments,
    ForcedChanges,
    NewItemArguments,
    PostponeArguments,
    SucceedArguments,
)
from worktray.model.parsing.times import DurationLike, TimeLike
from worktray.protocol.operations import attachments, evidence
from worktray.protocol.operations import items as ops
from worktray.protocol.operations.base import Answer, Operation
from worktray.protocol.operations.work import Abandon, Fail, Postpone, Release, Succeed

if TYPE_CHECKING:
    from worktray.client.tray import Tray

    _Fields = ItemData  # __init__ copies these fields, so editors should offer them
else:
    _Fields = object


class Item(Questions, _Fields):
    """One attempt at a piece of work, as it was when it was last read. Each call refreshes the fields."""

    def __init__(self, link: Link, data: ItemData) -> None:
        self.__dict__ = structs.asdict(data)
        self._link = link

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.number} {self.name or self.id!r} {self.status}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Item) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def parked(self) -> bool:
        """Whether it is postponed until somebody releases it, rather than until a time or for other items."""
        return is_parked(self.status, self.not_before, self.blocked)

    @property
    def tray(self) -> "Tray":
        """The tray that it came from."""
        return self._link.tray

    def to_dict(self) -> dict[str, Any]:
        """The fields as a dictionary, without the claim and the secret."""
        return {name: getattr(self, name) for name in ItemData.__struct_fields__}

    def succeed(
        self,
        result: Any = UNSET,
        *,
        then: Mapping[str, Iterable[NewItemArguments]] | None = None,
        **fields: Unpack[SucceedArguments],
    ) -> Self:
        """Ends the item as a success. Without `result`, one stored by an earlier `update` is kept.

        `then` maps queues to follow-on items, which the same commit adds.
        """
        arguments = self._ending(fields)
        if result is not UNSET:
            arguments["result"] = result
        if then is not None:
            is_mapping = isinstance(then, Mapping)
            arguments["then"] = {queue: each_with_files(items) for queue, items in then.items()} if is_mapping else then
        return self._end(Succeed.parse(arguments))

    def fail(self, error: object, *, business: bool = False, **fields: Unpack[ForcedChanges]) -> Self:
        """Ends the item as a failure, and adds a retry if one is due. `error` is text or an exception."""
        return self._end(Fail.parse(self._ending(fields, error=error, business=business)))

    def postpone(self, not_before: TimeLike | None = None, **fields: Unpack[PostponeArguments]) -> Self:
        """Puts the item back until a time. With no time it is parked until somebody releases it."""
        return self._end(Postpone.parse(self._ending(fields, not_before=not_before)))

    def release(self, **fields: Unpack[ForcedChanges]) -> Self:
        """Puts the item back as new, in its old place. A parked item or a draft needs no claim."""
        return self._end(Release.parse(self._ending(fields)))

    def abandon(self, reason: object, *, retry: bool = True, **fields: Unpack[ForcedChanges]) -> Self:
        """Ends the item with its outcome unknown. With `retry=False`, it is never retried automatically."""
        return self._end(Abandon.parse(self._ending(fields, error=reason, retry=retry)))

    def update(self, **fields: Unpack[ForcedChanges]) -> Self:
        """Changes fields. Its holder uses this as a checkpoint.

        `None` clears a field. On an attempt that was retried, only `remarks` can change.
        """
        return self._show(self._call(ops.Update.parse(self._change(fields))))

    def retry(
        self, *, note: str | None = None, done: Mapping[str, Any] | None = None, **fields: Unpack[ChangeArguments]
    ) -> "Item":
        """Adds and returns a retry of this failed or abandoned item, with corrections.

        Each of its `open_steps` must be in `redo`, to run again, or in `done`, with the result that it had.
        """
        retry = Item(self._link, self._call(ops.Retry.parse(merged(fields, id=self.id, note=note, done=done))))
        self.retried_as = retry.id
        return retry

    def cancel(self, note: str) -> "Item":
        """Ends a waiting item as a settled business failure, and returns its last attempt.

        It is refused if a `once` of the item is done or open, or if the item was ever abandoned.
        """
        data = self._call(ops.Cancel.parse({"id": self.id, "note": note}))
        return self._show(data) if data.id == self.id else Item(self._link, data)

    def delete(self, *, force: bool = False, note: str | None = None) -> None:
        """Deletes the item with all its attempts, files and history. The audit trail keeps the `note`."""
        self._call(ops.Delete.parse(self._change({"force": force, "note": note})))

    def refresh(self) -> Self:
        """Reads the fields again."""
        return self._show(self._call(ops.GetItem(id=self.id)))

    def history(self) -> list[Event]:
        """Who did what and when, across all attempts."""
        return self._call(ops.GetHistory(id=self.id))

    def wait(self, wait: DurationLike | None = None) -> "Item | None":
        """Waits until it has succeeded or failed for good. Returns its last attempt, or None if `wait` runs out."""
        data = self._call(ops.GetOutcome.parse({"id": self.id, "wait": wait}))
        if data is not None and data.id == self.id:
            self._show(data)
        return Item(self._link, data) if data else None

    def inputs(self) -> "list[Item]":
        """The last attempts of the items that this one waited for."""
        return [Item(self._link, data) for data in walk(self._link.call, ops.GetInputs(id=self.id))]

    def attach(
        self, path: str | os.PathLike[str], *, content: bytes | None = None, redo: str | Iterable[str] | None = None
    ) -> FileInfo:
        """Attaches a file, or replaces one with the same name. With `content`, `path` is only the name.

        A person who replaces a file of an item with finished steps must say in `redo` which to run again.
        """
        file = given_file(path, content)
        return self._change_files(attachments.Attach.parse(self._change({**file, "redo": redo})))

    def detach(self, name: str, *, redo: str | Iterable[str] | None = None) -> None:
        """Removes an attached file. `redo` is as for `attach`."""
        self._change_files(attachments.Detach.parse(self._change({"name": name, "redo": redo})))

    def files(self) -> list[str]:
        """The names of the attached files."""
        return [file.name for file in self._call(attachments.ListFiles(id=self.id))]

    def read_file(self, name: str) -> bytes:
        """The content of an attached file."""
        return self._call(attachments.ReadFile.parse({"id": self.id, "name": name}))

    def read_log(self, *, after: int = 0) -> list[LogLine]:
        """This attempt's log. To follow it, give the `number` of the last line that you have as `after`."""
        return self._call(evidence.ReadLog.parse({"id": self.id, "after": after}))

    def evidence(self) -> list[str]:
        """The names of this attempt's files of evidence."""
        attempts = self._call(evidence.ListEvidence(id=self.id))
        return [file.name for attempt in attempts if attempt.id == self.id for file in attempt.files]

    def read_evidence(self, name: str) -> bytes:
        """The content of one of this attempt's files of evidence."""
        return self._call(evidence.ReadEvidence.parse({"id": self.id, "name": name}))

    def _change_files(self, operation: Operation[Answer]) -> Answer:
        answer = self._call(operation)
        if self.approvals or self.question or getattr(operation, "redo", None):  # the change may have voided these
            self.refresh()
        return answer

    def _ending(self, fields: Mapping[str, object], **more: object) -> dict[str, object]:
        return merged(fields, id=self.id, claim=self._claim(to_end=True), **more)

    def _change(self, fields: Mapping[str, object]) -> dict[str, object]:
        return merged(fields, id=self.id, claim=self._claim(to_end=False), draft=self.draft)

    def _claim(self, to_end: bool) -> str | None:
        """Only a `HeldItem` has one."""
        return None

    def _end(self, operation: Operation[ItemData]) -> Self:
        return self._show(self._call(operation))

    def _call(self, operation: Operation[Answer]) -> Answer:
        return call_for_items(self._link, operation)

    def _show(self, data: ItemData) -> Self:
        self.__dict__.update(structs.asdict(data))
        return self


def given_file(path: str | os.PathLike[str], content: bytes | None) -> dict[str, object]:
    return off_loop(read_attachment)(path) if content is None else {"name": os.fspath(path), "content": content}


def call_for_items(link: Link, operation: Operation[Answer]) -> Answer:
    """Makes a call, and turns the data in a `DuplicateName` into an `Item`."""
    try:
        return link.call(operation)
    except DuplicateName as error:
        error.item = error.item and Item(link, error.item)
        raise
