"""A shortcut is a fast path: an ordinary call in one statement. On PostgreSQL, round trips cost as much as the work.

Each is defined beside its operation's handler, and gives the same result. If a call is not ordinary, the shortcut
changes nothing: it returns MISSED, or raises Conflict for a repeat, and the handler runs instead.

The guards list what they allow, so a new argument or setting goes to the handler until somebody lists it here.
"""

from collections.abc import Callable, Hashable, Iterable
from enum import Enum, auto
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec import NODEFAULT, Struct, structs

from worktray.engine.core.context import Context, Function, Handler
from worktray.model.settings import Settings
from worktray.protocol import wire


class Missed(Enum):
    MISSED = auto()


MISSED = Missed.MISSED
Statement = tuple[str, dict[str, Any]]
"""SQL with its parameters."""
Chain = tuple[tuple[str, ...], dict[str, Any]]
"""Statements for `Transaction.chain`, with their parameters."""
SHORTCUTS: dict[type, Handler] = {}


def shortcut(operation: type) -> Callable[[Function], Function]:
    return partial(_register, SHORTCUTS, operation)


def _register(shortcuts: dict[type, Handler], operation: type, function: Function) -> Function:
    shortcuts[operation] = function
    return function


class ForSeveral(NamedTuple):
    group: Callable[[Any], Hashable]
    run: Callable[[Context, list[Any]], list[Any]]


FOR_SEVERAL: dict[type, ForSeveral] = {}


def for_several(operation: type, group: Callable[[Any], Hashable]) -> Callable[[Function], Function]:
    """Declares a shortcut for several calls in one shared commit. It returns each call's answer or MISSED.

    It gets one caller's operations that have the same `group`. An operation whose group is None runs alone.
    """

    def register(function: Function) -> Function:
        FOR_SEVERAL[operation] = ForSeveral(group, function)
        return function

    return register


IN_ONE_STEP: dict[type, Handler] = {}


def in_one_step(operation: type) -> Callable[[Function], Function]:
    """Declares a shortcut for a shared commit whose calls are all in one group of `for_several`.

    It is one statement or one chain, and so one round trip to PostgreSQL. It returns all the answers, or MISSED.
    """
    return partial(_register, IN_ONE_STEP, operation)


def by_item(values: Iterable[tuple[int | str, object]]) -> str:
    """Encodes a map from item number or id to text as one parameter, for `value_for(column, :parameter)` in SQL."""
    # As plain strings, or JSON text would be embedded as JSON, and a string result would lose its quotes.
    return wire.encode({item: str(text) for item, text in values}).decode()


def uses_only(kind: type[Struct], *allowed: str) -> Callable[[Any], bool]:
    """Makes a predicate: whether all fields except the `allowed` ones have their defaults."""
    others = {
        field.name: field.default if field.default_factory is NODEFAULT else field.default_factory()
        for field in structs.fields(kind)
        if field.name not in allowed
    }
    values_of, defaults = attrgetter(*others), tuple(others.values())
    return lambda struct: (values_of(struct) if len(others) > 1 else (values_of(struct),)) == defaults


_NO_SAY = ("description", "minutes_saved", "breaker_cooldown", "retry_delay", "retry_backoff")
_CHECKED_IN_SQL = ("unique_names", "sla", "time_limit", "keep_for", "hours", "holidays", "time_zone")
_AFTER_A_FAILURE = ("max_retries", "retry_on", "breaker_failures")
_COUNT_TAKES = ("max_in_progress", "rate")


def _allowing(*settings: str) -> Callable[[Settings], bool]:
    return uses_only(Settings, *_NO_SAY, *_CHECKED_IN_SQL, *settings)


_FOR_ENDINGS = ("payload_schema", "overdue_first", *_COUNT_TAKES)
QUEUE_FLAGS = {
    "plain_adds": _allowing("result_schema", "overdue_first", *_COUNT_TAKES, *_AFTER_A_FAILURE),
    "plain_work": _allowing("payload_schema", *_AFTER_A_FAILURE),
    "plain_handovers": _allowing("payload_schema", *_COUNT_TAKES, *_AFTER_A_FAILURE),
    "plain_successes": _allowing(*_FOR_ENDINGS, *_AFTER_A_FAILURE),
    "plain_failures": _allowing(*_FOR_ENDINGS, "result_schema", "retry_on"),
    "plain_business_failures": _allowing(*_FOR_ENDINGS, "result_schema", "max_retries", "breaker_failures"),
}
"""The columns of `queues` that say which shortcuts its settings allow, each with the settings that may be in use."""
