"""Reads what a person who corrects or retries an item has chosen for each step."""

import re

from worktray.model.errors import InvalidInput
from worktray.model.items import ItemData
from worktray.server.console.forms import Form, fingerprint

# No exponent: 4711E23 is a receipt's number, although JSON would read it as a float.
_PLAIN_VALUE = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?|true|false|null")


def of_finished(form: Form, item: ItemData, is_corrected: bool) -> list[str]:
    """The steps to run again."""
    choices = {name: form.text(f"step-{fingerprint(name)}") for name in item.steps}
    undecided = [name for name, choice in choices.items() if not choice and name not in item.remembered_steps]
    if is_corrected and undecided:
        raise InvalidInput(f"You have changed the payload, so say whether the step {undecided[0]!r} is to run again.")
    return [name for name, choice in choices.items() if choice == "redo"]


def of_open(form: Form, item: ItemData, is_corrected: bool) -> tuple[list[str], dict[str, object]]:
    """The steps that were not done, and the results of those that were."""
    redo, done = [], {}
    for name in item.open_steps:
        match form.text(f"step-{fingerprint(name)}"):
            case "redo":
                redo.append(name)
            case "done":
                done[name] = _result(form, f"result-{fingerprint(name)}")
            case "check" if is_corrected:
                raise InvalidInput(
                    f"After this change the robot would look for other work. Say whether the step {name!r} was done."
                )
            case "check":
                pass
            case _:
                raise InvalidInput(f"This may pay twice, so nothing was done. Say whether the step {name!r} was done.")
    return redo, done


def _result(form: Form, field: str) -> object:
    """What starts like JSON must be JSON. Anything else is text, unless it is a plain number, true, false or null."""
    text = form.text(field).strip()
    return form.json(field) if not text or text.startswith(("{", "[", '"')) or _PLAIN_VALUE.fullmatch(text) else text
