"""Keeping secrets out of `repr`, which debuggers, test runners and Robocorp's log print for every variable."""

from typing import Any

_HIDDEN = ("secret", "spare_secret", "token", "to", "value")


class RedactedRepr:
    """For a struct with a `secret`, a `token` or an asset's `value`. It goes first among the bases."""

    __slots__ = ()

    def __repr__(self: Any) -> str:
        values = ((name, getattr(self, name)) for name in self.__struct_fields__)
        fields = (f"{name}={'…' if name in _HIDDEN and value is not None else repr(value)}" for name, value in values)
        return f"{type(self).__name__}({', '.join(fields)})"
