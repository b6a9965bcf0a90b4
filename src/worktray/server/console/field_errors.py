"""Puts an error in the words of the form that caused it."""

from collections.abc import Mapping
from typing import NamedTuple

from worktray.model.errors import Error
from worktray.server.console.clock import Clock


class FieldError(NamedTuple):
    field: str | None
    """The input to mark, if the form has the one that is at fault."""
    reason: str
    text: str
    """The reason, after the field's label."""


def describe(error: Error | None, labels: Mapping[str, str], clock: Clock) -> FieldError:
    if error is None or error.field is None or error.field not in labels:
        message = clock.sentence(str(error or ""))
        return FieldError(None, message, message)
    reason = clock.sentence(error.in_a_form or error.reason)
    return FieldError(error.field, reason, f"{labels[error.field]}: {reason}")
