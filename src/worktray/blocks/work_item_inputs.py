"""ServiceNow RPA Hub's words, as worktray's filters and fields."""

from typing import Any

import msgspec

from worktray.blocks.inputs import Words, filled
from worktray.blocks.work_item_outputs import FAILED, IN_PROGRESS, PENDING, PRIORITY_WORDS, SUCCESS
from worktray.model.enums import RETRYABLE, WAITING, Status
from worktray.model.errors import InvalidInput, shown
from worktray.model.filters import Postponed
from worktray.model.parsing.checked import parse_argument
from worktray.model.parsing.digits import decode_input
from worktray.model.parsing.patterns import escape
from worktray.model.parsing.text import parse_name

_LARGEST_LIMIT = 100

STATUSES = Words({word: word for word in (PENDING, IN_PROGRESS, SUCCESS, FAILED)})
PRIORITIES = Words({word: priority for priority, word in PRIORITY_WORDS.items()})
LOCKS = Words({"Release": False, "Lock": True})
STATUS_FILTERS = Words[dict[str, Any]](
    {
        PENDING: {"status": sorted(WAITING), "not_postponed": Postponed.PARKED},
        IN_PROGRESS: {
            "status": [Status.IN_PROGRESS, Status.POSTPONED],
            "not_postponed": set(Postponed) - {Postponed.PARKED},
        },
        SUCCESS: {"status": [Status.SUCCESS]},
        FAILED: {"status": sorted(RETRYABLE)},
        "None": {},
    }
)
_IS_BUSINESS = Words({"Application": False, "Business": True})
_MATCHES = Words({"Equals": "{}", "Contains": "*{}*", "StartsWith": "{}*", "EndsWith": "*{}"})


def text_filter(parameter: str, text: object, match: str = "Equals") -> str | None:
    """Builds a wildcard filter in which the text's own `*` and `?` are literal."""
    pattern = _MATCHES.read(f"{parameter}_match", match)
    return None if text is None else pattern.format(escape(parse_argument(parameter, parse_name, text)))


def item_filters(stage: object, priority: object, **others: object) -> dict[str, Any]:
    priorities = None if priority is None else PRIORITIES.read_several("priority", priority) or None
    return filled(stage=stage, priority=priorities, **others)


def parse_limit(value: object) -> int:
    try:
        limit = msgspec.convert(value, int, strict=False)
    except msgspec.ValidationError:
        limit = 0
    if not 1 <= limit <= _LARGEST_LIMIT:
        raise InvalidInput(f"{shown(value)} is not a whole number from 1 to {_LARGEST_LIMIT}. Use offset to get more.")
    return limit


def parse_json_content(content: object) -> Any:
    if not isinstance(content, str):
        return content
    try:
        return decode_input(content)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise InvalidInput(
            f"{shown(content)} is not JSON ({error}). Give JSON text such as '{{\"amount\": 120}}', a dictionary or "
            "a list. For other text, use create_string_work_item."
        ) from None


def read_is_business(status: str | None, exception_type: object) -> bool:
    if status == FAILED and exception_type is None:
        raise InvalidInput("exception_type: the status Failed needs one of Application, Business.")
    if status != FAILED and exception_type is not None:
        raise InvalidInput("exception_type: it goes only with the status Failed.")
    return status == FAILED and _IS_BUSINESS.read("exception_type", exception_type)
