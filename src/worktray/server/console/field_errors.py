"""Rewords an error for the form that caused it. Errors about an argument all begin with `name: `."""

import re
from collections.abc import Mapping
from typing import NamedTuple

_ARGUMENT = re.compile(r"(?:changes: )?([\w-]+): (.*)", re.DOTALL)
_REWORDINGS = {
    r"Expected `\w+` >= (\S+?)(?:\.0)?\.": r"it must be \1 or more.",
    r"Expected `\w+` <= (\S+?)(?:\.0)?\.": r"it must be \1 or less.",
    r"Expected `int`.*": "this needs a whole number, such as 3.",
    r"Expected `float`.*": "this needs a number. Write decimals with a point, such as 1.5.",
    r".* is not a duration\..*": "type only a number, such as 30 or 1.5, and choose its unit beside it.",
    r"(.* is not a valid time)\..*": r"\1. Give a date and a time, such as 2027-02-28 10:00.",
    r"(JSON is malformed|Input data was truncated).*": (
        "this is not valid JSON. Check the brackets and commas, and put text in double quotes."
    ),
    r".* is not a dictionary of up to.*": 'this needs keys and values as JSON, such as {"Vendor": "Acme"}.',
}


class FieldError(NamedTuple):
    field: str | None
    """The input to mark, if the form has the one that is at fault."""
    reason: str
    text: str
    """The reason, after the field's label."""


def describe(message: str, labels: Mapping[str, str]) -> FieldError:
    found = _ARGUMENT.fullmatch(message)
    if found is None or found[1] not in labels:
        return FieldError(None, message, message)
    name, reason = found.groups()
    for pattern, wording in _REWORDINGS.items():
        if technical := re.fullmatch(pattern, reason, re.DOTALL):
            reason = technical.expand(wording)
            break
    return FieldError(name, reason, f"{labels[name]}: {reason}")
