"""Templates, and the addresses that they link to."""

import math
import re
from datetime import datetime
from itertools import islice
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from worktray.engine.reports.causes import headline
from worktray.model.calendar.hours import open_spans
from worktray.model.enums import RETRYABLE, Priority
from worktray.model.items import Event
from worktray.model.records import AuditEntry
from worktray.model.settings import QueueData
from worktray.protocol.changed_values import ChangedValue, changed_values, of_entry
from worktray.protocol.seen import Seen
from worktray.server.console import attached_files, formats, seen_field, static_files
from worktray.server.console.forms import fingerprint
from worktray.support.ranges import numbers_in_words

_FITS_AN_ADDRESS = re.compile(r"[\w-]+", re.ASCII)


def link(path: str, /, **query: object) -> str:
    """An address from the console's root. A list repeats its name, and an empty value is left out."""
    given = urlencode({name: value for name, value in query.items() if value}, doseq=True)
    return f"{path}{'&' if '?' in path else '?'}{given}" if given else path


def queue_link(queue: QueueData, page: str = "", /, **query: object) -> str:
    home = f"queues/{queue.name if _FITS_AN_ADDRESS.fullmatch(queue.name) else queue.id}"
    return link(f"{home}/{page}" if page else home, **query)


def machine_link(name: str) -> str:
    return f"machines/{quote(name, safe='')}"


def _is_closed(queue: QueueData, now: datetime) -> bool:
    """Whether the queue is outside its hours, or on a holiday."""
    settings = queue.settings
    if not settings.has_calendar:
        return False
    spans = open_spans(settings.hours, settings.holidays, settings.time_zone or "UTC", now.timestamp())
    return next(spans, (math.inf,))[0] > now.timestamp()


def _changed_values(record: AuditEntry | Event, most: int) -> list[ChangedValue]:
    found = of_entry(record) if isinstance(record, AuditEntry) else changed_values(record.before, record.after)
    return list(islice(found, most))


_ENVIRONMENT = Environment(
    loader=PackageLoader("worktray.server.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_ENVIRONMENT.globals.update(
    link=link,
    queue_link=queue_link,
    machine_link=machine_link,
    Seen=Seen,
    is_closed=_is_closed,
    shown_as=attached_files.shown_as,
    days_in_words=formats.days,
    changed_values=_changed_values,
    static=static_files.address,
    STATUS_WORDS=formats.STATUS_WORDS,
    RETRYABLE=RETRYABLE,
    PRIORITIES={priority.value: priority.capitalize() for priority in Priority},
)
_ENVIRONMENT.filters.update(
    number=formats.number,
    counted=formats.counted,
    span=formats.span,
    duration=formats.duration,
    size=formats.size,
    plain=formats.plain,
    compact=formats.compact,
    indented=formats.indented,
    cut=formats.cut,
    capital=formats.capital,
    zip=zip,
    numbers_in_words=numbers_in_words,
    headline=headline,
    fingerprint=fingerprint,
    packed=seen_field.pack,
)


def render(template: str, /, **values: object) -> str:
    return _ENVIRONMENT.get_template(template).render(values)
