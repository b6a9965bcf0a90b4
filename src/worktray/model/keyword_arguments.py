"""The keyword arguments of the item methods, for type checkers and editors. The operations validate them."""

import os
from collections.abc import Iterable
from typing import Any, TypedDict

from worktray.model.items import OnChange
from worktray.model.parsing.times import TimeLike


class LabelsButName(TypedDict, total=False):
    type: str | None
    priority: str
    stage: str | None
    tags: str | Iterable[str] | None
    deadline: TimeLike | None
    remarks: str | None


class Labels(LabelsButName, total=False):
    name: str | int | None


class CreationArguments(LabelsButName, total=False):
    """What both an add and a schedule can give a new item."""

    batch: str | None
    sequence: str | int | None
    secret: Any
    files: Iterable[str | os.PathLike[str]] | None
    after: Any
    after_batch: Any


class ScheduleArguments(CreationArguments, total=False):
    owner: str | None


class AddArguments(Labels, CreationArguments, total=False):
    not_before: TimeLike | None


class NewItemArguments(AddArguments, total=False):
    payload: Any


class SingleAddArguments(AddArguments, total=False):
    draft: bool
    parent: str | None


class ImportArguments(TypedDict, total=False):
    name: str | None
    batch: str | None
    sequence: str | None
    sheet: str | None
    header: int | bool | None
    encoding: str | None
    day_first: bool | None
    plain: bool
    hidden_rows: bool | None
    skip: int | Iterable[int] | None
    keep: int | Iterable[int] | None
    again: bool | None
    changed: OnChange | None


class ChangeArguments(Labels, total=False):
    payload: Any
    result: Any
    not_before: TimeLike | None
    redo: str | Iterable[str] | None


class Force(TypedDict, total=False):
    force: bool
    note: str | None


class ForcedChanges(ChangeArguments, Force, total=False):
    pass


class SucceedArguments(Labels, Force, total=False):
    payload: Any
    not_before: TimeLike | None


class PostponeArguments(Labels, Force, total=False):
    payload: Any
    result: Any
