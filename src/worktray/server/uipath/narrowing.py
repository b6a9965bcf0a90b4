"""Translates as much of a `$filter` as possible into the engine's filters, so that indexes do the work."""

from collections.abc import Iterable, Iterator
from typing import Any

from worktray.model.errors import InvalidInput
from worktray.model.filters import Filters
from worktray.model.parsing.patterns import escape
from worktray.model.parsing.times import When
from worktray.model.settings import QueueData
from worktray.server.uipath import shapes
from worktray.server.uipath.filtering import Comparison, Condition, Group

_WILDCARDS = {"eq": "{}", "startswith": "{}*", "endswith": "*{}", "contains": "*{}*"}
_TIMES = {"CreationTime": "created", "EndProcessing": "finished"}
_BOUNDS = {"ge": ("from", 0), "gt": ("from", 1e-6), "le": ("to", 0), "lt": ("to", -1e-6)}
_OF_THE_QUEUE = {("QueueDefinitionId",), ("QueueDefinitionName",)}


class Narrowing:
    """`queues` and `filters` select a superset of the matches. If `is_exact`, they select exactly the matches."""

    def __init__(self, condition: Condition) -> None:
        self.filters: dict[str, Any] = {}
        self.is_exact = True
        self.names_one_queue = False
        self._on_queues: list[Condition] = []
        for part in _needed(condition):
            if all(each.field.path in _OF_THE_QUEUE for each in _comparisons(part)):
                self._on_queues.append(part)
                self.names_one_queue |= isinstance(part, Comparison) and part.test == "eq"
            elif (filters := _filters(part)) and not filters.keys() & self.filters.keys():
                self.filters |= filters
            else:
                self.is_exact = False
        self.filters.setdefault("all_attempts", True)

    def queues(self, among: Iterable[QueueData], is_all: bool = True) -> list[QueueData]:
        """Prefers an exact name. Falls back to ignoring case only if `among` holds all queues (`is_all`)."""
        for part in self._on_queues:
            among = [queue for queue in among if part.holds(_of_queue(queue))]
            if isinstance(part, Comparison) and part.test == "eq" and part.field.ignores_case:
                among = [queue for queue in among if queue.name == part.value] or (among if is_all else [])
        return list(among)


def _of_queue(queue: QueueData) -> shapes.Shape:
    return {"QueueDefinitionId": queue.number, "QueueDefinitionName": queue.name}


def _needed(condition: Condition) -> Iterator[Condition]:
    """The conditions that must all hold."""
    if isinstance(condition, Group) and condition.kind == "all":
        for part in condition.parts:
            yield from _needed(part)
    else:
        yield condition


def _comparisons(condition: Condition) -> Iterator[Comparison]:
    if isinstance(condition, Comparison):
        yield condition
    else:
        for part in condition.parts:
            yield from _comparisons(part)


def _filters(condition: Condition) -> dict[str, Any] | None:
    """The equivalent engine filters, or None if there are none."""
    parts = condition.parts if isinstance(condition, Group) and condition.kind == "any" else [condition]
    choices = [part for part in parts if isinstance(part, Comparison) and part.value is not None]
    if len(choices) < len(parts) or len({(each.field, each.test) for each in choices}) > 1:
        return None
    given = _arguments("/".join(choices[0].field.path), choices[0].test, [each.value for each in choices])
    try:
        return given and Filters.parse(given).given(given)
    except InvalidInput:  # such as a name that is too long
        return None


def _arguments(name: str, test: str, values: list[Any]) -> dict[str, Any] | None:
    match name, test, values:
        case "Id" | "Key", "eq", _:
            return {"id": values}
        case "Status", "eq", _ if shapes.RETRIED not in values:
            return {"status": [ours for ours, its in shapes.STATUSES.items() if its in values], "all_attempts": False}
        case "Priority", "eq", _:
            return {"priority": [ours for ours, its in shapes.PRIORITIES.items() if its in values]}
        case "Reference", _, [text] if test in _WILDCARDS and text and text == text.strip():
            return {"name": _WILDCARDS[test].format(escape(text))}
        case _, _, [moment] if name in _TIMES and test in _BOUNDS:
            side, step = _BOUNDS[test]
            return {f"{_TIMES[name]}_{side}": When(moment.timestamp() + step)}
    return None
