"""OData's query options, and the fields that they may name."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.text import parse_guid, parse_text
from worktray.server.api.arguments import in_query
from worktray.server.uipath import shapes
from worktray.server.uipath.fields import Fields, one_of, parse_flag, parse_moment
from worktray.server.uipath.filtering import (
    ANY_TEST,
    EQUALITY,
    EVERYTHING,
    ORDER,
    Condition,
    Field,
    find_field,
    parse_filter,
)
from worktray.server.uipath.shapes import Shape

FOR_ONE = ("$select", "$expand")
FOR_LISTS = ("$filter", "$orderby", "$top", "$skip", "$count", *FOR_ONE)

_SDK_FILTER = re.compile(r"QueueDefinitionName eq '(.*)'", re.DOTALL)


def _parse_integer(value: object) -> int:
    if type(value) is not int:
        raise InvalidInput(f"{shown(value)} is not a whole number.")
    return value


def _parse_time(value: object) -> datetime:
    return value if isinstance(value, datetime) else parse_moment(value)


def _fields(parse: Callable[[Any], Any], tests: tuple[str, ...], *names: str) -> dict[str, Field]:
    return {name: Field(tuple(name.split("/")), parse, tests) for name in names}


class Entity(NamedTuple):
    fields: Mapping[str, Field]
    """Those that `$filter` may name."""
    orders: Mapping[str, Field]
    other_members: tuple[str, ...]
    expansions: tuple[str, ...]


_ITEM_ORDERS = {
    **_fields(_parse_integer, ORDER, "Id", "QueueDefinitionId", "RetryNumber"),
    **_fields(_parse_time, ORDER, "CreationTime", "StartProcessing", "EndProcessing", "DueDate", "DeferDate"),
}
_ITEM_FIELDS = {
    **_ITEM_ORDERS,
    **_fields(parse_guid, EQUALITY, "Key"),
    **_fields(parse_text, ANY_TEST, "Reference", "Progress", "Robot/Name"),
    "QueueDefinitionName": Field(("QueueDefinitionName",), parse_text, ANY_TEST, ignores_case=True),
    **_fields(one_of(*dict.fromkeys(shapes.STATUSES.values()), shapes.RETRIED, "Deleted"), EQUALITY, "Status"),
    **_fields(one_of(*dict.fromkeys(shapes.PRIORITIES.values())), EQUALITY, "Priority"),
    **_fields(one_of(*shapes.EXCEPTION_TYPES.values()), EQUALITY, "ProcessingExceptionType"),
    **_fields(one_of("None", "InReview", "Verified", "Retried"), EQUALITY, "ReviewStatus"),
}
ITEMS = Entity(
    {**_ITEM_FIELDS, "QueueDefinition/Name": _ITEM_FIELDS["QueueDefinitionName"]},
    _ITEM_ORDERS,
    ("SpecificContent", "SpecificData", "Output", "OutputData", "ProcessingException"),
    ("Robot", "ReviewerUser", "QueueDefinition"),
)
_DEFINITION_FIELDS = {
    **_fields(_parse_integer, ORDER, "Id", "MaxNumberOfRetries"),
    **_fields(parse_guid, EQUALITY, "Key"),
    **_fields(parse_text, ANY_TEST, "Description"),
    "Name": Field(("Name",), parse_text, ANY_TEST, ignores_case=True),
    **_fields(parse_flag, EQUALITY, "AcceptAutomaticallyRetry", "EnforceUniqueReference"),
    **_fields(_parse_time, ORDER, "CreationTime"),
}
DEFINITIONS = Entity(_DEFINITION_FIELDS, _DEFINITION_FIELDS, (), ())


class Order(NamedTuple):
    field: Field
    is_descending: bool


class Options(NamedTuple):
    condition: Condition
    orders: list[Order]
    top: int | None
    skip: int
    select: list[str]
    expand: list[str]

    @property
    def end(self) -> int | None:
        return None if self.top is None else self.skip + self.top

    def selected(self, shape: Shape) -> Shape:
        if not self.select or "*" in self.select:
            return shape
        return {name: shape.get(name) for name in self.select + self.expand}


def read_options(query: bytes, entity: Entity, supported: tuple[str, ...], is_from_sdk: bool = False) -> Options:
    values: dict[str, str] = {}
    for name, (text, *more) in in_query(query).items():
        option = one_of(*supported)(f"${name.removeprefix('$')}")  # OData lets callers leave out the $
        if more or option in values:
            raise InvalidInput(f"{option} is given twice.")
        values[option] = text
    if is_from_sdk and (name_alone := _SDK_FILTER.fullmatch(values.get("$filter", ""))):
        # The SDK does not escape the name, so everything between the outer quotes is the name.
        values["$filter"] = "QueueDefinitionName eq '{}'".format(re.sub("''?", "''", name_alone[1]))
    given = Fields(values)
    given.get("$count", one_of("true", "false"))
    members = [*(name for name in entity.fields if "/" not in name), *entity.other_members, *entity.expansions]
    return Options(
        given.get("$filter", partial(parse_filter, fields=entity.fields)) or EVERYTHING,
        given.get("$orderby", _each(partial(_parse_order, entity))) or [],
        given.get("$top", _parse_count),
        given.get("$skip", _parse_count) or 0,
        given.get("$select", _each(one_of(*members, "*"))) or [],
        given.get("$expand", _each(one_of(*entity.expansions))) or [],
    )


def _each(parse: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    return lambda text: list(dict.fromkeys(parse(part.strip()) for part in text.split(",")))


def _parse_order(entity: Entity, text: str) -> Order:
    name, _, direction = text.partition(" ")
    return Order(find_field(name, entity.orders), one_of("asc", "desc")(direction.strip() or "asc") == "desc")


def _parse_count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,10}", text) or int(text) >= 2**31:
        raise InvalidInput(f"{shown(text)} is not a whole number from 0 to {2**31 - 1}.")
    return int(text)
