"""Looking at machines, and giving them orders. An order is stored, so a machine that is away finds it later."""

from worktray.engine.audit import audit
from worktray.engine.core.context import Context, handles
from worktray.engine.machines import machine_rows
from worktray.model.errors import WrongStatus
from worktray.model.machines import MachineData
from worktray.protocol.operations import machines as ops


@handles(ops.ListMachines)
def list_machines(ctx: Context, op: ops.ListMachines) -> list[MachineData]:
    return [machine.public() for machine in machine_rows.visible(ctx, "TRUE ORDER BY name")]


@handles(ops.GetMachine)
def get_machine(ctx: Context, op: ops.OnMachine) -> MachineData:
    return machine_rows.get(ctx, op.machine).public()


@handles(ops.GetMachineLog)
def get_log(ctx: Context, op: ops.GetMachineLog) -> list[str]:
    return machine_rows.read_log(ctx, machine_rows.get(ctx, op.machine).name)


@handles(ops.DrainMachine, ops.ResumeMachine)
def drain_or_resume(ctx: Context, op: ops.DrainMachine | ops.ResumeMachine) -> MachineData:
    drain = isinstance(op, ops.DrainMachine)
    if machine_rows.get(ctx, op.machine, "FOR UPDATE").orders.drain != drain:
        return _order(ctx, op, f"drain = {drain}")
    audit.skip(ctx)
    return get_machine(ctx, op)


@handles(ops.RestartMachine)
def restart(ctx: Context, op: ops.RestartMachine) -> MachineData:
    if machine_rows.get(ctx, op.machine, "FOR UPDATE").state == "stopped":
        raise WrongStatus(f"The machine {op.machine!r} is stopped. Start `worktray up` on it.")
    return _order(ctx, op, "restarts = restarts + 1")


def _order(ctx: Context, op: ops.OnMachine, change: str) -> MachineData:
    ctx.db.run(f"UPDATE machines SET {change} WHERE name = :name", name=op.machine)
    audit.values(ctx, None, {"machine": op.machine})
    return get_machine(ctx, op)


@handles(ops.RemoveMachine)
def remove(ctx: Context, op: ops.RemoveMachine) -> None:
    if machine_rows.get(ctx, op.machine, "FOR UPDATE").is_up:
        raise WrongStatus(
            f"The machine {op.machine!r} was heard in the last two minutes. Stop it before you remove it."
        )
    ctx.db.run("DELETE FROM machines WHERE name = :name", name=op.machine)
    audit.values(ctx, {"machine": op.machine}, None)
