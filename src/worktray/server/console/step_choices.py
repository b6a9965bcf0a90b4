"""Reads what a person who corrects or retries an item has chosen for each step. There is no default."""

from contextlib import suppress

from worktray.model.errors import InvalidInput
from worktray.model.items import ItemData
from worktray.server.console.forms import Form, fingerprint


def of_finished(form: Form, item: ItemData, is_corrected: bool) -> list[str]:
    """The steps to run again."""
    choices = {name: form.text(f"step-{fingerprint(name)}") for name in item.steps}
    if is_corrected and (undecided := [name for name, choice in choices.items() if not choice]):
        raise InvalidInput(f"You have changed the payload, so say whether the step {undecided[0]!r} is to run again.")
    return [name for name, choice in choices.items() if choice == "redo"]


def of_open(form: Form, item: ItemData) -> tuple[list[str], dict[str, object]]:
    """The steps that were not done, and the results of those that were."""
    redo, done = [], {}
    for name in item.open_steps:
        match form.text(f"step-{fingerprint(name)}"):
            case "redo":
                redo.append(name)
            case "done":
                done[name] = _result(form, f"result-{fingerprint(name)}")
            case _:
                raise InvalidInput(f"This may pay twice, so nothing was done. Say whether the step {name!r} was done.")
    return redo, done


def _result(form: Form, field: str) -> object:
    """JSON, or else text. What starts like JSON must be JSON."""
    text = form.text(field).strip()
    if text.startswith(("{", "[", '"')):
        return form.json(field)
    with suppress(InvalidInput):
        return form.json(field)
    return text
