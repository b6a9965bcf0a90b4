"""The options that worktray.toml shares with the commands. One that is added here is both a key and a flag."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from worktray import EventType, Priority, Status
from worktray.model import settings
from worktray.model.filters import Postponed
from worktray.model.setting_kinds import Setting
from worktray.runner.values import (
    DURATION,
    EXISTING_FILE,
    HEADER,
    NUMBER,
    PAST_TIME,
    PORT,
    STOP_TIME,
    SWITCH,
    TEXT,
    TIME,
    VALUE,
    VALUE_FILE,
    WAIT,
    Value,
    one_of,
)


class Option(NamedTuple):
    name: str
    """The key in the file, and the argument in Python."""
    flag: str
    """As on the command line. A switch may have two, as in `--day-first/--month-first`."""
    value: Value
    help: str
    metavar: str | None = None
    default: Any = None
    is_list: bool = False
    separator: str | None = None
    """Splits one text into several values of the list."""

    def split(self, texts: Iterable[str]) -> list[str]:
        return [part for text in texts for part in (text.split(self.separator) if self.separator else [text])]


def one(flag: str, value: Value, help: str, metavar: str | None = None, default: Any = None) -> Option:
    name = flag.partition("/")[0].removeprefix("--").replace("-", "_")
    return Option(name, flag, value, help, metavar, default)


def switch(flag: str, help: str) -> Option:
    return one(flag, SWITCH, help, default=False)


def several(flag: str, separator: str, help: str, metavar: str) -> Option:
    return one(flag, TEXT, help, f"{metavar}{separator}...")._replace(is_list=True, separator=separator)


def repeated(flag: str, name: str, help: str, metavar: str) -> Option:
    """Like `several`, for values in which any character may stand."""
    return Option(name, flag, TEXT, help, metavar, is_list=True)


def _setting_option(setting: Setting) -> Option:
    word, kind = setting.name.replace("_", "-"), setting.kind
    if kind.entered_as == "switch":
        return switch(f"--{word}/--no-{word}", setting.help)
    if kind.entered_as == "statuses":
        return several(f"--{word}", ",", setting.help, kind.placeholder)
    value = {"count": NUMBER, "duration": DURATION, "json": VALUE_FILE}.get(
        kind.entered_as, Value(kind.placeholder, str)
    )
    return one(f"--{word}", value.or_none(setting.empty) if setting.default is None else value, setting.help)


SETTINGS = [*map(_setting_option, settings.SETTINGS)]
FILTERS = [
    several("--id", ",", "The item's GUID or number.", "ID"),
    one("--name", TEXT, "The name. * and ? are wildcards.", "PATTERN"),
    one("--type", TEXT, "The type. * and ? are wildcards.", "PATTERN"),
    several("--status", ",", f"Any of {', '.join(Status)}.", "STATUS"),
    several("--postponed", ",", f"Postponed for any of these reasons: {', '.join(Postponed)}.", "REASON"),
    several("--not-postponed", ",", "Leave out the items that are postponed for these reasons.", "REASON"),
    several("--priority", ",", f"Any of {', '.join(Priority)}.", "PRIORITY"),
    one("--stage", TEXT, "The stage."),
    several("--tags", ";", "'+eu;-vip' needs eu and rules out vip.", "TAG"),
    one("--batch", TEXT, "The batch's label.", "LABEL"),
    one("--sequence", TEXT, "The sequence.", "NAME"),
    one("--worker", TEXT, "Who took the item.", "NAME"),
    one("--code-version", TEXT, "The version of the code that worked on it.", "VERSION"),
    one("--created-from", PAST_TIME, "Added at this time or later."),
    one("--created-to", PAST_TIME, "Added at this time or earlier."),
    one("--finished-from", PAST_TIME, "Ended at this time or later."),
    one("--finished-to", PAST_TIME, "Ended at this time or earlier."),
    one("--deadline-from", TIME, "With a deadline at this time or later."),
    one("--deadline-to", TIME, "With a deadline at this time or earlier."),
    switch("--overdue/--no-overdue", "Whether it is past its deadline, and is still waiting or held."),
    switch("--settled/--no-settled", "Whether a person set its outcome."),
    one("--payload", VALUE, "Top-level values of the payload that must be equal.", "JSON"),
    one("--search", TEXT, "Text anywhere in the name, payload or error, in any letter case."),
    switch("--all-attempts", "Also the attempts that have been retried."),
]
IMPORTING = [
    one("--name", TEXT, "Names each item from its row, such as '{Vendor}/{Invoice No}'.", "PATTERN"),
    one("--batch", TEXT, "The items' batch. Default: the file's name and the time.", "LABEL"),
    one("--sequence", TEXT, "Puts each item into a sequence from its row, such as '{Account}'.", "PATTERN"),
    one("--sheet", TEXT, "The sheet to read.", "NAME"),
    one("--header", HEADER, "Whether there is a header, or the number of its row."),
    one("--encoding", TEXT, "Such as windows-1250.", "NAME"),
    switch("--day-first/--month-first", "How to read a date such as 03/04/2027."),
    switch("--plain", "Treat all columns as data, so that none sets a field of the item."),
    switch("--again/--no-again", "For rows in doubt: add every row, or only the unknown ones."),
    one("--changed", TEXT, "What to do with rows that changed since they were imported.", "skip|update"),
    switch("--hidden-rows/--no-hidden-rows", "Import a sheet's hidden and filtered rows, or leave them out."),
    several("--skip", ",", "Skip these rows. The last is -1.", "ROW"),
    several("--keep", ",", "Import these rows, even if they look like a total or a note.", "ROW"),
]
ITEM_FIELDS = [
    one("--name", TEXT, "What identifies the work, such as an invoice number."),
    one("--type", TEXT, "The kind of work."),
    one("--priority", TEXT, f"One of {', '.join(Priority)}. Default: normal.", "PRIORITY"),
    one("--stage", TEXT, "Where it stands in your process."),
    several("--tags", ";", "Its tags.", "TAG"),
    one("--deadline", TIME, "When it should be done."),
    one("--not-before", TIME, "Postpone it until then."),
    one("--remarks", TEXT, "Free text."),
    one("--batch", TEXT, "The batch that it belongs to.", "LABEL"),
    one("--sequence", TEXT, "Its sequence, whose items are worked one at a time and in order.", "NAME"),
    repeated("--file", "files", "Attach a file. May be repeated.", "FILE"),
    one("--secret", VALUE_FILE, "A file with a value that only its holder may see, or - for standard input."),
    several("--after", ",", "Hold it back until these items have succeeded.", "ID"),
    one("--after-batch", TEXT, "Hold it back until this batch is done.", "LABEL"),
]
ROBOTS = [
    one("--robots", NUMBER, "How many to run at once. Default: 1.", default=1),
    one("--session", TEXT, "Returns a context manager, such as a login.", "FILE.py:FUNCTION"),
    one("--code-version", TEXT, "Default: the git commit of the robot's folder, or a hash of its file.", "VERSION"),
    switch("--takes-items", "The program takes its own items. Start it when there is work, and hand it none."),
]
LOOP = [
    one("--wait", WAIT, "Stop when nothing comes for this long. Default: 0."),
    one("--until", STOP_TIME, "Stop at this time, between items. 18:00 means the next 18:00."),
    one("--limit", NUMBER, "Stop after this many items, over all robots."),
    one("--max-failures", NUMBER.or_none(), "Stop after this many application failures in a row. Default: 10."),
    one("--lease", DURATION.or_none(), "The item of a robot that is cut off is abandoned after this. Default: 60s."),
    one("--concurrency", NUMBER, "How many items each robot works on at once, as tasks or threads. Default: 1."),
    switch("--parked", "Take parked items, not new ones."),
    one(
        "--screenshots",
        one_of("browser", "desktop"),
        "Keep a picture of the session's browser, or the screen, with a failure.",
    ),
]
SCHEDULE = [
    one("--time-zone", TEXT, "Such as Europe/Berlin. It is required.", "ZONE"),
    one("--holidays", TEXT, "It skips these days: dates, and codes such as US or DE-BY.", "DAY,..."),
    one(
        "--missed",
        one_of("latest", "all", "skip"),
        "Which missed times still get an item. Default: latest.",
        default="latest",
    ),
    switch("--overlap", "Add an item even while the last one is unfinished."),
]
EVENTS = [
    several("--on", ",", f"Any of {', '.join(EventType)}. Default: all but success.", "EVENT"),
    several("--queues", ",", "Only those of these queues.", "QUEUE"),
    several("--of", ",", "No question but the approvals of these groups. --on is then asking by default.", "GROUP"),
]
SERVE = [
    one("--host", TEXT, "The address to listen on. Default: 127.0.0.1.", default="127.0.0.1"),
    one("--port", PORT, "0 takes a free one. Default: 8642.", default=8642),
    one("--cert", EXISTING_FILE, "The server's certificate with its chain, as PEM."),
    one("--key", EXISTING_FILE, "The certificate's private key, as PEM."),
    switch("--behind-proxy", "A proxy in front does TLS, and nothing else can reach this port."),
    switch("--quiet", "Do not log a line for each request."),
    one("--oidc-issuer", TEXT, "The OpenID Connect provider at which people sign in to the console.", "URL"),
    one("--oidc-client-id", TEXT, "The console's client there. Its secret is in WORKTRAY_OIDC_SECRET.", "ID"),
    one("--oidc-claim", TEXT, "The claim whose values grants are for. Default: groups.", "CLAIM"),
    several("--oidc-scopes", ",", "The scopes to ask for. Default: the useful ones that the provider lists.", "SCOPE"),
]
