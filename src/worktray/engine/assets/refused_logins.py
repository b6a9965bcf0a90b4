"""The alert `login_refused`. It keeps robots from trying a wrong password again, which would lock the account.

The alert stores the versions of the assets that the login has read. A change of one of them ends it.
"""

from collections.abc import Sequence

from worktray.engine.assets import asset_rows
from worktray.engine.assets.asset_rows import AssetRow
from worktray.engine.core import queue_rows
from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import IN_QUEUE
from worktray.model.parsing.json_text import decode
from worktray.protocol.operations.alerts import IsLoginRefused

_IS_REFUSAL = "kind = 'login_refused'"


def are_current(ctx: Context, versions: Sequence[str]) -> bool:
    """False if one has changed since the robot read it. Nothing would then end the alert."""
    asset_rows.lock(ctx)
    return len(_values(ctx, versions)) == len(set(versions))


def end_for(ctx: Context, changed: Sequence[AssetRow]) -> None:
    has_read_one = "EXISTS (SELECT 1 FROM json_elements(asset_versions) WHERE value = ANY(:versions))"
    ctx.db.run(f"DELETE FROM alerts WHERE {_IS_REFUSAL} AND {has_read_one}", versions=[row.version for row in changed])


@handles(IsLoginRefused)
def is_login_refused(ctx: Context, op: IsLoginRefused) -> bool:
    queue = queue_rows.get(ctx, op.queue)
    refusals = ctx.db.column(
        f"SELECT asset_versions FROM alerts WHERE {IN_QUEUE} AND {_IS_REFUSAL}", queue=queue.number
    )
    return any(_would_repeat(ctx, op.machine, _values(ctx, decode(versions or "[]"))) for versions in refusals)


def _would_repeat(ctx: Context, machine: str | None, refused: list[AssetRow]) -> bool:
    own = set(ctx.db.column("SELECT name FROM assets WHERE machine = :machine", machine=machine))
    # Only the secrets identify a login. A machine's own download folder, say, does not make it a different one.
    deciding = [row for row in refused if row.is_secret] or refused
    return all(row.machine == machine if row.machine else row.name not in own for row in deciding)


def _values(ctx: Context, versions: Sequence[str]) -> list[AssetRow]:
    return asset_rows.read(ctx, "version = ANY(:versions)", versions=list(versions)) if versions else []
