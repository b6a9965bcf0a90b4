"""What all operations have in common."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, TypeVar, get_args, get_origin

from worktray.model.enums import Role

Answer = TypeVar("Answer")

ROUTINE = "routine"
"""Marks an operation as routine robot work, which the audit trail leaves out."""


class Operation(Generic[Answer]):
    """A call as plain data. It is mixed into a `Checked` struct, whose fields are its arguments."""

    __slots__ = ()

    method: ClassVar[str]
    path: ClassVar[str]
    """Each `{field}` in it stands for the field of that name."""
    lowest_role: ClassVar[Role]
    answer_type: ClassVar[Any]
    writes: ClassVar[bool]
    created: ClassVar[bool] = False
    """Whether its HTTP status is 201 Created."""
    audit: ClassVar[str | None]
    """Its action in the audit trail, or `ROUTINE`. A test requires one of the two for each operation that writes."""
    needs_all_queues: ClassVar[bool] = False
    """A token that is limited to some queues may not call it, whatever its role."""
    for_dispatchers: ClassVar[bool]
    """Whether a dispatcher may call it too. Its handler must then hide the items of others: see `own_items`."""

    def least_role(self) -> Role:
        return self.lowest_role

    def suits_dispatcher(self) -> bool:
        """Not if its arguments need an operator, or act for the item's holder."""
        as_holder = getattr(self, "claim", None) or getattr(self, "by_token", False)
        return self.for_dispatchers and Role.ROBOT.covers(self.least_role()) and not as_holder

    def audit_action(self) -> str | None:
        """This call's action in the audit trail, or None if it is not audited."""
        return None if self.audit == ROUTINE else self.audit

    def is_repeatable(self) -> bool:
        """Whether it is idempotent. If not, the client attaches an idempotency key."""
        return not self.writes

    def log_carriers(self) -> Sequence[object]:
        """Its parts that have a `claim` and a `log`, in which a held item's new lines can travel."""
        return [self] if hasattr(self, "log") and hasattr(self, "claim") else ()

    def max_wait(self) -> float | None:
        """How many seconds the caller will wait for a final answer. None means forever."""
        wait: float | None = getattr(self, "wait", 0)
        return wait

    def is_final(self, answer: Answer) -> bool:
        """Whether this answer ends the caller's wait."""
        return bool(answer)


OPERATIONS: list[type[Operation[Any]]] = []

Declared = TypeVar("Declared", bound=type[Operation[Any]])


def route(
    method_and_path: str, role: Role, *, created: bool = False, audit: str | None = None, dispatchers: bool = False
) -> Callable[[Declared], Declared]:
    """Declares an operation. One that is not a GET may write."""

    def declare(operation: Declared) -> Declared:
        operation.method, operation.path = method_and_path.split()
        operation.lowest_role, operation.created, operation.audit = role, created, audit
        operation.for_dispatchers = dispatchers
        operation.writes = operation.method != "GET"
        bases = (base for parent in operation.__mro__ for base in vars(parent).get("__orig_bases__", ()))
        (operation.answer_type,) = next(get_args(base) for base in bases if get_origin(base) is Operation)
        OPERATIONS.append(operation)
        return operation

    return declare


class Repeatable:
    """Marks an operation as idempotent: it carries an id or a claim that the client generated."""

    __slots__ = ()

    def is_repeatable(self) -> bool:
        return True
