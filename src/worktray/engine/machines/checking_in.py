"""The calls of `worktray up`: checking in, and waiting for work or an order."""

from worktray.engine.core import queue_rows, redaction
from worktray.engine.core.context import Context, handles
from worktray.engine.machines import machine_rows, silence
from worktray.engine.machines.machine_rows import MachineRow
from worktray.engine.reports import workload
from worktray.model.errors import NotAllowed
from worktray.model.machines import LOG_LINES, ROBOTS_TOKEN_SECONDS, SILENT_AFTER, Orders
from worktray.protocol import wire
from worktray.protocol.operations.applying import GetWorkload
from worktray.protocol.operations.machines import CheckIn, WaitForWork, Work

_LONGEST_LINE = 1000
_HAS_ORDERS = "drain <> obeyed_drain OR restarts <> obeyed_restarts"  # as in its index


@handles(CheckIn)
def check_in(ctx: Context, op: CheckIn) -> Orders:
    before = _lock_or_add(ctx, op)
    if machine_rows.runs_other_queues(ctx)(before):
        raise NotAllowed(
            f"The machine {op.machine!r} is known with queues that this token may not use. "
            "Give another `machine` in the file, or have an operator remove that machine."
        )
    queues = [queue for queue in op.queues if queue_rows.is_allowed(ctx, queue.name)]
    is_same_process = before.process == op.process
    obeyed = op.obeyed or before.orders  # a new process has just read its file, and starts no robot before this answer
    ctx.db.run(
        f"""
        UPDATE machines SET seen_at = :now, silent_at = CASE WHEN NOT :has_stopped THEN :now + {SILENT_AFTER} END,
            told_silent = FALSE, obeyed_drain = :drain, obeyed_restarts = :restarts, file_changed = :file_changed,
            twin_at = CASE WHEN :has_twin THEN :now ELSE twin_at END,
            started_at = CASE WHEN process = :process THEN started_at ELSE :now END,
            process = :process, logged = :logged, version = :version, queues = :queues
        WHERE name = :name
        """,
        name=op.machine,
        has_stopped=op.has_stopped,
        drain=obeyed.drain,
        restarts=obeyed.restarts,
        file_changed=op.file_changed,
        has_twin=op.obeyed is not None and not is_same_process,
        process=op.process,
        logged=op.logged,
        version=op.version,
        queues=wire.encode(queues).decode(),
    )
    unseen = op.logged - before.logged if is_same_process else len(op.log)
    if op.log and unseen > 0:
        _add_to_log(ctx, op.machine, op.log[-unseen:], [queue.name for queue in queues])
    if op.robots_token and not ctx.is_limited:
        ctx.db.run(
            f"""
            UPDATE tokens SET expires_at = :now + {ROBOTS_TOKEN_SECONDS}
            WHERE name = :name AND revoked_at IS NULL AND role = 'robot' AND expires_at < :now + {ROBOTS_TOKEN_SECONDS}
            """,
            name=op.robots_token,
        )
    if before.told_silent:
        silence.tell(ctx, before, is_over=True)
    return before.orders


def _lock_or_add(ctx: Context, op: CheckIn) -> MachineRow:
    while not (found := machine_rows.read(ctx, "name = :name FOR UPDATE", name=op.machine)):
        ctx.db.run(
            """
            INSERT INTO machines (name, process, started_at, seen_at) VALUES (:name, :process, :now, :now)
            ON CONFLICT DO NOTHING
            """,
            name=op.machine,
            process=op.process,
        )
    return found[0]


def _add_to_log(ctx: Context, machine: str, lines: list[str], queues: list[str]) -> None:
    hide = redaction.for_queues(ctx, ctx.db.column("SELECT number FROM queues WHERE name = ANY(:names)", names=queues))
    kept = [*machine_rows.read_log(ctx, machine), *(hide(line)[:_LONGEST_LINE] for line in lines)][-LOG_LINES:]
    ctx.db.run("UPDATE machines SET log = :log WHERE name = :name", name=machine, log=wire.encode(kept).decode())


@handles(WaitForWork)
def wait_for_work(ctx: Context, op: WaitForWork) -> Work:
    workloads = workload.get_workload(ctx, GetWorkload(queues=op.queues, count_up_to=op.count_up_to))
    ordered = machine_rows.visible(ctx, f"({_HAS_ORDERS}) AND silent_at > :now")
    return Work(workloads, [machine.name for machine in ordered])
