from datetime import UTC

import pytest

from worktray import InvalidInput
from worktray.model.filters import Filters
from worktray.model.settings import SettingChanges
from worktray.server.console.clock import Clock
from worktray.server.console.forms import describe_error


@pytest.mark.parametrize(
    ("arguments", "name", "value", "reason"),
    [
        (SettingChanges, "retry_backoff", "2000000", "it must be 1000000 or less."),
        (Filters, "created_from", "soon", "'soon' is not a valid time. Give a date and a time, such as"),
        (Filters, "payload", "Acme", "this needs keys and values as JSON"),
    ],
)
def test_an_error_is_put_in_the_forms_words(arguments, name, value, reason):
    with pytest.raises(InvalidInput) as refused:
        arguments.parse({name: value})
    described = describe_error(refused.value, {name: "Label"}, Clock(UTC))
    assert (described.field, described.text[: len(reason) + 7]) == (name, f"Label: {reason}")


def test_an_error_that_only_reads_like_one_about_a_field_marks_none():
    assert describe_error(InvalidInput("name: a robot wrote this"), {"name": "Name"}, Clock(UTC)).field is None
