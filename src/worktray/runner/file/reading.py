"""Reads and checks the file."""

import os
import platform
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from worktray import InvalidInput, Queue, Schedule, Tray, connect
from worktray.files.options import ImportOptions
from worktray.model import hiding
from worktray.model.assets import MACHINE_VARIABLE, QUEUE_VARIABLE
from worktray.model.calendar.cron import parse_cron
from worktray.model.calendar.zones import parse_time_zone
from worktray.model.machines import parse_machine_name
from worktray.model.parsing.checked import parse_argument
from worktray.model.parsing.text import parse_name
from worktray.protocol.operations.subscriptions import Subscribe
from worktray.runner import options
from worktray.runner.connection import Connection, absolute_url, absolute_variables, changed_environment
from worktray.runner.file import FILE_NAME, keys
from worktray.runner.file.table import PLACEHOLDERS, Table
from worktray.runner.file.toml_text import Variables, names_in, private_names_in, read_toml
from worktray.runner.inbox.expecting import Expected
from worktray.runner.inbox.importing import InboxPlan
from worktray.runner.robots.functions import Function
from worktray.runner.robots.plan import Plan
from worktray.runner.robots.program_io import with_program_path
from worktray.support.hosts import is_web_address
from worktray.support.plurals import counted

_QUIET_SECONDS = 15
# Robots wait out long outages: one that gave up could not report the item that it has finished.
_ROBOTS_OUTAGE_SECONDS = 3600
_SET_BY_UP = ("WORKTRAY_URL", "WORKTRAY_TOKEN", MACHINE_VARIABLE, QUEUE_VARIABLE)
_NEED_THE_REAL_TRAY = ("after", "after_batch")


@dataclass
class ProcessFile:
    path: Path
    name: str
    machine: str
    connection: Connection
    mistakes: list[str]
    """The mistakes found, each with its key. If there are any, the other fields are incomplete."""
    content: bytes
    read_again: Callable[[], "ProcessFile"]
    environment: dict[str, str] = field(default_factory=dict)
    """The variables with which `up` itself connects."""
    queues: dict[str, dict[str, Any]] = field(default_factory=dict)
    subscriptions: dict[str, dict[str, Any]] = field(default_factory=dict)
    """These two are the arguments of `Tray.apply`."""
    inboxes: list[InboxPlan] = field(default_factory=list)
    robots: list[tuple[Plan, int]] = field(default_factory=list)
    """Each queue's robot, and how many of it may run."""
    serve: dict[str, Any] | None = None
    schedules: dict[str, Schedule] = field(default_factory=dict)
    """By key in the file. Only used to print their next times."""
    from_environment: set[tuple[str, str]] = field(default_factory=set)
    """The (queue, name) of each setting or schedule that uses an environment variable."""

    def refusal(self, mistakes: list[str]) -> InvalidInput:
        lines = [f"{self.path.name} has {counted(len(mistakes), 'mistake')}, and nothing was applied.", *mistakes]
        return InvalidInput("\n  ".join(line.replace("\n", "\n    ") for line in lines))

    def read_for_restart(self) -> "ProcessFile":
        """Raises `InvalidInput` if the file now has a mistake, or a change that a running `up` cannot make."""
        new = self.read_again()
        changed = {
            "url": new.connection != self.connection,
            "machine": new.machine != self.machine,
            "token or ca_file": new.environment != self.environment,
            "serve": new.serve != self.serve,
        }
        needs_a_start = [f"{key}: to change this, stop `up` and start it again." for key in changed if changed[key]]
        if mistakes := new.mistakes or needs_a_start:
            raise new.refusal(mistakes)
        return new

    def has_changed(self) -> bool:
        try:
            return self.path.read_bytes() != self.content
        except OSError:
            return True

    @property
    def has_only_robots(self) -> bool:
        return len(self.robots) == len(self.queues) > 0 and not (
            any(self.queues.values()) or self.inboxes or self.subscriptions
        )


@contextmanager
def opened_file(
    path: Path, connection: Connection, variables: Variables, url_is_given: bool, timeout_is_given: bool
) -> Iterator[ProcessFile]:
    """Reads the file. Within the block, this process has the file's folder and the file's environment.

    With `url_is_given`, the connection's URL overrides the file's.
    """
    path = path.absolute()
    if url_is_given or "WORKTRAY_URL" in os.environ:
        connection = connection._replace(url=absolute_url(connection.url))
    with changed_environment(absolute_variables()), chdir(path.parent):
        file = _read_file(path, connection, variables, url_is_given, timeout_is_given)
        with changed_environment(file.environment):
            yield file


def _read_file(
    path: Path, connection: Connection, variables: Variables, url_is_given: bool, timeout_is_given: bool
) -> ProcessFile:
    read_again = partial(_read_file, path, connection, variables, url_is_given, timeout_is_given)
    content = path.read_bytes()
    mistakes: list[str] = []
    top = Table(read_toml(path), variables, mistakes)
    values = top.read(keys.TOP, tables=("queues", "subscriptions", "serve"))
    zone = top.check(values, lambda good: _parsed(good, "time_zone", parse_time_zone))
    name = top.check(values, lambda good: _parsed(good, "name", parse_name))
    if "url" in values and not url_is_given:
        connection = connection._replace(url=values["url"])
    connection = connection._replace(url=absolute_url(connection.url))
    machine = top.check(values, lambda good: _parsed(good, "machine", parse_machine_name)) or _machine_name(path, name)
    file = ProcessFile(
        path, name or f"{path.parent.name}/{path.name}", machine, connection, mistakes, content, read_again
    )
    if connection.url == ":memory:":
        raise InvalidInput("url: robots are separate processes, so they cannot share :memory:. Give a file.")
    if "token" in values:
        file.environment["WORKTRAY_TOKEN"] = values["token"]
    if "ca_file" in values:
        file.environment["WORKTRAY_CA_FILE"] = str(Path(values["ca_file"]).expanduser().absolute())
    # Validate by applying the queues to a scratch tray, so that the engine's own checks run.
    with connect(":memory:") as trial:
        for queue, table in top.tables("queues").items():
            _read_queue(file, queue, table, zone, trial)
    for key, table in top.tables("subscriptions").items():
        file.subscriptions[key] = _read_subscription(key, table)
    if serve := top.table("serve"):
        file.serve = serve.check(serve.read(keys.SERVE), lambda good: _serve_options(file.connection, good))
    for plan, _ in file.robots:
        for withheld in _withheld_from_robots(top) - {"WORKTRAY_URL"}:
            plan.environment.setdefault(withheld, None)
        plan.environment.update(file.environment)
        plan.environment["WORKTRAY_TOKEN"] = None
    if not timeout_is_given:
        patient = file.connection._replace(timeout=_ROBOTS_OUTAGE_SECONDS)
        file.robots = [(plan._replace(connection=patient), most) for plan, most in file.robots]
    return file


def _withheld_from_robots(top: Table) -> set[str]:
    """The variables that may hold a password. A robot gets one only through its own `env`."""
    places = [value for key, value in top.given.items() if key != "queues"]
    for queue in top.given["queues"].values():
        if isinstance(queue, dict):
            places += [queue.get("schedules"), isinstance(robot := queue.get("robot"), dict) and robot.get("env")]
    return private_names_in(places) | {"WORKTRAY_OIDC_SECRET"}


def _machine_name(path: Path, file_name: str | None) -> str:
    parts = [file_name] if file_name else [path.parent.name, "" if path.name == FILE_NAME else path.stem]
    return "-".join(filter(None, [platform.node() or "unnamed", *parts])).replace("/", "-")


def _parsed(values: dict[str, Any], key: str, parse: Any) -> Any:
    return None if values.get(key) is None else parse_argument(key, parse, values[key])


def _read_queue(file: ProcessFile, name: str, table: Table, zone: str | None, trial: Tray) -> None:
    settings = table.read(keys.QUEUE, tables=("inbox", "robot", "schedules"))
    if zone and (settings.get("hours") or settings.get("holidays")):
        settings.setdefault("time_zone", zone)
    queue = table.check(settings, lambda good: trial.create_queue(name, exist_ok=False, **good))
    name, queue = queue.name if queue else name, queue or trial.create_queue("stand-in")
    zone = queue.settings.time_zone or zone
    schedules = {key: _read_schedule(file, queue, key, each, zone) for key, each in table.tables("schedules").items()}
    file.queues[name] = settings | ({"schedules": schedules} if schedules else {})
    file.from_environment |= {(name, key) for key, value in table.given.items() if names_in(value)}
    if inbox := table.table("inbox"):
        inbox.check(inbox.read(keys.INBOX), lambda good: _add_inbox(file, name, zone, good))
    if robot := table.table("robot"):
        robot.check(robot.read(keys.ROBOT), lambda good: _add_robot(file, name, good, private_names_in(robot.given)))


def _read_schedule(file: ProcessFile, queue: Queue, name: str, table: Table, zone: str | None) -> dict[str, Any]:
    values = ({"time_zone": zone} if zone else {}) | table.read(keys.SCHEDULES)
    tried = {key: value for key, value in values.items() if key not in _NEED_THE_REAL_TRAY}
    if "cron" not in values:
        table.add_mistake("cron", "it is missing. Say when the schedule runs, such as '0 7 * * MON-FRI'.")
    if "time_zone" not in values:
        table.add_mistake(
            "time_zone", "it is missing. Give one here or at the top of the file, such as 'Europe/Berlin'."
        )
    tried = {key: PLACEHOLDERS[key] for key in ("cron", "time_zone")} | tried
    if schedule := table.check(tried, lambda good: queue.schedule(name, **good)):
        file.schedules[table.place] = schedule
    if names_in(table.given):
        file.from_environment.add((queue.name, name))
    return values


def _read_subscription(name: str, table: Table) -> dict[str, Any]:
    """The address is checked later by the real tray, which has the queues and the key."""
    values = table.read(keys.SUBSCRIPTIONS)
    if "to" not in table.given:
        table.add_mistake("to", "it is missing. Give queue:NAME, a webhook's URL or an Apprise URL.")
    table.check(values, lambda good: Subscribe.parse({"name": name, "to": "stand-in"} | good))
    return values


def _add_inbox(file: ProcessFile, queue: str, zone: str | None, values: dict[str, Any]) -> None:
    importing = {key: value for key, value in values.items() if key in ImportOptions.__struct_fields__}
    ImportOptions.parse(importing)
    cron = _parsed(values, "expect", parse_cron)
    if cron and not zone:
        raise InvalidInput("expect: it needs a time_zone, at the top of the file or for the queue.")
    folder, results = (_parsed(values, key, _folder) for key in ("folder", "results"))
    if "folder" not in values:
        raise InvalidInput("folder: it is missing. Say where the files arrive, such as 'inbox'.")
    if folder is None:  # its mistake is already recorded
        return
    if folder.is_file():
        raise InvalidInput("folder: it is a file, and not a folder.")
    if any(other.folder == folder for other in file.inboxes):
        raise InvalidInput("folder: another queue has this inbox. A file goes into one queue.")
    if results == folder:
        raise InvalidInput("results: results that are written into the inbox would be imported again.")
    expected = Expected(cron, zone) if cron and zone else None
    file.inboxes.append(InboxPlan(queue, folder, results, values.get("quiet_for", _QUIET_SECONDS), expected, importing))


def _folder(text: str) -> Path:
    path = Path(text).expanduser().resolve() if text and "\0" not in text else None
    if path is None or path == Path.cwd():
        raise InvalidInput(f"{text!r} cannot be used. Name a folder that holds nothing else.")
    return path


def _add_robot(file: ProcessFile, queue: str, values: dict[str, Any], private_names: set[str]) -> None:
    environment = parse_argument("env", _environment, values.pop("env", {}))
    most, takes_items = values.pop("robots", 1), values.pop("takes_items", False)
    version = values.pop("code_version", None)
    if not most:
        raise InvalidInput("robots: it must be 1 or more.")
    function, session = (_parsed(values, key, Function.parse) for key in ("function", "session"))
    program = _parsed(values, "program", _program)
    loop = {key: value for key, value in values.items() if any(key == option.name for option in options.LOOP)}
    filters = {key: value for key, value in values.items() if key not in {*loop, "function", "program", "session"}}
    plan = Plan.checked(file.connection, queue, function or program, session, loop, filters, takes_items, version)
    if ("function" in values) == ("program" in values):
        raise InvalidInput("give either function = 'FILE.py:FUNCTION' or program = ['PROGRAM', 'ARGUMENT', ...].")
    if program and session:
        raise InvalidInput("session: it is for a Python robot.")
    plan.environment.update(environment)
    secrets = (value for name in private_names if len(value := os.environ.get(name, "")) > hiding.SHORT)
    file.robots.append((plan._replace(secrets=tuple(secrets)), most))


def _environment(table: object) -> dict[str, str]:
    if not isinstance(table, dict):
        raise InvalidInput("write it as a table, such as {ERP_PASSWORD = '${ERP_PASSWORD}'}.")
    for name, value in table.items():
        if name.upper() in _SET_BY_UP:
            raise InvalidInput(f"`up` sets {name} itself.")
        if not name or "=" in name or "\0" in f"{name}{value}" or type(value) not in (str, int):
            raise InvalidInput(f"{name!r} needs a plain name, and a text or a whole number as its value.")
    return {name: str(value) for name, value in table.items()}


def _program(words: object) -> list[str]:
    if not (isinstance(words, list) and words and all(isinstance(word, str) for word in words)):
        raise InvalidInput("write it as a list of words, such as ['pwsh', '-File', 'pay.ps1'].")
    return with_program_path(words)


def _serve_options(connection: Connection, values: dict[str, Any]) -> dict[str, Any]:
    from worktray.server.app import provider_for
    from worktray.server.hosting.running import listen

    if is_web_address(connection.url):
        raise InvalidInput("a server needs a database, but url names a server. Give a file or a postgresql:// URL.")
    if ("cert" in values) != ("key" in values):
        raise InvalidInput("give both cert and key.")
    values = {option.name: option.default for option in options.SERVE} | {"quiet": True} | values
    provider_for(**{name: value for name, value in values.items() if name.startswith("oidc_")})
    # Test with a free port, because a running `up` may still hold the configured one.
    listen(values["host"], 0, has_tls=bool(values["cert"]) or values["behind_proxy"]).close()
    return values
