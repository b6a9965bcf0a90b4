"""`worktray up --check`: validates the file and previews its effects, without changing anything."""

from collections.abc import Callable

from worktray import Error, Tray, connect
from worktray.runner.file.applying import describe_changes, planned_changes
from worktray.runner.file.reading import ProcessFile
from worktray.runner.robots.supervisor import Supervisor
from worktray.runner.robots.tokens import needs_a_new_token
from worktray.storage.schema import NoTray

_TIMES_SHOWN = 3


def check_file(file: ProcessFile, say: Callable[[str], None]) -> None:
    if mistakes := file.mistakes + _try_subscriptions(file) + _import_robots(file):
        raise file.refusal(mistakes)
    _say_what_would_happen(file, say)


def _import_robots(file: ProcessFile) -> list[str]:
    """Imports each robot in a process of its own, and returns the mistakes."""
    mistakes = []
    for plan, _ in file.robots:
        environment = plan.environment | {"PYTHONDONTWRITEBYTECODE": "1"}
        with Supervisor(file.connection, say=lambda _: None) as supervisor:
            trial = plan._replace(only_imports=True, environment=environment)
            child = supervisor.start(trial, plan.queue, on_output=lambda *_: None)
        if child.error or child.death:
            mistakes.append(f"queues.{plan.queue}.robot: {child.error.text if child.error else f'It {child.death}.'}")
    return mistakes


def _try_subscriptions(file: ProcessFile) -> list[str]:
    """Returns the mistakes that only the real tray can find, because it has the queues and the key."""
    well_formed = {
        name: subscription
        for name, subscription in file.subscriptions.items()
        if not any(mistake.startswith(f"subscriptions.{name}.") for mistake in file.mistakes)
    }
    if not well_formed:
        return []
    try:
        with _open_or_use_empty(file) as tray:
            tray.apply(file.name, {queue: {} for queue in file.queues}, subscriptions=well_formed, dry_run=True)
    except Error as error:  # any other error is among the file's mistakes, or comes again once they are mended
        return [line for line in str(error).split("\n") if line.startswith("subscriptions.")]
    return []


def _say_what_would_happen(file: ProcessFile, say: Callable[[str], None]) -> None:
    with _open_or_use_empty(file) as tray:
        if file.robots:
            needs_a_new_token(tray)
        changes = list(describe_changes(file, planned_changes(file, tray)))
        if file.has_only_robots:
            known = {queue.name for queue in tray.queues()}
            for missing in file.queues.keys() - known:
                say(f"There is no queue {missing!r} yet, and a file with only robots makes none.")
    say("\n  ".join(["It would:", *changes]) if changes else "It would change nothing.")
    for key, schedule in file.schedules.items():
        times = ", ".join(f"{time:%a} {time.isoformat(' ')}" for time in schedule.upcoming(_TIMES_SHOWN))
        say(f"{key} runs next at {times}.")


def _open_or_use_empty(file: ProcessFile) -> Tray:
    try:
        return file.connection.open()
    except NoTray:
        return connect(":memory:")
