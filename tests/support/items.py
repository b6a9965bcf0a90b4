"""Short ways to add items and to see what became of them."""

from worktray.client.held_item import exchange
from worktray.protocol.operations.work import Exchange, Report


def names(items):
    return [item.name for item in items]


def add_named(queue, names, **fields):
    return [queue.add(name=name, **fields) for name in names]


def drain(queue, **filters):
    """Takes all that can be taken, one at a time, and gives the names."""
    return names(iter(lambda: queue.take(**filters), None))


def attempts(queue):
    return [(item.attempt, item.status) for item in queue.scan(all_attempts=True)]


def actions(item):
    return [event.action for event in item.history()]


def notes(item):
    return "\n".join(event.note or "" for event in item.history())


def raising(error):
    def handler(*_):
        raise error

    return handler


_ENDINGS = {
    "in_progress": lambda item: item,
    "success": lambda item: item.succeed(),
    "failed_application": lambda item: item.fail("the portal is down"),
    "failed_business": lambda item: item.fail("no such vendor", business=True),
    "postponed": lambda item: item.postpone(),
    "abandoned": lambda item: item.abandon("the robot crashed"),
}


def add_with_status(queue, status, **fields):
    """Adds an item, and has a robot bring it to this status. What it returns has no claim."""
    item = queue.add(**fields)
    if status != "new":
        _ENDINGS[status](queue.take(id=item.id))
    return item.refresh()


def succeed_and_take(held, queue):
    """What a robot's loop does between two items. `queue` is a name."""
    reports = [Report(id=held.id, claim=held.claim)]
    return next(iter(exchange(held._link, Exchange(queue=queue, items=reports, n=1), [held])), None)
