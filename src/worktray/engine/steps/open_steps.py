"""What an open step means for its item. Nobody knows whether it took effect, until a person or a check says so."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from worktray.engine.core import item_rows, status
from worktray.engine.core.context import Context
from worktray.engine.core.item_rows import ItemState
from worktray.engine.questions.progress_rows import STEP_IS_OPEN
from worktray.engine.steps.step_rows import listed
from worktray.model.enums import WAITING, Status
from worktray.model.errors import WrongStatus

_CHECK_DELAY_WITHOUT_LEASE = 60


class OpenSteps(NamedTuple):
    """Those of one item."""

    names: tuple[str, ...] = ()
    without_check: tuple[str, ...] = ()
    """Only a person can settle these."""
    of_earlier_runs: tuple[str, ...] = ()

    def status_for(self, reported: Status) -> Status:
        """The status that an item gets when its robot reports this one."""
        if reported == Status.FAILED_APPLICATION:
            return Status.ABANDONED if self.without_check else reported
        is_final = reported in (Status.SUCCESS, Status.FAILED_BUSINESS)
        return Status.ABANDONED if is_final and self.of_earlier_runs else reported

    def explain(self, error: str) -> str:
        """The item's error, with the steps in its first line, which is what lists show."""
        advice = _advice(self.without_check) if self.without_check else _RETRY_CHECKS
        return f"It stopped inside {listed(self.names)}. {error.rstrip()}\n\n{advice}"


_RETRY_CHECKS = "A retry is safe: the robot first checks in the target system what took effect."


def _advice(names: Sequence[str]) -> str:
    return (
        f"Check in the target system whether {listed(names)} took effect. "
        "Then retry, and name each step in redo if it did not, or in done, with its result, if it did."
    )


def of_items(ctx: Context, items: Sequence[ItemState]) -> dict[int, OpenSteps]:
    """By the origins of the items that have any."""
    claims = {item.origin: item.claim for item in items if item.has_progress}
    if not claims:
        return {}
    rows = defaultdict(list)
    in_order = f"""
        SELECT origin, name, has_check, claim FROM steps
        WHERE origin = ANY(:origins) AND {STEP_IS_OPEN} ORDER BY begun_at, name
    """
    for origin, name, has_check, claim in ctx.db.rows(in_order, origins=list(claims)):
        rows[origin].append((name, has_check, claim is not None and claim == claims[origin]))
    return {
        origin: OpenSteps(
            tuple(name for name, _, _ in steps),
            tuple(name for name, has_check, _ in steps if not has_check),
            tuple(name for name, _, is_own in steps if not is_own),
        )
        for origin, steps in rows.items()
    }


def of_item(ctx: Context, item: ItemState) -> OpenSteps:
    return of_items(ctx, [item]).get(item.origin, OpenSteps())


def end_runs(ctx: Context, items: Sequence[ItemState], time_limit: float, *, forced: bool, lapsed: bool) -> None:
    """Call it when items end or are put back. The steps that their robots touched become those of an earlier run."""
    runs = [
        {
            "origin": item.origin,
            "claim": item.claim,
            # The target system may still be at work on the step, so a check that came at once could miss it.
            "delay": float(item.lease or _CHECK_DELAY_WITHOUT_LEASE),
            # A robot that was cut off by force or by the time limit is alive, and may finish the step at any time.
            "may_go_on": forced or (lapsed and not item.lease_ends_within(time_limit)),
        }
        for item in items
        if item.has_progress and (item.status == Status.IN_PROGRESS if forced else item.is_claimed)
    ]
    if runs:
        # A lapsed claim stays valid, so the steps are still its own if its robot comes back.
        ctx.db.run_many(
            f"""
            UPDATE steps SET check_at = :now + :delay, has_check = has_check AND NOT :may_go_on
                {"" if lapsed else ", claim = NULL"}
            WHERE origin = :origin AND claim = :claim
            """,
            runs,
        )


def wait_for_checks(ctx: Context, items: Sequence[ItemState]) -> None:
    """Postpones items that were just retried or put back, until the checks of their open steps may run."""
    if not (origins := item_rows.origins_with_progress(items)):
        return
    due = ctx.db.pairs(
        f"""
        SELECT origin, max(check_at) FROM steps
        WHERE origin = ANY(:origins) AND {STEP_IS_OPEN} AND has_check AND check_at > :now GROUP BY origin
        """,
        origins=origins,
    )
    early = [
        item
        for item in (item_rows.lock_last_attempts(ctx, due) if due else [])
        if item.status in WAITING and not item.is_parked and (item.not_before or 0) < due[item.origin]
    ]
    if early:
        times = [{"number": item.number, "due": due[item.origin]} for item in early]
        ctx.db.run_many("UPDATE items SET not_before = :due WHERE number = :number", times)
        status.schedule(ctx, item_rows.numbers(early))


def safe_to_retry(ctx: Context, items: Sequence[ItemState]) -> list[ItemState]:
    found = of_items(ctx, items)
    return [item for item in items if not found.get(item.origin, OpenSteps()).without_check]


def require_safe_to_retry(ctx: Context, item: ItemState) -> None:
    """For a person who retries an item or puts it back. A robot that holds it may be inside its step right now."""
    steps = of_item(ctx, item)
    _require_none(item, steps.names if item.status == Status.IN_PROGRESS else steps.without_check)


def require_none(ctx: Context, item: ItemState) -> None:
    _require_none(item, of_item(ctx, item).names)


def _require_none(item: ItemState, names: Sequence[str]) -> None:
    if names:
        raise WrongStatus(f"{item} began a step and never finished it. {_advice(names)}")
