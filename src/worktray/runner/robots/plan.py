"""The data exchanged with a robot process: the `Plan` that it runs, and the `Notice`s that it sends back."""

import time
from typing import Any, NamedTuple, cast

from worktray import InvalidInput, Queue
from worktray.client.robot import Limits
from worktray.model.parsing.times import to_datetime
from worktray.protocol.operations.work import Take
from worktray.runner.connection import Connection, absolute_url, absolute_variables
from worktray.runner.robots.functions import Function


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
    keeps_off_stdout: bool = False
    only_imports: bool = False
    """The robot only imports its files to check them, and opens no tray."""

    @classmethod
    def checked(
        cls,
        connection: Connection,
        queue: str,
        work: Function | list[str],
        session: Function | None,
        loop: dict[str, Any],
        filters: dict[str, Any],
    ) -> "Plan":
        """Builds a plan, and refuses bad arguments now, before a file is loaded and robots start."""
        if connection.url == ":memory:":
            raise InvalidInput("Robots are separate processes, so they cannot share :memory:. Give a file.")
        for_take = {name: value for name, value in loop.items() if name in Take.__struct_fields__}
        Take.parse({"queue": queue, **filters, **for_take})
        limits = Limits.parse({name: value for name, value in loop.items() if name not in for_take})
        if limits.until:  # fix the moment, so that a robot which starts later stops then too
            loop = loop | {"until": to_datetime(limits.until.at(time.time()))}
        url = absolute_url(connection.url)
        environment: dict[str, str | None] = {**absolute_variables(), "WORKTRAY_URL": url}  # for its own calls
        return cls(connection._replace(url=url), queue, work, session, loop, filters, environment)

    @property
    def slots(self) -> int:
        return int(self.loop.get("concurrency", 1))

    @property
    def max_failures(self) -> int | None:
        return cast(int | None, self.loop.get("max_failures", Limits().max_failures))

    def for_robot(self, number: int, **loop: Any) -> "Plan":
        worker = self.connection.worker and f"{self.connection.worker}-{number}"
        return self._replace(connection=self.connection._replace(worker=worker), loop=self.loop | loop)

    def expected(self, queue: Queue) -> int:
        takeable: dict[str, Any] = {"postponed": "parked"} if self.loop.get("parked") else {"status": "new"}
        waiting = queue.count(**self.filters | takeable)
        return min(waiting, int(self.loop.get("limit", waiting)))


class Notice(NamedTuple):
    text: str
    is_error: bool = False
    """Whether the robot exits because of it."""
    stops_all: bool = False
    is_outage: bool = False

    @property
    def cause(self) -> str:
        """The last line of the text, which in a traceback is the cause."""
        return self.text.rpartition("\n")[2]
