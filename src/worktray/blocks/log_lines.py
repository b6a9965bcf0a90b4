"""The lines that a block logs at each message level."""

import logging
import sys
from collections.abc import Mapping
from enum import IntEnum

from msgspec import Struct, structs

from worktray.model import hiding
from worktray.model.shortening import shortened

log = logging.getLogger("worktray.blocks")
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)  # the message level decides what is logged, not the root logger's level

_LONGEST_VALUE = 2000


class MessageLevel(IntEnum):
    RELEASE = 0
    DEBUG = 1
    DETAILED = 2


def report_inputs(block: str, inputs: Mapping[str, object], level: MessageLevel) -> None:
    if level is MessageLevel.DETAILED:
        _say(f"{block} takes {_listed(inputs)}")


def report_outputs(block: str, outputs: Struct, level: MessageLevel) -> None:
    if level is MessageLevel.RELEASE:
        return
    values = structs.asdict(outputs)
    if error_text := values.pop("error_text"):
        _say(f"{block} failed: {error_text!r}")
        return
    if level is MessageLevel.DEBUG:
        values = {field.name: values[field.name] for field in structs.fields(outputs) if _is_main(field)}
    _say(f"{block} gives {_listed(values)}" if values else f"{block} is done")


def _is_main(field: structs.FieldInfo) -> bool:
    """Whether the Debug level logs this output. Ids, flags and counts reveal none of an item's content."""
    return field.name.endswith(("_id", "_guid")) or field.type in (bool, int)


def _listed(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={_cut(repr(value))}" for name, value in values.items())


def _cut(text: str) -> str:
    return shortened(hiding.hide_known(text), _LONGEST_VALUE)


def _say(line: str) -> None:
    if log.hasHandlers():
        log.info(line)
    else:
        print(line, file=sys.stderr)
