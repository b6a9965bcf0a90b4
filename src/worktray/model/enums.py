"""The enums for statuses, priorities and roles."""

from enum import StrEnum
from typing import Self

from worktray.model.errors import not_one_of


class Word(StrEnum):
    """A string enum that is read in any letter case."""

    @classmethod
    def parse(cls, value: object) -> Self:
        word = cls.__members__.get(value.strip().upper()) if isinstance(value, str) else None
        if word is None:
            raise not_one_of(value, [word.value for word in cls])
        return word

    def __repr__(self) -> str:
        return repr(self.value)


class Status(Word):
    NEW = "new"
    IN_PROGRESS = "in_progress"
    SUCCESS = "success"
    FAILED_APPLICATION = "failed_application"
    FAILED_BUSINESS = "failed_business"
    POSTPONED = "postponed"
    ABANDONED = "abandoned"


WAITING = frozenset({Status.NEW, Status.POSTPONED})
FINISHED = frozenset({Status.SUCCESS, Status.FAILED_APPLICATION, Status.FAILED_BUSINESS})
ENDED = (Status.SUCCESS, Status.FAILED_BUSINESS, Status.FAILED_APPLICATION, Status.ABANDONED)
"""Finished or abandoned, from the best to the worst."""
RETRYABLE = frozenset({Status.FAILED_APPLICATION, Status.FAILED_BUSINESS, Status.ABANDONED})


class Priority(Word):
    CRITICAL = "critical"
    HIGH = "high"
    NORMAL = "normal"
    LOW = "low"
    MEDIUM = NORMAL


PRIORITIES = tuple(Priority)
RANKS = {priority: rank for rank, priority in enumerate(PRIORITIES)}


class Role(Word):
    DISPATCHER = "dispatcher"
    """Hands work in, and sees only the items that it added. A route is closed to it unless it says otherwise."""
    APPROVER = "approver"
    """Sees only the items that wait for its groups. The right to approve comes from a group, never from a role."""
    VIEWER = "viewer"
    ROBOT = "robot"
    OPERATOR = "operator"
    ADMIN = "admin"

    def covers(self, other: "Role") -> bool:
        return _LEVELS[self] >= _LEVELS[other]


_LEVELS = {role: level for level, role in enumerate(Role)}
