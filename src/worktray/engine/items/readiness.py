"""Whether a take would get an item."""

from worktray.engine import gate
from worktray.engine.core.context import Context, handles
from worktray.engine.items import catch_up, choosing
from worktray.protocol.operations.work import IsReady


@handles(IsReady)
def is_ready(ctx: Context, op: IsReady) -> bool:
    queue = catch_up.queue(ctx, op.queue)
    return choosing.any_ready(ctx, queue, op) and not gate.reasons(ctx, queue)
