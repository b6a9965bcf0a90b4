"""Protects items that others wait for from deletion."""

from collections.abc import Sequence

from worktray.engine.batches import batches
from worktray.engine.core import item_rows
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.core.phrases import any_row, unindexed
from worktray.engine.core.queue_rows import QueueRow

_DEPENDANT_WAITS = any_row("items AS other WHERE other.number = dependant AND other.blocked AND NOT other.asking")
_DEPENDANT_IS_UNFINISHED = " OR ".join(
    any_row(f"items WHERE items.{column} = dependant AND {unindexed(batches.IS_UNFINISHED)}")
    for column in ("number", "origin")
)


class NeededItems:
    """Finds a queue's items that another item waits for, or with `until_finished` may still read as inputs.

    Each batch's answer is cached, because it may take reading every item that ever waited for the batch.
    """

    def __init__(self, ctx: Context, queue_number: int, until_finished: bool = False) -> None:
        self._ctx, self._queue_number = ctx, queue_number
        self._is_in_use = _DEPENDANT_IS_UNFINISHED if until_finished else _DEPENDANT_WAITS
        self._asked: set[str] = set()
        self._needed: set[str] = set()

    def not_needed(self, items: Sequence[ItemState]) -> list[ItemState]:
        """Those of the items that may be deleted. Lock them first, so that no other item can begin to wait for them."""
        condition, parameters = self.among("number = ANY(:numbers)", numbers=item_rows.numbers(items))
        return item_rows.states(self._ctx, f"number = ANY(:numbers) AND {condition}", **parameters)

    def among(self, *conditions: str, **parameters: object) -> tuple[str, dict[str, object]]:
        """Returns SQL for "not needed", valid for items that meet any of the conditions, and all its parameters."""
        each = " UNION ".join(f"SELECT DISTINCT batch FROM items WHERE {condition}" for condition in conditions)
        has_waits = "SELECT 1 FROM needs WHERE queue_number = :queue AND batch IS NOT NULL LIMIT 1"
        may_be_needed = self._ctx.db.value(has_waits, queue=self._queue_number)
        labels = set(filter(None, self._ctx.db.column(each, **parameters) if may_be_needed else ()))
        if unknown := labels - self._asked:
            is_needed = any_row(f"needs WHERE queue_number = :queue AND batch = value AND ({self._is_in_use})")
            self._needed.update(
                self._ctx.db.column(
                    f"SELECT value FROM json_elements(:labels) WHERE {is_needed}",
                    queue=self._queue_number,
                    labels=item_rows.list_column(list(unknown)),
                )
            )
            self._asked |= unknown
        by_itself = any_row(f"needs WHERE prerequisite = coalesce(items.origin, items.number) AND ({self._is_in_use})")
        with_batch = "coalesce(batch, '') = ANY(:needed_batches)"
        return f"NOT ({with_batch} OR {by_itself})", parameters | {"needed_batches": list(labels & self._needed)}


def any_wait_for_queue(ctx: Context, queue: QueueRow) -> bool:
    waits = f"SELECT 1 FROM needs WHERE queue_number = :queue AND {_DEPENDANT_WAITS} LIMIT 1"
    return bool(ctx.db.value(waits, queue=queue.number))
