"""The data exchanged with a robot process: the `Plan` that it runs, and the `Notice`s that it sends back."""

import time
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple, cast

from worktray import InvalidInput, Queue
from worktray.client.evidence.screenshots import require_possible
from worktray.client.robot import Limits
from worktray.model.assets import QUEUE_VARIABLE
from worktray.model.parsing.checked import parse_argument
from worktray.model.parsing.text import parse_label
from worktray.model.parsing.times import to_datetime
from worktray.protocol.operations.work import Take
from worktray.runner.connection import Connection, absolute_url, absolute_variables
from worktray.runner.robots import code_versions
from worktray.runner.robots.board import LONGEST_VERSION
from worktray.runner.robots.functions import Function

_NOT_WITH_TAKES_ITEMS = ("limit", "lease", "concurrency", "screenshots")


class Plan(NamedTuple):
    connection: Connection
    queue: str
    work: Function | list[str]
    """A handler, or a program with its arguments."""
    session: Function | None
    loop: dict[str, Any]
    """Arguments of `process`."""
    filters: dict[str, Any]
    environment: dict[str, str | None]
    """Changes to the robot's environment variables. None removes a variable."""
    takes_items: bool = False
    """The program takes its own items, and is handed none."""
    given_version: str | None = None
    keeps_off_stdout: bool = False
    only_imports: bool = False
    """The robot only imports its files to check them, and opens no tray."""
    secrets: tuple[str, ...] = ()
    """The values of the `${NAME}`s in its table, which it hides."""

    @classmethod
    def checked(
        cls,
        connection: Connection,
        queue: str,
        work: Function | list[str],
        session: Function | None,
        loop: dict[str, Any],
        filters: dict[str, Any],
        takes_items: bool,
        code_version: str | None,
    ) -> "Plan":
        """Builds a plan, and refuses bad arguments now, before a file is loaded and robots start."""
        if connection.url == ":memory:":
            raise InvalidInput("Robots are separate processes, so they cannot share :memory:. Give a file.")
        if takes_items and isinstance(work, Function):
            raise InvalidInput("it is for a program. A Python function is handed its items.", field="takes_items")
        for name in _NOT_WITH_TAKES_ITEMS if takes_items else ():
            if name in loop:
                raise InvalidInput("a program that takes its own items decides that itself.", field=name)
        for_take = {name: value for name, value in loop.items() if name in Take.__struct_fields__}
        Take.parse({"queue": queue, **filters, **for_take})
        require_possible(loop.get("screenshots"), has_session=session is not None)
        limits = Limits.parse({name: value for name, value in loop.items() if name not in (*for_take, "screenshots")})
        if limits.until:  # fix the moment, so that a robot which starts later stops then too
            loop = loop | {"until": to_datetime(limits.until.at(time.time()))}
        url = absolute_url(connection.url)
        environment: dict[str, str | None] = {**absolute_variables(), "WORKTRAY_URL": url}  # for its own calls
        environment[QUEUE_VARIABLE] = queue
        given = code_version and parse_argument("code_version", parse_label, code_version)
        if given and len(given) > LONGEST_VERSION:
            raise InvalidInput(f"it may have at most {LONGEST_VERSION} characters.", field="code_version")
        return cls(connection._replace(url=url), queue, work, session, loop, filters, environment, takes_items, given)

    def code_version(self) -> str:
        """The version that was given, or else that of the code on the disk."""
        return self.given_version or code_versions.version_of(self.work)

    @property
    def slots(self) -> int:
        return int(self.loop.get("concurrency", 1))

    @property
    def max_failures(self) -> int | None:
        return cast(int | None, self.loop.get("max_failures", Limits().max_failures))

    def for_robot(self, name: str, **loop: Any) -> "Plan":
        return self._replace(connection=self.connection._replace(worker=name), loop=self.loop | loop)

    @property
    def parked(self) -> bool:
        return bool(self.loop.get("parked"))

    @property
    def is_past_its_time(self) -> bool:
        until = self.loop.get("until")
        return bool(until and until.timestamp() <= time.time())

    @property
    def waiting_filters(self) -> dict[str, Any]:
        """The filters for the items that wait for these robots."""
        return self.filters | ({"postponed": "parked"} if self.parked else {"status": "new"})

    def expected(self, queue: Queue) -> int:
        waiting = queue.count(**self.waiting_filters)
        return min(waiting, int(self.loop.get("limit", waiting)))

    def waits_for_its_rate(self, queue: Queue) -> bool:
        """Whether only the rate holds ready items back. As for `process`, that is no reason to stop."""
        return [reason.cause for reason in queue.explain(**self.filters).reasons] == ["rate_limited"]


class Trouble(Enum):
    """Why a robot has ended with an error."""

    ERROR = auto()
    """Such as a failed import, login or logout."""
    LOGIN_REFUSED = auto()
    OUTAGE = auto()
    TOO_MANY_FAILURES = auto()
    PROGRAM_FAILS = auto()
    """The program cannot be started, or takes nothing. It would be the same for the other robots."""
    PROGRAM_TAKES_ITEMS = auto()
    """The program was handed an item, and tried to take one. Each further item would be abandoned too."""


class Notice(NamedTuple):
    """A line for the log, or with `trouble` the robot's last error."""

    text: str
    trouble: Trouble | None = None
    cause: str = ""
    """The error in one line, for an alert."""
    assets: Mapping[str, str] = {}
    """After a refused login: the assets that the robot has read. Their names, by version."""
