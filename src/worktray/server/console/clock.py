"""Times in the viewer's zone."""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo

from markupsafe import Markup

from worktray.model.errors import InvalidInput
from worktray.model.parsing.times import When, parse_end_time, parse_start_time, parse_time, to_datetime
from worktray.server.console.formats import span

_IN_UTC = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) UTC")
_TIME_FIELD = re.compile(r"(.* )?(deadline|not_before|paused_until|before)")


class Clock:
    def __init__(self, zone: tzinfo) -> None:
        self.zone = zone
        self.now = datetime.now(zone)

    @property
    def utc_offset(self) -> int:
        offset = self.now.utcoffset()
        return int(offset.total_seconds()) if offset else 0

    @property
    def stamp(self) -> str:
        """The present time, for a file's name."""
        return f"{self.now:%Y-%m-%d %H%M}"

    def local(self, moment: datetime) -> datetime:
        with suppress(OverflowError, OSError):  # 31.12.9999 stands for "never", and Windows has no time before 1970
            return moment.astimezone(self.zone)
        return moment

    def words(self, moment: datetime, seconds: bool = False) -> str:
        local = self.local(moment)
        day = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((local.date() - self.now.date()).days)
        year = "" if local.year == self.now.year else f" {local.year}"
        return f"{day or f'{local.day} {local:%b}{year}'} {local:%H:%M}" + (f":{local:%S}" if seconds else "")

    def at(self, moment: datetime, seconds: bool = False) -> Markup:
        return self._element(moment, self.words(moment, seconds))

    def ago(self, moment: datetime) -> Markup:
        past = (self.now - moment).total_seconds()
        return self._element(moment, "just now" if past < 5 else f"{span(past)} ago")

    def sentence(self, text: str) -> str:
        """Rewrites the UTC times in an engine message in the viewer's zone."""
        return _IN_UTC.sub(lambda found: self.words(datetime.fromisoformat(found[1]).replace(tzinfo=UTC)), text)

    def changed_value(self, path: str, text: str) -> str:
        """A value from the history or the audit trail, in the viewer's zone if it is one of worktray's own times."""
        if _TIME_FIELD.fullmatch(path):
            with suppress(ValueError):
                return self.words(datetime.fromisoformat(text.strip('"')))
        return text

    def to_field(self, moment: datetime | str | None, name: str = "") -> str:
        """Formats a time for a `datetime-local` input. Text is first parsed as the value of the filter `name`."""
        if isinstance(moment, str) and isinstance(when := self.from_field(name, moment), When):
            moment = self.moment(when)
        return self.local(moment).isoformat()[:16] if isinstance(moment, datetime) else ""

    def from_field(self, name: str, text: str) -> When | str:
        """Parses an input's time. Invalid text is returned unchanged, so that the operation's error names the field."""
        is_end = name in ("deadline", "until") or name.endswith("_to")
        parse = parse_end_time if is_end else parse_start_time if name.endswith(("_from", "since")) else parse_time
        with suppress(InvalidInput):
            return parse(text, self.zone)
        return text

    def moment(self, when: When) -> datetime:
        return to_datetime(when.at(self.now.timestamp()))

    def require_order(self, start: object, end: object, field: str) -> None:
        """Refuses a span that ends before it begins, which would otherwise look as if nothing had happened."""
        if isinstance(start, When) and isinstance(end, When) and self.moment(end) < self.moment(start):
            raise InvalidInput("this lies before the start. Choose a later time.", field=field)

    def _element(self, moment: datetime, text: str) -> Markup:
        exact = self.local(moment).isoformat(" ", "seconds")
        return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(exact, text)
