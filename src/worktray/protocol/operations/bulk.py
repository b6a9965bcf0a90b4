"""Operations on every item that matches some filters."""

from typing import Annotated

from worktray.model.enums import FINISHED, RETRYABLE, Role, Status
from worktray.model.errors import InvalidInput
from worktray.model.filters import Postponed
from worktray.model.items import Changes
from worktray.model.parsing.fields import Text
from worktray.protocol.operations.base import Operation, route
from worktray.protocol.operations.queues import OnMatches


def parse_outcome(value: object) -> Status:
    status = Status.parse(value)
    if status not in FINISHED:
        raise InvalidInput(f"{status} is not an outcome. Use {', '.join(sorted(FINISHED))}.")
    return status


def require_retryable(statuses: list[Status] | None) -> None:
    if not statuses or not RETRYABLE.issuperset(statuses):
        raise InvalidInput(f"name one or more of {', '.join(sorted(RETRYABLE))}.", field="status")


@route("POST /v1/queues/{queue}/retry-all", Role.OPERATOR, audit="retried")
class RetryAll(OnMatches, Operation[int], kw_only=True):
    """Retry every match that has no retry yet. `status` is required. Settled items match only if `settled` is true."""

    note: Text | None = None

    def __post_init__(self) -> None:
        require_retryable(self.status)
        self.settled = bool(self.settled)


@route("POST /v1/queues/{queue}/settle-all", Role.OPERATOR, audit="settled")
class SettleAll(OnMatches, Operation[int], kw_only=True):
    """Settle every failed or abandoned match with `outcome`. `status` is required."""

    outcome: Annotated[Status, parse_outcome]
    note: Text | None = None

    def __post_init__(self) -> None:
        require_retryable(self.status)


@route("POST /v1/queues/{queue}/release-all", Role.OPERATOR, audit="released")
class ReleaseAll(OnMatches, Operation[int], kw_only=True):
    """Release every parked match. Items that wait for a time or for something else are left alone."""

    note: Text | None = None

    def __post_init__(self) -> None:
        self.postponed = [Postponed.PARKED] if self.postponed is None or Postponed.PARKED in self.postponed else []
        self.status = self.status and [status for status in self.status if status == Status.POSTPONED]


@route("POST /v1/queues/{queue}/update-all", Role.OPERATOR, audit="updated")
class UpdateAll(OnMatches, Operation[int], kw_only=True):
    """Change every match that nobody holds."""

    changes: Changes
    note: Text | None = None


@route("POST /v1/queues/{queue}/delete-all", Role.OPERATOR, audit="deleted")
class DeleteAll(OnMatches, Operation[int], kw_only=True):
    """Delete every match that nobody holds or waits for. It needs a filter."""

    note: Text | None = None

    def __post_init__(self) -> None:
        if not self.narrows():
            raise InvalidInput("delete_all needs a filter, such as status='success'.")
