"""The single entry to the engine for the API, the console and the UiPath routes. It checks permissions."""

from collections.abc import Awaitable
from typing import Any

from msgspec.structs import replace
from starlette.types import Scope

from worktray.engine.dispatch import Call
from worktray.engine.receipts import Receipt
from worktray.model.access import Caller, TokenInfo
from worktray.model.enums import Role
from worktray.model.errors import NotAllowed
from worktray.model.parsing.checked import parse_argument
from worktray.model.parsing.text import parse_label
from worktray.protocol.operations.base import Answer, Operation
from worktray.protocol.operations.steps import FailStep
from worktray.protocol.operations.work import AddAndTake, Taking
from worktray.protocol.seen import Seen
from worktray.server.api.problems import NotAuthenticated, OldClient
from worktray.server.calls.bearer import Bearer
from worktray.server.calls.database import Database
from worktray.server.calls.polls import Gone, Polls
from worktray.server.hosting.access_log import WHO


class Dispatch:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.polls = Polls(database, self._look_again)

    async def identify(self, scope: Scope, worker: str | None = None) -> Bearer:
        """Authenticates the request's Authorization header, and stores the caller's name for the access log."""
        scheme, _, token = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1").partition(" ")
        caller = await self.authenticate(token.strip() if scheme.lower() == "bearer" else "", worker)
        scope[WHO] = caller.who
        return caller

    async def authenticate(self, token: str, worker: str | None = None) -> Bearer:
        info = await self._recognise(token)
        name = worker and parse_argument("worker", parse_label, worker)
        return Bearer(name or info.name, info, raw_token=token)

    async def call(
        self,
        operation: Operation[Answer],
        caller: Caller,
        receipt: Receipt | None = None,
        gone: Gone | None = None,
        seen: Seen | None = None,
    ) -> Answer:
        """Runs the operation if the caller may, and waits for as long as its `wait` says, or until `gone`."""
        call = Call(operation, require_right(caller, operation), receipt, seen)
        answer: Answer = await (self.database.call(call) if operation.max_wait() == 0 else self.polls.wait(call, gone))
        return answer

    def start(self, operation: Operation[Any], caller: Caller, receipt: Receipt | None) -> Awaitable[Any]:
        """Like `call`, for an operation that does not wait. Operations that are started together share a commit."""
        return self.database.call(Call(operation, require_right(caller, operation), receipt))

    async def _recognise(self, token: str) -> TokenInfo:
        if not token:
            raise NotAuthenticated("This call needs a token: set WORKTRAY_TOKEN, or send 'Authorization: Bearer …'.")
        info = await self.database.recognise(token)
        if info is None:
            raise NotAuthenticated("The token is unknown, expired or revoked. 'worktray token create' makes a new one.")
        await self.database.note_use(info.id)
        return info

    async def _look_again(self, call: Call) -> Any:
        if isinstance(call.caller, Bearer) and call.caller.token:  # it may have been revoked or changed
            caller = replace(call.caller, principal=await self._recognise(call.caller.raw_token))
            call = replace(call, caller=require_right(caller, call.operation))
        return await self.database.call(call)


def require_right(caller: Caller, operation: Operation[Any]) -> Caller:
    """Checks the role that the operation needs. Returns the caller with the queues in which it has that role.

    The engine checks those queues.
    """
    role = operation.least_role()
    caller = caller.for_role(role)
    if not (caller.is_dispatcher and operation.suits_dispatcher()):
        require_role(caller, role)
    if operation.needs_all_queues:
        require_all_queues(caller)
    return caller


def require_route(caller: Caller, operation: type[Operation[Any]]) -> None:
    """The part of `require_right` that can be checked before a request's body is read."""
    if not (caller.is_dispatcher and operation.for_dispatchers):
        require_role(caller, operation.lowest_role)
    # A 0.2 client could not end what it took. It marks a step not done after any error, so a retry would pay again.
    if isinstance(caller, Bearer) and caller.is_old_client and issubclass(operation, Taking | AddAndTake | FailStep):
        raise OldClient("This server gives no work to worktray 0.2. Upgrade worktray on this machine.")


def require_role(caller: Caller, role: Role) -> None:
    if caller.principal and not caller.has_role(role):
        raise NotAllowed(
            f"This call needs the role {role}, and {caller.principal.name!r} has the role {caller.principal.role}."
        )


def require_all_queues(caller: Caller) -> None:
    if caller.queues is not None:
        raise NotAllowed("This call needs a token or a grant that is not limited to some queues.")
