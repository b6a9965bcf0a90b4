"""What all blocks have in common: the error handling level and the message level."""

import inspect
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import wraps
from typing import Any, TypedDict, TypeVar, cast, get_args, get_type_hints

from msgspec import Struct

from worktray.blocks.inputs import Words
from worktray.blocks.log_lines import MessageLevel, report_inputs, report_outputs
from worktray.model.errors import Error, InvalidInput, did_you_mean

# Empty text normally means "not filled in", except for these parameters. An empty id comes from a block that found
# nothing, and must not match every item.
_EMPTY_IS_A_VALUE = {"parameters", "response_content", "task_guid", "work_item_id", "workflow_instance_id"}


class Levels(TypedDict, total=False):
    error_handling_level: str
    """`Default`, `Ignore` or `Handle`."""
    message_level: str
    """`Default`, `Release`, `Debug` or `Detailed`."""


class Outputs(Struct, kw_only=True):
    """What every block returns. The defaults are the empty outputs of a block whose error was ignored."""

    error_text: str = ""


_IGNORES = Words({"Default": None, "Ignore": True, "Handle": False})
_MESSAGE_LEVELS = Words({"Default": None, **{level.name.title(): level for level in MessageLevel}})


def read_ignores(word: object, default: bool) -> bool:
    ignores = _IGNORES.read("error_handling_level", word)
    return default if ignores is None else ignores


def read_message_level(word: object, default: MessageLevel) -> MessageLevel:
    level = _MESSAGE_LEVELS.read("message_level", word)
    return default if level is None else level


Method = TypeVar("Method", bound=Callable[..., Outputs])


def block(**parameters: str) -> Callable[[Method], Method]:
    """Turns a method into a block. It must end in `**levels: Unpack[Levels]`, which this decorator handles.

    `parameters` maps worktray's argument names to the block's, so that errors use the block's names.
    """

    def decorate(method: Method) -> Method:
        signature = _with_levels(inspect.signature(method))
        _, *names = signature.parameters
        known = frozenset(names)
        optional = {name for name, each in signature.parameters.items() if each.kind is each.KEYWORD_ONLY}
        optional -= _EMPTY_IS_A_VALUE
        kinds = {name: get_args(each.annotation) for name, each in signature.parameters.items()}
        empty: type[Outputs] = get_type_hints(method)["return"]

        @wraps(method)
        def run(self: Any, /, *arguments: object, **named: object) -> Outputs:
            for name, value in tuple(named.items()):
                if name not in known:  # a programming error, raised even at the level Ignore
                    raise InvalidInput(f"{method.__name__} has no parameter {name!r}.{did_you_mean(name, known)}")
                if type(value) is str and not value.strip() and name in optional:
                    del named[name]
                elif timedelta in kinds[name]:
                    named[name] = self._read_time(value, is_moment=datetime in kinds[name])
            ignores, level = self._ignores, self._message_level
            try:
                if "error_handling_level" in named:
                    ignores = read_ignores(named.pop("error_handling_level"), ignores)
                if "message_level" in named:
                    level = read_message_level(named.pop("message_level"), level)
                if level:
                    report_inputs(method.__name__, dict(zip(names, arguments, strict=False)) | named, level)
                outputs = method(self, *arguments, **named)
            except Error as error:
                _rename_argument(error, parameters)
                outputs = empty(error_text=f"{type(error).__name__}: {error}")
                if not ignores:
                    report_outputs(method.__name__, outputs, level)
                    raise
            if level:
                report_outputs(method.__name__, outputs, level)
            return outputs

        run.__annotations__ = _annotations(signature)
        vars(run).update(__signature__=signature, is_block=True)
        return cast(Method, run)

    return decorate


def _with_levels(signature: inspect.Signature) -> inspect.Signature:
    """The signature as `help` and libdoc should show it, with the two levels spelt out."""
    *own, _ = signature.parameters.values()
    levels = (
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default="Default", annotation=kind)
        for name, kind in Levels.__annotations__.items()
    )
    return signature.replace(parameters=[*own, *levels])


def _annotations(signature: inspect.Signature) -> dict[str, object]:
    _, *parameters = signature.parameters.values()
    return {**{each.name: each.annotation for each in parameters}, "return": signature.return_annotation}


def _rename_argument(error: Error, parameters: Mapping[str, str]) -> None:
    argument, _, complaint = str(error).partition(": ")
    if isinstance(error, InvalidInput) and argument in parameters:
        error.args = (f"{parameters[argument]}: {complaint}",)
