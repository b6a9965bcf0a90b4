"""worktray's exceptions, those that a robot raises, and helpers for writing messages."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date, timedelta
from numbers import Number
from typing import Any, ClassVar

_THE_CALL = " The call "


class Error(Exception):
    """The base of every error that worktray raises."""

    http_status: ClassVar[int] = 409

    def __init__(self, reason: object = "", *, field: str | None = None, in_a_form: str | None = None) -> None:
        """`field` is the argument at fault. `in_a_form` replaces a reason whose advice suits only a programmer."""
        super().__init__(reason if field is None else f"{field}: {reason}")
        self.field = field
        self.in_a_form = in_a_form

    @property
    def reason(self) -> str:
        """The message without its field."""
        return str(self) if self.field is None else str(self).removeprefix(f"{self.field}: ")

    def about(self, field: str) -> "InvalidInput":
        """This error as one about the argument `field`."""
        return InvalidInput(str(self), field=field, in_a_form=self.in_a_form)


class InvalidInput(Error):
    """An argument, a setting or a file is not acceptable. Nothing was stored."""

    http_status = 400


class QueueNotFound(Error):
    """No queue has this name or id."""

    http_status = 404


class ItemNotFound(Error):
    """No item has this id or number."""

    http_status = 404


class AssetNotFound(Error):
    """No asset has this name, or it has no value for this machine."""

    http_status = 404


class MachineNotFound(Error):
    """No machine has this name."""

    http_status = 404


class DuplicateName(Error):
    """The name is taken. `item` is the item that has it, or None if that was deleted."""

    def __init__(self, message: str, item: Any = None) -> None:
        super().__init__(message)
        self.item = item

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args  # drops `item`, which cannot be pickled


class NotHolder(Error):
    """The caller does not hold the item, or holds it no longer."""


class WrongStatus(Error):
    """The call is not possible in the current state of the item, queue or workflow."""


class TrayMoved(WrongStatus):
    """The tray was moved, or is being moved, and refuses changes. The message says where it went."""


class TooManyFailures(Error):
    """The robot's loop stopped because too many items failed in a row."""


class MailboxNotFound(Error):
    """The workflow instance has no mailbox of this name."""

    http_status = 404


class WorkflowNotRunning(Error):
    """The workflow instance has closed, has lost its lease, or never started."""


class WrongMessageType(Error):
    """The oldest message is of another type than was asked for. It stays in the mailbox."""


class NotAllowed(Error):
    """The token is missing or revoked, or its role or queues do not cover the call."""

    http_status = 403


class Unavailable(Error):
    """The database or the server cannot be used. `outcome_unknown`: the call may have taken effect."""

    http_status = 503

    def __init__(self, message: str, outcome_unknown: bool = False) -> None:
        super().__init__(message)
        self.outcome_unknown = outcome_unknown


class BusinessError(Exception):
    """Raised by a robot: the item itself is at fault, so trying again would not help."""


class NotDone(Exception):
    """Raised by a step's function or its check: the work surely did not take effect, so it may run again."""


def unavailable(problem: str, outcome_unknown: bool) -> Unavailable:
    """An error that ends by saying whether the call took effect. That replaces what an error quoted in it has said."""
    effect = "may have taken effect" if outcome_unknown else "changed nothing"
    return Unavailable(f"{problem.partition(_THE_CALL)[0].rstrip('.')}.{_THE_CALL}{effect}.", outcome_unknown)


def tray_is_closed() -> InvalidInput:
    return InvalidInput("This tray is closed. Connect again.")


def did_you_mean(wrong: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing if no choice is close."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(wrong[:200].casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""


def not_one_of(value: object, choices: Collection[str]) -> InvalidInput:
    hint = did_you_mean(value, choices) if isinstance(value, str) else ""
    return InvalidInput(f"{shown(value)} is not one of {', '.join(choices)}.{hint}")


def missing_extra(purpose: str, extra: str) -> InvalidInput:
    return InvalidInput(
        f"{purpose} needs worktray's {extra!r} extra. In worktray's folder, run: pip install \".[{extra}]\""
    )


def shown(value: object) -> str:
    """Formats a value for an error message: shortened, and always printable."""
    import reprlib

    class Short(reprlib.Repr):
        def repr1(self, x: Any, level: int) -> str:
            # A misplaced item may hold a secret, so only plain values and lists of them are spelt out.
            if isinstance(x, Mapping):
                return "{...}"
            is_plain = isinstance(x, str | bytes | Number | date | timedelta | list | tuple | set | None)
            return super().repr1(x, level) if is_plain else f"<{type(x).__name__}>"

    short = Short()
    short.maxstring = short.maxother = 80
    try:
        return short.repr(value)
    except ValueError:  # an integer of thousands of digits
        return "a very long number"
