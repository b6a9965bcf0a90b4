"""The one filter compiler: filters become a condition on `items`."""

import re
from collections.abc import Callable, Iterable
from itertools import takewhile
from operator import attrgetter
from typing import Any

import msgspec

from worktray.engine.core.item_rows import CODE_VERSION, IS_SETTLED
from worktray.engine.core.phrases import DUE, IS_NEW, IS_PARKED, USE_LISTING_INDEX, by_column, numbered, unindexed
from worktray.engine.imports import file_batches
from worktray.model.enums import RANKS, RETRYABLE, Status
from worktray.model.filters import Filters, Postponed
from worktray.model.parsing.json_text import JsonText
from worktray.model.parsing.patterns import Wild, anywhere, read_wildcards
from worktray.storage.base import Transaction

_TIME_BOUNDS = {
    "created_from": "created_at >=",
    "created_to": "created_at <=",
    "finished_from": "finished_at >=",
    "finished_to": "finished_at <=",
    "deadline_from": f"deadline IS NOT NULL AND {DUE} >=",
    "deadline_to": f"{DUE} <=",
}
_IS_POSTPONED = {
    Postponed.PARKED: IS_PARKED,
    Postponed.WAITING: "status = 'postponed' AND (wake_at IS NOT NULL OR blocked) AND NOT asking",
    Postponed.ASKING: "status = 'postponed' AND asking",
}
_IS_OVERDUE = f"{DUE} < :now AND status IN ('new', 'in_progress', 'postponed')"
_HALF_A_MICROSECOND = 5e-7  # returned times are rounded to the microsecond, and bounds are inclusive
_LAST_CHARACTER = "\U0010ffff"


class Match:
    """The conditions of all filters but `status`, and the values of their parameters."""

    def __init__(self, db: Transaction, filters: Filters) -> None:
        self.terms: list[str] = []
        self.parameters: dict[str, Any] = {}
        self.has_own_index = False
        """Whether an index on its id, name, batch or sequence finds the matches."""
        self.is_new = IS_NEW
        """SQL for "the item is new", written so that the planner picks the best index for these filters."""
        self.needed_tags: list[str] = []
        """The names of the parameters that hold the tags which every match must have."""
        self._db = db
        self._filters = filters
        self.batch = filters.batch and file_batches.resolve(db, getattr(filters, "queue", ""), filters.batch)
        """The full label of the batch that the filters name."""
        # Naming the status that `postponed` implies lets that status's index find the matches.
        self._statuses = [Status.POSTPONED] if filters.postponed and filters.status is None else filters.status
        for (name, compile_filter), value in zip(_COMPILERS.items(), _values_of(filters), strict=True):
            if value is not None:
                compile_filter(self, name, value)

    @property
    def condition(self) -> str:
        return " AND ".join(self.terms) or "TRUE"

    def in_queue(self, queue_number: int, status: Status | None = None) -> str:
        """The whole condition, `status` filter included, or with one status in its place."""
        self.parameters["queue_number"] = queue_number
        statuses = [status] if status else self._statuses
        terms = ["queue_number = :queue_number", *self.terms]
        if statuses == [Status.NEW]:
            terms.append(self.is_new)
        elif statuses is not None:
            terms.append(_one_of("status", (f"'{each}'" for each in statuses)))
        # Only a failed or abandoned attempt can have a retry. Each status has an index of last attempts.
        only_last = not self._filters.all_attempts or RETRYABLE.isdisjoint(Status if statuses is None else statuses)
        if only_last and statuses not in ([Status.NEW], [Status.IN_PROGRESS]):
            terms.append("retried_as IS NULL")
        if not (self.has_own_index or (only_last and len(statuses or ()) == 1)):
            terms.append(USE_LISTING_INDEX)
        return " AND ".join(terms)

    def parts(self, queue_number: int) -> list[str]:
        """The whole condition, split by status where the per-status indexes are faster."""
        statuses = self._statuses
        if self.has_own_index or self._filters.all_attempts or statuses == [] or (statuses is None and self.terms):
            return [self.in_queue(queue_number)]
        return [self.in_queue(queue_number, status) for status in sorted(set(statuses or Status))]

    def in_order_of_number(self, queue_number: int) -> str:
        """The whole condition, for paging by number. With any other index, each page would sort all matches again."""
        whole = self.in_queue(queue_number)
        way = "batch = " + self.bind(self.batch) if self.batch else USE_LISTING_INDEX
        return f"queue_number = :queue_number AND {way} AND {unindexed(whole)}"

    def bind(self, value: object) -> str:
        name = f"filter_{len(self.parameters)}"
        self.parameters[name] = value
        return f":{name}"

    def _ids(self, _: str, ids: list[str]) -> None:
        found = (
            f"SELECT number FROM items WHERE {column} = ANY({self.bind(keys)})"
            for column, keys in (by_column(ids) or {"number": []}).items()
        )
        self.terms.append(numbered(" UNION ALL ".join(found)))
        self.has_own_index = True

    def _wildcards(self, column: str, text: str) -> None:
        pattern = read_wildcards(text)
        prefix = "".join(map(str, takewhile(lambda piece: not isinstance(piece, Wild), pattern)))
        self.has_own_index |= column == "name" and bool(prefix)
        if len(prefix) == len(pattern):
            self._equal(column, prefix)
            return
        if prefix:  # the range lets an index find it
            self.terms.append(f"{column} >= {self.bind(prefix)} AND {column} < {self.bind(prefix + _LAST_CHARACTER)}")
        self.terms.append(f"coalesce({column}, '') ~ {self.bind(self._db.pattern(pattern))}")

    def _equal(self, column: str, value: str) -> None:
        self.terms.append(f"{column} = {self.bind(value)}")
        if column in ("type", "stage"):
            self.is_new = "status >= 'new' AND status <= 'new'"

    def _code_version(self, _: str, version: str) -> None:
        self.terms.append(f"{CODE_VERSION} = {self.bind(version)}")

    def _in_batch(self, _: str, __: str) -> None:
        self.terms.append(f"batch = {self.bind(self.batch)}")
        self.has_own_index = True

    def _in_sequence(self, _: str, sequence: str) -> None:
        self.terms.append(f"sequence = {self.bind(sequence)}")
        self.has_own_index = True

    def _priorities(self, _: str, priorities: list[Any]) -> None:
        self.terms.append(_one_of("priority", (str(RANKS[priority]) for priority in priorities)))

    def _postponed(self, name: str, reasons: list[Postponed]) -> None:
        choices = [_IS_POSTPONED[reason] for reason in sorted(set(reasons))]
        if name == "postponed" and self._filters.status is not None:
            choices.append("status <> 'postponed'")  # the other statuses were asked for by name
        self._require(" OR ".join(choices) or "FALSE", name == "postponed")

    def _overdue(self, _: str, wanted: bool) -> None:
        self._require(_IS_OVERDUE, wanted)

    def _settled(self, _: str, wanted: bool) -> None:
        self._require(IS_SETTLED, wanted)

    def _require(self, condition: str, is_true: bool) -> None:
        self.terms.append(f"({condition})" if is_true else f"NOT ({condition})")

    def _tags(self, _: str, signed_tags: list[str]) -> None:
        for signed in signed_tags:
            tag = self.bind(signed[1:])
            if signed[0] == "+":
                self.needed_tags.append(tag)
            has_tag = f"EXISTS (SELECT 1 FROM json_elements(tags) WHERE value = {tag})"
            self.terms.append(f"{'' if signed[0] == '+' else 'NOT '}(tags IS NOT NULL AND {has_tag})")

    def _time(self, name: str, when: Any) -> None:
        slack = -_HALF_A_MICROSECOND if name.endswith("from") else _HALF_A_MICROSECOND
        bound = self.bind(when.seconds + slack)
        self.terms.append(f"{_TIME_BOUNDS[name]} {f':now + {bound}' if when.from_now else bound}")

    def _payload(self, _: str, wanted: JsonText) -> None:
        members = wanted.value()
        # Stored JSON encodes text in only one way, so a substring search rules out most rows without parsing them.
        for key, value in members.items():
            if isinstance(value, str):
                self.terms.append(f"strpos(payload, {self.bind(_as_json({key: value})[1:-1])}) > 0")
        if members:
            self.terms.append(f"has_members(payload, {self.bind(wanted)})")

    def _search(self, _: str, text: str) -> None:
        if not text:
            return
        in_json = _as_json(text)[1:-1]
        places = [("name", text), ("error", text), ("nullif(payload, 'null')", in_json)]
        places += (("payload", f'":{number}{end}') for number in _without_trailing_zeros(text) for end in ",}")
        self.terms.append(f"({' OR '.join(self._holds(column, wanted) for column, wanted in places)})")

    def _holds(self, column: str, text: str) -> str:
        # lower() handles only ASCII, but is many times faster than a pattern. So use it as a prefilter.
        in_ascii = max(re.split(r"[^\x00-\x7f]+", text), key=len)
        holds_part = f"strpos(lower({column}), {self.bind(in_ascii.lower())}) > 0"
        return (
            holds_part
            if text.isascii()
            else f"{holds_part} AND {column} ~ {self.bind(self._db.pattern(anywhere(text)))}"
        )


_COMPILERS: dict[str, Callable[[Match, str, Any], None]] = {
    "id": Match._ids,
    "name": Match._wildcards,
    "type": Match._wildcards,
    "priority": Match._priorities,
    "stage": Match._equal,
    "batch": Match._in_batch,
    "sequence": Match._in_sequence,
    "worker": Match._equal,
    "code_version": Match._code_version,
    **dict.fromkeys(_TIME_BOUNDS, Match._time),
    "overdue": Match._overdue,
    "settled": Match._settled,
    "postponed": Match._postponed,
    "not_postponed": Match._postponed,
    "tags": Match._tags,
    "payload": Match._payload,
    "search": Match._search,
}
_values_of = attrgetter(*_COMPILERS)
_NO_VALUES = _values_of(Filters())


def has_conditions(filters: Filters) -> bool:
    """Whether any filter but `status` is given."""
    return _values_of(filters) != _NO_VALUES


def _one_of(column: str, literals: Iterable[str]) -> str:
    """Inlines the values, so that the planner can match them against a partial index."""
    return f"({' OR '.join(f'{column} = {literal}' for literal in sorted(set(literals))) or 'FALSE'})"


def _as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _without_trailing_zeros(text: str) -> list[str]:
    """How an amount such as 1763.60 or 120.00 is stored if it came from a float or a spreadsheet's cell."""
    if not re.fullmatch(r"-?[0-9]+\.[0-9]*0", text):
        return []
    short = text.rstrip("0")
    return [short + "0", short[:-1]] if short.endswith(".") else [short]
