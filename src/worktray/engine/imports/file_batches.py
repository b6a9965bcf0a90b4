"""Each import of a file is a batch, labelled `march.xlsx @ 2027-03-04 09:30:00 UTC`. The bare name means the latest.

The labels sort by time, so the index on batches finds the latest, and nothing else is stored.
"""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from worktray.engine.access import own_items
from worktray.engine.core.phrases import NUMBER
from worktray.model import limits
from worktray.model.parsing.times import to_datetime
from worktray.storage.base import Transaction

_TIME = "%Y-%m-%d %H:%M:%S UTC"
_IN_QUEUE = "queue_number = (SELECT number FROM queues WHERE name = :queue OR id = :queue)"


def new_label(db: Transaction, queue: str, file: str) -> str:
    """Returns a label that sorts after the file's earlier ones, even within a second. The queue must be locked."""
    moment = to_datetime(db.now())
    if latest := _latest(db, queue, file, "TRUE"):
        with suppress(ValueError):  # a user's own label may begin like ours
            earlier = datetime.strptime(latest.removeprefix(_stem(file)), _TIME).replace(tzinfo=UTC)
            moment = max(moment, earlier + timedelta(seconds=1))
    return _stem(file) + moment.strftime(_TIME)


def resolve(db: Transaction, queue: str, label: str) -> str:
    """Expands a bare file name to the label of its latest import. `queue` is a name or an id."""
    is_visible = own_items.visible(db)
    if "." not in label or not (latest := _latest(db, queue, label, is_visible)):
        return label
    # The bare name may also be in use as a label. Then the batch that began later wins.
    first = f"(SELECT number FROM items WHERE {_IN_QUEUE} AND batch = {{}} AND {is_visible} ORDER BY {NUMBER} LIMIT 1)"
    is_later = f"SELECT {first.format(':label')} > {first.format(':latest')}"
    return label if db.value(is_later, queue=queue, label=label, latest=latest) else latest


def _stem(file: str) -> str:
    return f"{file[: limits.NAME_LENGTH - 30]} @ "


def _latest(db: Transaction, queue: str, file: str, condition: str) -> str | None:
    of_file = f"items WHERE {_IN_QUEUE} AND batch > :low AND batch < :high AND {condition}"
    bounds = {"low": f"{_stem(file)}2", "high": f"{_stem(file)}3"}
    label: str | None = db.value(f"SELECT batch FROM {of_file} ORDER BY batch DESC LIMIT 1", queue=queue, **bounds)
    return label
