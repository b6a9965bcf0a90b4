"""The kinds of value that `runner.values` reads, as click's types."""

from typing import Any

import click

from worktray.model.errors import InvalidInput
from worktray.runner import values


class ValueType(click.ParamType[Any]):
    def __init__(self, value: values.Value) -> None:
        self.name, self.read = value.name, value.read

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str | None:
        return self.name if isinstance(param, click.Option) else None

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.read(value) if isinstance(value, str) else value
        except InvalidInput as error:
            self.fail(str(error), param, ctx)


VALUE = ValueType(values.VALUE)
TIME = ValueType(values.TIME)
PAST_TIME = ValueType(values.PAST_TIME)
NUMBER = ValueType(values.NUMBER)
DURATION = ValueType(values.DURATION)
WAIT = ValueType(values.WAIT)
