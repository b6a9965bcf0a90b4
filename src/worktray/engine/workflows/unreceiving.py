"""Makes a received message unread again, when its receiver was cancelled before it got the answer."""

from worktray.engine.context import Context, handles
from worktray.engine.workflows import instances
from worktray.model.operations.sharing import Unreceive


@handles(Unreceive)
def unreceive(ctx: Context, op: Unreceive) -> None:
    instances.own(ctx, op.workflow, op.claim)
    is_back = ctx.db.run(
        """
        UPDATE messages SET received_at = NULL, receipt = NULL,
            state = CASE WHEN EXISTS (SELECT 1 FROM mailboxes WHERE workflow_id = :workflow AND name = mailbox)
                THEN 'unread' ELSE 'undelivered' END
        WHERE receipt = :receipt AND workflow_id = :workflow
        """,
        workflow=op.workflow,
        receipt=op.receipt,
    )
    if is_back:
        ctx.db.wake(instances.topic(op.workflow))
