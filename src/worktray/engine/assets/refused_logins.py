"""The alert `login_refused`. It keeps robots from trying a wrong password again, which would lock the account.

The alert stores the versions of the assets that the login has read. A change of one of them ends it.
"""

from collections.abc import Sequence

from worktray.engine.assets import asset_rows
from worktray.engine.assets.asset_rows import AssetRow
from worktray.engine.core import queue_rows
from worktray.engine.core.context import Context
from worktray.model.parsing.json_text import decode

_IS_REFUSAL = "kind = 'login_refused'"


def are_current(ctx: Context, versions: Sequence[str]) -> bool:
    """False if one has changed since the robot read it. Nothing would then end the alert."""
    asset_rows.lock(ctx)
    return len(_values(ctx, versions)) == len(set(versions))


def end_for(ctx: Context, changed: Sequence[AssetRow]) -> None:
    has_read_one = "EXISTS (SELECT 1 FROM json_elements(asset_versions) WHERE value = ANY(:versions))"
    ended = f"DELETE FROM alerts WHERE {_IS_REFUSAL} AND {has_read_one} RETURNING queue_number"
    for number in ctx.db.column(ended, versions=[row.version for row in changed]):
        if queue := queue_rows.by_number(ctx, number):
            queue_rows.wake_robots(ctx, queue)


def barred_queues(ctx: Context, machine: str) -> set[int]:
    """The queues for which this machine would repeat a refused login."""
    refusals = ctx.db.rows(f"SELECT queue_number, asset_versions FROM alerts WHERE {_IS_REFUSAL}")
    if not refusals:
        return set()
    own = set(ctx.db.column("SELECT name FROM assets WHERE machine = :machine", machine=machine))

    def would_repeat(refused: list[AssetRow]) -> bool:
        # The secrets are the login. A machine's own download folder does not make it another one.
        deciding = [row for row in refused if row.is_secret] or refused
        return all(row.machine == machine if row.machine else row.name not in own for row in deciding)

    return {queue for queue, versions in refusals if would_repeat(_values(ctx, decode(versions or "[]")))}


def _values(ctx: Context, versions: Sequence[str]) -> list[AssetRow]:
    return asset_rows.read(ctx, "version = ANY(:versions)", versions=list(versions)) if versions else []
