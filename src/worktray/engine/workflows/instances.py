"""Workflow instances and their mailboxes."""

from collections import defaultdict

import msgspec

from worktray.engine.audit import audit
from worktray.engine.core.context import Context, handles
from worktray.engine.core.phrases import NEVER, USE_LISTING_INDEX
from worktray.model.enums import Role
from worktray.model.errors import (
    InvalidInput,
    MailboxNotFound,
    NotAllowed,
    WorkflowNotRunning,
    WrongStatus,
    did_you_mean,
)
from worktray.model.parsing.times import to_datetime
from worktray.model.workflows import RunningWorkflow, WorkflowInfo
from worktray.protocol.operations.work import Proof
from worktray.protocol.operations.workflows import (
    CloseWorkflow,
    CreateMailbox,
    DeleteMailbox,
    DeleteWorkflow,
    ListWorkflows,
    StartWorkflow,
)

IS_RUNNING = "coalesce(lease_until, 0) > :now"
IS_UNEXPIRED = f"coalesce(expires_at, {NEVER}) > :now"


class Instance(msgspec.Struct):
    id: str
    task_id: str | None
    step_id: str | None
    worker: str
    owner_id: str | None
    claim: str | None
    is_running: bool

    def check_mailbox_name(self, name: str) -> None:
        if name in (self.id, self.task_id, self.step_id):
            raise InvalidInput("mailbox: the instance's own id, task id or step id cannot be a mailbox's name.")


def topic(workflow_id: str) -> str:
    """The topic that the instance's receivers wait on. The tab keeps it apart from queue names."""
    return f"\t{workflow_id}"


def find(ctx: Context, workflow_id: str, lock: str = "") -> Instance | None:
    rows = ctx.db.rows(
        f"SELECT id, task_id, step_id, worker, owner_id, claim, {IS_RUNNING} FROM workflows WHERE id = :id {lock}",
        id=workflow_id,
    )
    return Instance(*rows[0]) if rows else None


def get(ctx: Context, workflow_id: str, lock: str = "") -> Instance:
    if (instance := find(ctx, workflow_id, lock)) is None:
        raise WorkflowNotRunning(f"There is no workflow instance {workflow_id}.")
    return instance


def own(ctx: Context, workflow_id: str, claim: str | None) -> Instance:
    """The instance that the caller runs. As with items, a lapsed claim stays valid until somebody else acts."""
    instance = find(ctx, workflow_id, "FOR KEY SHARE")
    if instance is None or claim is None or instance.claim != claim:
        raise WorkflowNotRunning(
            f"The workflow instance {workflow_id} is not running here: it was closed, or its lease lapsed and "
            "another process resumed it."
        )
    return instance


def require_access(ctx: Context, instance: Instance, action: str, role: Role) -> None:
    """A principal may use the instances that it started. For others it needs the role, and access to all queues."""
    if not ctx.caller.counts_as(instance.owner_id) and (ctx.is_limited or not ctx.caller.has_role(role)):
        raise NotAllowed(
            f"This token did not start the workflow instance. {action} needs the {role} role, "
            "and a token that is not limited to some queues."
        )


@handles(StartWorkflow)
def start(ctx: Context, op: StartWorkflow) -> RunningWorkflow:
    # The lock serializes resumes. A race to create the instance is decided by its primary key.
    instance = find(ctx, op.id, "FOR UPDATE")
    if instance is None:
        ctx.db.run(
            "INSERT INTO workflows (id, worker, owner_id, lease, started_at) VALUES (:id, '', :owner, 0, :now)",
            id=op.id,
            owner=ctx.caller.principal_id,
        )
    else:
        require_access(ctx, instance, "Resuming it", Role.OPERATOR)
    if instance and instance.is_running and instance.claim != op.claim:
        raise WrongStatus(
            f"The workflow instance {op.id} is running on {instance.worker}. "
            "It can be resumed once that closes it, or its lease lapses."
        )
    ctx.db.run(
        """
        UPDATE workflows SET name = coalesce(:name, name), task_id = coalesce(:task_id, task_id),
            step_id = coalesce(:step_id, step_id), worker = :worker, claim = :claim, lease = :lease,
            lease_until = :now + :lease
        WHERE id = :id
        """,
        worker=ctx.caller.worker,
        **op.given(("id", "name", "task_id", "step_id", "claim", "lease")),
    )
    (info,) = list_workflows(ctx, ListWorkflows(id=op.id))
    if info.mailboxes.keys() & {info.task_id, info.step_id}:
        raise InvalidInput("A task id or step id cannot be the name of one of the instance's mailboxes.")
    return RunningWorkflow(**msgspec.structs.asdict(info), claim=op.claim, lease=op.lease)


def renew_workflows(ctx: Context, proofs: list[Proof]) -> list[str]:
    """Renews the leases, and returns the claims that are no longer valid."""
    renew = "UPDATE workflows SET lease_until = :now + lease WHERE id = :id AND claim = :claim"
    return [proof.claim for proof in proofs if not ctx.db.run(renew, id=proof.id, claim=proof.claim)]


@handles(CloseWorkflow)
def close(ctx: Context, op: CloseWorkflow) -> None:
    find(ctx, op.workflow, "FOR KEY SHARE")  # the lock makes even a repeat wait for the standby
    if ctx.db.run(
        "UPDATE workflows SET claim = NULL, lease_until = NULL WHERE id = :id AND claim = :claim",
        id=op.workflow,
        claim=op.claim,
    ):
        ctx.db.wake(topic(op.workflow))


@handles(DeleteWorkflow)
def delete(ctx: Context, op: DeleteWorkflow) -> None:
    instance = get(ctx, op.workflow, "FOR UPDATE")
    require_access(ctx, instance, "Deleting it", Role.OPERATOR)
    if instance.is_running:
        raise WrongStatus(f"The workflow instance {op.workflow} is running on {instance.worker}. Close it first.")
    # Delete the mailboxes first. That waits for any send in progress, whose message is then deleted too.
    ctx.db.run("DELETE FROM mailboxes WHERE workflow_id = :id", id=op.workflow)
    ctx.db.run(f"DELETE FROM messages WHERE workflow_id = :id AND {USE_LISTING_INDEX}", id=op.workflow)
    name = ctx.db.value("DELETE FROM workflows WHERE id = :id RETURNING name", id=op.workflow)
    audit.values(ctx, {"workflow": op.workflow, "name": name}, None)


@handles(ListWorkflows)
def list_workflows(ctx: Context, op: ListWorkflows) -> list[WorkflowInfo]:
    terms = ["id > :after", *(f"{column} = :{column}" for column in ("id", "name") if getattr(op, column))]
    if op.running is not None:
        terms.append("lease_until > :now" if op.running else f"NOT {IS_RUNNING}")
    rows = ctx.db.rows(
        f"""
        SELECT id, name, task_id, step_id, {IS_RUNNING}, worker, started_at FROM workflows
        WHERE {" AND ".join(terms)} ORDER BY id LIMIT {op.limit}
        """,
        after=op.after or "",
        id=op.id,
        name=op.name,
    )
    mailboxes: dict[str, dict[str, int]] = defaultdict(dict)
    for workflow_id, name, unread in ctx.db.rows(
        f"""
        SELECT workflow_id, name, (
            SELECT count(*) FROM messages WHERE messages.workflow_id = mailboxes.workflow_id AND mailbox = name
                AND state = 'unread' AND {IS_UNEXPIRED}
        )
        FROM mailboxes WHERE workflow_id = ANY(:ids) ORDER BY name
        """,
        ids=[row[0] for row in rows],
    ):
        mailboxes[workflow_id][name] = unread
    return [
        WorkflowInfo(id, name, task_id, step_id, bool(running), worker, to_datetime(started_at), mailboxes[id])
        for id, name, task_id, step_id, running, worker, started_at in rows
    ]


@handles(CreateMailbox)
def create_mailbox(ctx: Context, op: CreateMailbox) -> None:
    own(ctx, op.workflow, op.claim).check_mailbox_name(op.mailbox)
    ctx.db.run("INSERT INTO mailboxes VALUES (:id, :name) ON CONFLICT DO NOTHING", id=op.workflow, name=op.mailbox)


@handles(DeleteMailbox)
def delete_mailbox(ctx: Context, op: DeleteMailbox) -> None:
    own(ctx, op.workflow, op.claim).check_mailbox_name(op.mailbox)
    address = {"id": op.workflow, "name": op.mailbox}
    # A send locks the mailbox, so one that is under way commits first and is marked below.
    if not ctx.db.run("DELETE FROM mailboxes WHERE workflow_id = :id AND name = :name", **address):
        raise _no_such_mailbox(ctx, op.workflow, op.mailbox)
    give_up_unread(ctx, "workflow_id = :id AND mailbox = :name", **address)
    ctx.db.wake(topic(op.workflow))


def give_up_unread(ctx: Context, condition: str = "TRUE", /, **parameters: object) -> None:
    """Unread messages stay on record, but can no longer be received."""
    ctx.db.run(
        f"""
        UPDATE messages SET state = CASE WHEN {IS_UNEXPIRED} THEN 'undelivered' ELSE 'expired' END
        WHERE {condition} AND state = 'unread'
        """,
        **parameters,
    )


def require_mailbox(ctx: Context, workflow_id: str, name: str) -> None:
    if not ctx.db.value("SELECT 1 FROM mailboxes WHERE workflow_id = :id AND name = :name", id=workflow_id, name=name):
        raise _no_such_mailbox(ctx, workflow_id, name)


def _no_such_mailbox(ctx: Context, workflow_id: str, name: str) -> MailboxNotFound:
    others = ctx.db.column("SELECT name FROM mailboxes WHERE workflow_id = :id", id=workflow_id)
    hint = did_you_mean(name, others) or " The instance must create it first."
    return MailboxNotFound(f"The workflow instance {workflow_id} has no mailbox {name!r}.{hint}")
